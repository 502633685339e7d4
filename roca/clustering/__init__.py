"""Clusters found without the labels."""
