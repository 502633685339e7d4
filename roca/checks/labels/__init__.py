"""Wrong labels: their rate, the labellers, and the rows to send back."""
