"""Each column as a whole: its empty cells, its units, its categories, the parts of its range, and a slow creep."""
