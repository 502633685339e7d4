"""Measure data of known direction, fit the model of the verdict on it, and cross-validate that."""
