"""Measure the share of wrong labels on a sample that a person checks. docs/recheck.md gives the method."""
