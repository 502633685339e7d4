"""The rows: how many there are, and whether they repeat each other or an earlier delivery."""
