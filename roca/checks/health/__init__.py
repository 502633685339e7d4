"""The delivery's columns, repeated rows and leaks."""
