"""Test P(X|Y) without new labels.

If each class looks as it did, the new rows' mean is a mixture of the reference's class means, whatever the new shares.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from roca.shift.anticausal import class_means
from roca.shift.descriptors import whitened
from roca.shift.findings import MECHANISM_ALPHA, MIN_OFFSET, Finding, judge, not_tested

# At most one direction is kept for this many rows of the smaller sample.
_ROWS_PER_DIRECTION = 5
# The covariance depends on the shares and the shares on the covariance, so they are fitted in turns.
_FITTING_ROUNDS = 3
# A small class's own scatter is unreliable, so it leans on the scatter of all classes, as if on this many more rows.
_BORROWED_ROWS = 10
# Keeps the covariance invertible where the new rows do not vary.
_RIDGE = 0.01
# The equation that makes the shares sum to 1 weighs this many times more than any other.
_CONSTRAINT_WEIGHT = 100
_MIN_DENOMINATOR_FREEDOM = 5


@dataclass(frozen=True)
class _MixtureFit:
    """The mixture of the reference's class means that lies closest to the new mean."""

    # (classes,)
    shares: np.ndarray
    # The squared Mahalanobis distance that remains.
    misfit: float


def mechanism_by_mixture(features: np.ndarray, y: np.ndarray, is_new: np.ndarray) -> Finding:
    """Test whether the new mean of `features`, (rows, columns), is a mixture of the reference's class means."""
    # Numbered afresh, so that every class has reference rows.
    _, old_labels, class_sizes = np.unique(y[~is_new], return_inverse=True, return_counts=True)
    classes = len(class_sizes)
    new_rows = int(is_new.sum())

    white = whitened(features, min(new_rows, len(old_labels)) // _ROWS_PER_DIRECTION)
    directions = white.shape[1]
    if directions < classes:
        return not_tested("too few rows or columns for so many classes, without new labels")

    fit = _fit_mixture(white[~is_new], old_labels, white[is_new])
    mixed_mean = fit.shares @ class_means(features[~is_new], old_labels, classes)
    return judge(
        p_value=_misfit_p_value(fit, directions, class_sizes, new_rows),
        alpha=MECHANISM_ALPHA,
        effect=np.abs(features[is_new].mean(axis=0) - mixed_mean).max(),
        min_effect=MIN_OFFSET,
        detail="the largest offset that no class shares explain, in standard deviations",
    )


def _fit_mixture(old: np.ndarray, old_labels: np.ndarray, new: np.ndarray) -> _MixtureFit:
    """Fit the shares by generalised least squares. `old` and `new` are each (its rows, directions)."""
    class_sizes = np.bincount(old_labels)
    means = class_means(old, old_labels, len(class_sizes))
    residuals = old - means[old_labels]
    pooled_scatter = residuals.T @ residuals / len(old)
    own_weight = class_sizes / (class_sizes + _BORROWED_ROWS)

    new_mean = new.mean(axis=0)
    new_mean_covariance = (np.cov(new, rowvar=False) + _RIDGE * np.eye(new.shape[1])) / len(new)

    shares = class_sizes / len(old)
    for _ in range(_FITTING_ROUNDS):
        # The covariance of the mixed class means less the new mean.
        row_weights = (own_weight * shares**2 / class_sizes / np.maximum(class_sizes - 1, 1))[old_labels]
        own_part = (residuals.T * row_weights) @ residuals
        borrowed_part = ((1 - own_weight) * shares**2 / class_sizes).sum() * pooled_scatter
        covariance = own_part + borrowed_part + new_mean_covariance

        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        design = whitening @ means.T
        target = whitening @ new_mean
        shares = _least_squares_shares(design, target)
    return _MixtureFit(shares=shares, misfit=np.square(design @ shares - target).sum())


def _least_squares_shares(design: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The shares, non-negative and summing to 1, that bring `design @ shares` closest to `target`."""
    weight = _CONSTRAINT_WEIGHT * np.abs(design).max()
    constrained_design = np.vstack([design, np.full(design.shape[1], weight)])
    constrained_target = np.append(target, weight)
    shares, _ = scipy.optimize.nnls(constrained_design, constrained_target)
    return shares


def _misfit_p_value(fit: _MixtureFit, directions: int, class_sizes: np.ndarray, new_rows: int) -> float:
    """The chance of so large a misfit. The covariance is estimated, so the misfit is an F and not a χ²."""
    # Each share in use costs a degree of freedom, and their fixed sum gives one back.
    freedom = directions - np.count_nonzero(fit.shares) + 1

    # The covariance's rows count as Satterthwaite has it. It has one part for each class and one for the new rows.
    variance_parts = np.append(fit.shares**2 / class_sizes, 1 / new_rows)
    rows_per_part = np.append(class_sizes + _BORROWED_ROWS, new_rows)
    effective_rows = variance_parts.sum() ** 2 / (variance_parts**2 / rows_per_part).sum()
    denominator_freedom = max(effective_rows - freedom, _MIN_DENOMINATOR_FREEDOM)

    statistic = fit.misfit * denominator_freedom / (freedom * (denominator_freedom + freedom))
    return float(scipy.stats.f.sf(statistic, freedom, denominator_freedom))
