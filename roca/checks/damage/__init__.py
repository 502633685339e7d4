"""Name the images and texts that are damaged, by the signs that their properties show. Start at `kinds.py`."""
