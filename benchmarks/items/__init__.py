"""Damaged and resent images and texts."""
