"""The health of one delivery on its own: its columns, its repeated rows and its leaks."""
