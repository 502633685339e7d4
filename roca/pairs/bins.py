"""Bins of about equal counts, in which a sample is compared with candidate distributions."""

import numpy as np


def quantile_bins(values: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut the values at their quantiles, and return the edges between the bins and the count in each.

    The outer two bins are unbounded, so there is one more count than there are edges. Ties can leave fewer bins.
    """
    edges = np.unique(np.quantile(values, np.arange(1, bins) / bins))
    counts = np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1)
    return edges, counts


def bin_probabilities(cdf_at_edges: np.ndarray) -> np.ndarray:
    """Turn cumulative probabilities of shape (edges, candidates) into probabilities of shape (bins, candidates)."""
    return np.diff(cdf_at_edges, axis=0, prepend=0, append=1)
