"""Find wrong labels: fit quick learners and the labelling's noise on a sample, then score every row.

docs/labels.md describes the method.
"""
