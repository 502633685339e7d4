"""The values of each column: empty cells, defaults, other units and new categories."""
