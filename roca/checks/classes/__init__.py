"""The classes: whether labels are missing, a class is new, or class names changed places."""
