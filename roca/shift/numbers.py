"""Tests for a label that is a number, under effect = function(cause) + noise (Schölkopf et al. 2012).

Each asks whether a residual goes with being a new row, once the cause has been regressed out of both (Shah and Peters
2020). So a model that fits badly where the new rows lie is not taken for a changed mechanism.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from roca.learning.numbers.warp import robust_deviation
from roca.pairs.splines import Spline
from roca.shift.descriptors import whitened
from roca.shift.findings import (
    CAUSE_ALPHA,
    MECHANISM_ALPHA,
    MIN_OFFSET,
    MIN_ROWS,
    ROWS_PER_DIRECTION,
    Finding,
    judge,
    not_tested,
)

# It learns the values from the features of the rows in a mask, and predicts each row without its own value.
Regress = Callable[[np.ndarray, np.ndarray, str], np.ndarray]

# In deviations. One wild label must not pass for a change.
_FURTHEST = 4
# In deviations of the noise.
_MIN_MOVE = 0.2
# Smaller factors between the noises are not reported. A new function is learnt imperfectly, which looks like noise.
_MIN_NOISE_FACTOR = 1.15
_MIN_NOISE_FACTOR_BESIDE_A_NEW_FUNCTION = 1.6
# A Kolmogorov-Smirnov distance.
_MIN_DISTANCE = 0.04
_MOST_EFFECTS = 40
_ROWS_PER_KNOT = 30
_KNOTS = (2, 30)
_TINY = 1e-12

_TOO_FEW_ALIKE = not_tested("too few labelled new rows resemble the reference's")


class Mechanism(NamedTuple):
    function: Finding
    noise: Finding

    @property
    def finding(self) -> Finding:
        """The one that stands for both."""
        return self.noise if self.noise.status == "changed" != self.function.status else self.function


def labels_moved(old: np.ndarray, new: np.ndarray, detail: str) -> Finding:
    test = scipy.stats.ks_2samp(old, new, method="asymp")
    return judge(p_value=test.pvalue, alpha=CAUSE_ALPHA, effect=test.statistic, min_effect=_MIN_DISTANCE, detail=detail)


def causal_mechanism(y: np.ndarray, is_new: np.ndarray, regress: Regress, rng: np.random.Generator) -> Mechanism:
    """Test the function from the features to the label, and the label's noise. `y` is NaN where there is no label."""
    known = ~np.isnan(y)
    pooled, residuals, novelty = (own[known] for own in _regress_out(y, is_new, known, regress, "all"))
    if np.square(novelty[is_new[known]]).sum() < MIN_ROWS / 4 or np.square(novelty[~is_new[known]]).sum() < 1:
        return Mechanism(_TOO_FEW_ALIKE, _TOO_FEW_ALIKE)
    # The function may have moved as a whole, grown steeper, or changed in any way that a model can learn.
    tests = [_move(residuals, novelty, shape) for shape in (1.0, pooled - pooled.mean())]
    p_value, move = min(*tests, _learnt_move(y, is_new, regress, rng))
    function = judge(
        p_value=min(1.0, (len(tests) + 1) * p_value),
        alpha=MECHANISM_ALPHA,
        effect=move,
        min_effect=_MIN_MOVE,
        detail="how far the labels have moved at the same inputs, in deviations of the noise",
    )

    least = _MIN_NOISE_FACTOR
    if function.status == "changed":
        least = _MIN_NOISE_FACTOR_BESIDE_A_NEW_FUNCTION
        residuals = _tamed(_own_residuals(y, is_new, regress, rng)[known])
    sizes = np.full(len(y), np.nan)
    sizes[known] = np.abs(residuals)
    excess = (sizes - regress(known, sizes, "the noise"))[known]
    factor = _noise_factors(sizes[known, None], excess[:, None], novelty, is_new[known])[0]
    return Mechanism(function, _noise_finding(_p_value(excess * novelty), factor, least))


def anticausal_mechanism(x: np.ndarray, y: np.ndarray, is_new: np.ndarray) -> Mechanism:
    """Test the function from the label to the features, and their noise. Every row has a label."""
    ranks = scipy.stats.rankdata(y) / len(y) - 0.5
    if not np.ptp(ranks):
        return Mechanism(_TOO_FEW_ALIKE, _TOO_FEW_ALIKE)
    smaller = min(is_new.sum(), (~is_new).sum())
    basis = Spline.basis(Spline.knots_for(ranks, int(np.clip(smaller // _ROWS_PER_KNOT, *_KNOTS))), ranks)

    def residuals_of(values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return values[rows] - basis[rows] @ np.linalg.lstsq(basis[rows], values[rows])[0]

    novelty = residuals_of(is_new.astype(float))
    if np.square(novelty).sum() < MIN_ROWS / 4:
        return Mechanism(_TOO_FEW_ALIKE, _TOO_FEW_ALIKE)
    most = min(_MOST_EFFECTS, smaller // (ROWS_PER_DIRECTION // 2))
    x = x.astype(float)
    residuals = residuals_of(x)
    contrasts = [novelty, novelty * ranks / ranks.std(), novelty * (ranks**2 - 1 / 12) / (ranks**2).std()]
    white = whitened(residuals, most)
    offsets = [np.abs(own @ residuals).max() / (own @ own + _TINY) for own in contrasts]
    function = judge(
        p_value=min(1.0, len(contrasts) * min(_joint_p_value(white * own[:, None]) for own in contrasts)),
        alpha=MECHANISM_ALPHA,
        effect=max(offsets),
        min_effect=MIN_OFFSET,
        detail="the largest move of a feature at the same label, in standard deviations",
    )

    sizes = np.abs(residuals)
    # Each side then gets its own function, so that the new one does not pass for noise.
    for side in (is_new, ~is_new) if function.status == "changed" else ():
        sizes[side] = np.abs(residuals_of(x, side)) / np.sqrt(max(1 - basis.shape[1] / side.sum(), 0.5))
    # The spread of a column with two values follows from its mean.
    sizes = sizes[:, [len(np.unique(column)) > 2 for column in x.T]]
    if not sizes.shape[1]:
        return Mechanism(function, Finding(status="no_change_found", detail="no feature has a noise of its own"))
    excess = residuals_of(sizes)
    factors = _noise_factors(sizes, excess, novelty, is_new)
    scaled = excess / (excess.std(axis=0) + _TINY)
    # The features' noises may each change their own way, or all alike.
    p_values = (_joint_p_value(whitened(scaled, most) * novelty[:, None]), _p_value(scaled.sum(axis=1) * novelty))
    least = _MIN_NOISE_FACTOR_BESIDE_A_NEW_FUNCTION if function.status == "changed" else _MIN_NOISE_FACTOR
    furthest = factors[np.abs(np.log(factors)).argmax()]
    return Mechanism(function, _noise_finding(min(1.0, 2 * min(p_values)), furthest, least))


def _regress_out(
    y: np.ndarray, is_new: np.ndarray, rows: np.ndarray, regress: Regress, name: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In these rows: the predicted labels, what those leave, and what the features leave of being new."""
    predicted = regress(rows, y, f"labels of {name}")
    residuals = np.full(len(y), np.nan)
    residuals[rows] = _tamed((y - predicted)[rows])
    return predicted, residuals, is_new - np.clip(regress(rows, is_new.astype(float), f"novelty of {name}"), 0, 1)


def _move(residuals: np.ndarray, novelty: np.ndarray, shape: np.ndarray | float) -> tuple[float, float]:
    """The p-value and the size of a change of the function that has this shape."""
    contrast = novelty * shape
    size = abs(residuals @ contrast) / (np.linalg.norm(contrast) * np.linalg.norm(novelty) + _TINY)
    return _p_value(residuals * contrast), float(size)


def _learnt_move(y: np.ndarray, is_new: np.ndarray, regress: Regress, rng: np.random.Generator) -> tuple[float, float]:
    """Each half of the rows learns a shape, which the other tests. Nothing else may pass between the two."""
    known = ~np.isnan(y)
    is_first = rng.permutation(len(y)) % 2 == 0
    residuals, novelty, shape = np.zeros((3, len(y)))
    for name, half in (("one half", known & is_first), ("the other", known & ~is_first)):
        _, own_residuals, own_novelty = _regress_out(y, is_new, half, regress, name)
        residuals[half], novelty[half] = own_residuals[half], own_novelty[half]
        shape[~half] = regress(half, own_residuals * own_novelty, f"change in {name}")[~half]
    # The two halves' tests rise and fall together, which doubles the variance of their sum.
    z_score = _z_score((residuals * novelty * shape)[known]) / np.sqrt(2)
    return float(scipy.stats.norm.sf(z_score)), _move(residuals[known], novelty[known], shape[known])[1]


def _own_residuals(y: np.ndarray, is_new: np.ndarray, regress: Regress, rng: np.random.Generator) -> np.ndarray:
    """Under each side's own function. Both learn from as many rows, so that neither is learnt better."""
    sides = [side & ~np.isnan(y) for side in (~is_new, is_new)]
    residuals = np.full(len(y), np.nan)
    for number, side in enumerate(sides):
        taught = np.zeros(len(y), bool)
        taught[rng.permutation(np.flatnonzero(side))[: min(own.sum() for own in sides)]] = True
        residuals[side] = (y - regress(taught, y, f"side {number}"))[side]
    return residuals


def _noise_factors(sizes: np.ndarray, excess: np.ndarray, novelty: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """For each column of the residuals' sizes, the new over the old at the same cause."""
    rise = novelty @ excess / (novelty @ novelty)
    old = sizes.mean(axis=0) - rise * is_new.mean()
    floor = 0.01 * sizes.mean(axis=0) + _TINY
    return np.maximum(old + rise, floor) / np.maximum(old, floor)


def _noise_finding(p_value: float, factor: float, least: float) -> Finding:
    has_changed = p_value < MECHANISM_ALPHA and max(factor, 1 / factor) >= least
    status = "changed" if has_changed else "no_change_found"
    return Finding(status=status, p_value=p_value, effect=factor, detail="the new noise over the old")


def _tamed(residuals: np.ndarray) -> np.ndarray:
    return np.clip(residuals / robust_deviation(residuals), -_FURTHEST, _FURTHEST)


def _z_score(terms: np.ndarray) -> float:
    return float(terms.sum() / (np.sqrt(len(terms)) * terms.std() + _TINY))


def _p_value(terms: np.ndarray) -> float:
    """That the terms average zero."""
    return float(2 * scipy.stats.norm.sf(abs(_z_score(terms))))


def _joint_p_value(terms: np.ndarray) -> float:
    """That each column of the terms does."""
    if not terms.shape[1]:
        return 1.0
    sums = terms.sum(axis=0)
    return float(scipy.stats.chi2.sf(sums @ np.linalg.lstsq(terms.T @ terms, sums)[0], terms.shape[1]))
