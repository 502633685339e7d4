"""Fit and measure the cause-effect models of pairs."""
