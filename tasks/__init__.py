"""Thin Prefect tasks. They pass locations and small results, never the rows."""
