"""From raw columns to one class list and one matrix of features."""
