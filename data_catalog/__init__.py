"""Everything stored: sources, staged blocks, the catalog file and the report store."""
