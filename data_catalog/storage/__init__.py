"""Reach files on any file system: list, open, fetch and keep them, and explain what fails."""
