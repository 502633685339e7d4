"""Hand a version on: its good rows to training, and the others to the vendor."""
