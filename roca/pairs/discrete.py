"""Additive noise between variables that have few values (Peters, Janzing and Schölkopf 2010).

The cause only decides where one and the same noise lands. Among whole numbers it shifts the noise. Categories have no
order, so there it may rearrange the noise in any way, which includes the paper's cyclic shifts.
"""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

_ROUNDS = 10
# Each value of the noise counts as having so many more rows while the shifts are sought.
_SMOOTHING = 0.05
# Whole numbers that span more than this are taken only as categories.
_WIDEST = 200


class DiscreteFit(NamedTuple):
    # The nats that it takes to write down the model, and then all pairs.
    length: float
    # Of the test that the noise is independent of the cause.
    statistic: float
    p_value: float


def fit_discrete(cause: np.ndarray, effect: np.ndarray, is_ordered: bool) -> DiscreteFit:
    """Both hold whole numbers. They are only codes, unless the effect `is_ordered`."""
    table = stats.contingency.crosstab(cause, effect).count
    causes, effects = table.shape
    # Only the order of the values that occur needs saying.
    arrangements = (special.gammaln(effects + 1) - special.gammaln(effects - (table > 0).sum(axis=1) + 1)).sum()
    fits = [_fit_of(-np.sort(-table, axis=1), arrangements)]
    if is_ordered and np.ptp(effect) <= _WIDEST:
        counts = np.zeros((causes, int(np.ptp(effect)) + 1))
        counts[:, (np.unique(effect) - effect.min()).astype(int)] = table
        shifts = causes * np.log(counts.shape[1])
        fits.append(_fit_of(_aligned(counts), shifts))
        fits.append(_fit_of(_aligned(np.pad(counts, ((0, 0), (0, counts.shape[1] - 1)))), shifts))
    return min(fits)


def are_related(x: np.ndarray, y: np.ndarray, alpha: float) -> bool:
    return _independence(stats.contingency.crosstab(x, y).count)[1] < alpha


def _aligned(counts: np.ndarray) -> np.ndarray:
    """Turn each row round until it fits the others best. With a margin of zeros, no count need wrap round."""
    aligned = np.array([np.roll(row, -row.argmax()) for row in counts])
    turns = (np.arange(counts.shape[1])[:, None] + np.arange(counts.shape[1])) % counts.shape[1]
    for _ in range(_ROUNDS):
        before = aligned.copy()
        for place, row in enumerate(before):
            others = np.log(aligned.sum(axis=0) - row + _SMOOTHING)
            aligned[place] = row[turns][(row[turns] @ others).argmax()]
        if (aligned == before).all():
            break
    return aligned


def _fit_of(noise: np.ndarray, function_length: float) -> DiscreteFit:
    """`noise` counts each value of the noise under each cause."""
    noise = noise[:, noise.any(axis=0)]
    rows = noise.sum()
    entropy = stats.entropy(noise.sum(axis=1)) + stats.entropy(noise.sum(axis=0))
    shares_length = (sum(noise.shape) - 2) / 2 * np.log(rows)
    return DiscreteFit(float(rows * entropy + shares_length + function_length), *_independence(noise))


def _independence(table: np.ndarray) -> tuple[float, float]:
    if min(table.shape) < 2:
        return 0.0, 1.0
    test = stats.chi2_contingency(table, correction=False)
    return float(test.statistic), float(test.pvalue)
