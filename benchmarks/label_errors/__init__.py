"""Label errors and leaks, beside cleanlab."""
