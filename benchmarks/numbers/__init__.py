"""Measure the checks of a label that is a number."""
