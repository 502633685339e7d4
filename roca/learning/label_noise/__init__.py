"""Fit quick learners and the labelling's noise on a sample, and then score any row's label.

docs/labels.md describes the method.
"""
