"""Where deliveries come from, and how their rows are read."""
