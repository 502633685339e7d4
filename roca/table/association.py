"""How much a column tells of the label. Throughout, `y` holds codes from 0 that each occur."""

import numpy as np
import pandas as pd
import scipy

# A smaller class can seem to be given away by chance.
MIN_ROWS_OF_A_CLASS = 10

_ROWS_PER_BIN = 15
_MIN_BINS = 16
_BINS_PER_CLASS = 3


def binned(values: np.ndarray, is_empty: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Number the values, joining neighbouring numbers where there are too many: (rows,)."""
    counts = np.bincount(y)
    bins = max(2, min(len(y) // _ROWS_PER_BIN, max(_MIN_BINS, _BINS_PER_CLASS * len(counts))))
    levels, _ = pd.factorize(values, sort=True, use_na_sentinel=False)
    if values.dtype == object or levels.max() < 2 * bins:
        return levels
    ranks = np.cumsum(np.bincount(levels))[levels] - 1
    # With an edge at each class's share of the rows, from either end, a threshold can part a rare class cleanly.
    by_mean_rank = np.argsort(np.bincount(y, ranks) / counts)
    edges = np.union1d(np.linspace(0, len(y), bins + 1), np.cumsum(counts[by_mean_rank]))
    return np.where(is_empty, 0, np.searchsorted(edges, ranks, side="right"))


def uncertainty_coefficient(levels: np.ndarray, y: np.ndarray) -> float:
    """Theil's share of the label's entropy that the levels explain, less what they explain of shuffled labels."""
    shuffled = np.random.default_rng(0).permutation(y)
    by_chance = _conditional_entropy(levels, shuffled)
    return max(0.0, 1 - _conditional_entropy(levels, y) / by_chance) if by_chance > 0 else 0.0


def _conditional_entropy(levels: np.ndarray, y: np.ndarray) -> float:
    _, joint = np.unique(levels * (y.max() + 1) + y, return_counts=True)
    return float(scipy.special.entr(joint / len(y)).sum() - scipy.special.entr(np.bincount(levels) / len(y)).sum())


def gaps_by_class(is_empty: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each class, the share of the entropy of being in it that being empty explains: (classes,)."""
    counts = np.bincount(y)
    if is_empty.all() or not is_empty.any():
        return np.zeros(len(counts))
    empty = np.bincount(y[is_empty], minlength=len(counts))
    left = is_empty.mean() * _entropy(empty / is_empty.sum())
    left += (~is_empty).mean() * _entropy((counts - empty) / (~is_empty).sum())
    is_large = np.minimum(counts, len(y) - counts) >= MIN_ROWS_OF_A_CLASS
    return np.where(is_large, 1 - left / _entropy(counts / len(y)), 0.0)


def _entropy(shares: np.ndarray) -> np.ndarray:
    return scipy.special.entr(shares) + scipy.special.entr(1 - shares)
