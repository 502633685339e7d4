"""Several answers for an item: their consensus, their agreement and each labeller's quality. It needs only arrays."""
