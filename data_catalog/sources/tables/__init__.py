"""Sources that are tables and not files: Delta Lake, Iceberg and SQL databases."""
