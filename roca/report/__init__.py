"""The report's model and its renderings."""
