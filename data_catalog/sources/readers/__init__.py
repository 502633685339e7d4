"""One reader per format. Each yields Arrow tables of bounded size."""
