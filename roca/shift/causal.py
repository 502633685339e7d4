"""Tests for where the features produce the label: did P(X) move, or P(Y|X)?"""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy

from roca.learning.linear_algebra import squared_norms
from roca.shift.findings import (
    CAUSE_ALPHA,
    MECHANISM_ALPHA,
    MIN_OFFSET,
    MIN_ROWS,
    MIN_SHARE,
    Finding,
    hotelling_p_value,
    judge,
    not_tested,
)

# Distances are taken for this many rows at a time, to bound memory.
_ROWS_PER_CHUNK = 512
# A value this many of the reference's deviations away is as far as any.
_MAX_DEVIATIONS = 50
# The support ends where this share of the reference's own rows lie further from their nearest neighbour.
_OUTSIDE_BY_CHANCE = 0.01
# Squared distances this close are equal but for rounding.
_ROUNDING_ERROR = 1e-3

# A row with higher odds of being new lies where the reference has next to no rows.
_MAX_ODDS = 20
# A strong penalty keeps the weights that come from those odds smooth.
_INVERSE_PENALTY = 0.05
_DECILES = np.linspace(0.1, 0.9, 9)

_TOO_FEW_ALIKE = not_tested("too few labelled new rows resemble the reference's")


@dataclass(frozen=True)
class _ExcessErrors:
    """How many more errors the model makes on some new rows than on reference rows that look like them."""

    count: float
    variance: float
    new_rows: int


def inputs_moved(features: np.ndarray, is_new: np.ndarray) -> Finding:
    """Test whether P(X) moved, by the means of `features`, (rows, columns)."""
    offsets = features[is_new].mean(axis=0) - features[~is_new].mean(axis=0)
    return judge(
        p_value=hotelling_p_value(features, is_new),
        alpha=CAUSE_ALPHA,
        effect=np.abs(offsets).max(),
        min_effect=MIN_OFFSET,
        detail="the largest offset of a feature, in standard deviations",
    )


def in_reference_units(values: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Standardise a column by the reference's mean and deviation, which leaves a value that lies far out far out."""
    old = values[~is_new]
    # The column may have been constant in the reference.
    deviation = max(old.std(), 1e-3 * values.std(), np.finfo(float).tiny)
    return np.clip((values - old.mean()) / deviation, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)


def outside_support(x: np.ndarray, is_new: np.ndarray) -> float:
    """The share of new rows, beyond the 1% that chance gives, further from the reference than its own rows lie."""
    distances = _squared_distances_to_reference(x, is_new)
    limit = np.quantile(distances[~is_new], 1 - _OUTSIDE_BY_CHANCE) + _ROUNDING_ERROR
    outside_share = float((distances[is_new] > limit).mean())
    return max(0.0, outside_share - _OUTSIDE_BY_CHANCE) / (1 - _OUTSIDE_BY_CHANCE)


def _squared_distances_to_reference(x: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """From each row to the nearest reference row other than itself: (rows,)."""
    old = x[~is_new]
    old_norms = squared_norms(old)
    distances = []
    for start in range(0, len(x), _ROWS_PER_CHUNK):
        chunk = slice(start, start + _ROWS_PER_CHUNK)
        rows = x[chunk]
        squares = squared_norms(rows)[:, None] + old_norms - 2 * (rows @ old.T)
        nearest, second_nearest = np.partition(squares, 1, axis=1)[:, :2].T
        # A reference row's nearest is itself.
        distances.append(np.where(is_new[chunk], nearest, second_nearest))
    return np.concatenate(distances)


def rule_changed(features: np.ndarray, probabilities: np.ndarray, y: np.ndarray, is_new: np.ndarray) -> Finding:
    """Test whether P(Y|X) changed, from the reference's model and its `probabilities`, (rows, classes).

    Does the model err more on the new rows than it does on reference rows that look like them? Fewer errors are no
    sign of a new rule: near copies of its own rows give a model those too.
    """
    log_odds = _log_odds_of_new(features, is_new)
    # Where the reference has no rows, errors say nothing about the rule.
    is_covered = log_odds < np.log(_MAX_ODDS)
    if min((is_covered & is_new).sum(), (is_covered & ~is_new).sum()) < MIN_ROWS:
        return _TOO_FEW_ALIKE

    bands = _excess_errors_by_confidence(
        probabilities[is_covered], y[is_covered], is_new[is_covered], log_odds[is_covered]
    )
    compared_rows = sum(band.new_rows for band in bands)
    if compared_rows < MIN_ROWS:
        return _TOO_FEW_ALIKE

    excess = sum(band.count for band in bands)
    standard_error = np.sqrt(sum(band.variance for band in bands))
    return judge(
        p_value=min(1.0, 2 * scipy.stats.norm.sf(excess / standard_error)),
        alpha=MECHANISM_ALPHA,
        effect=excess / compared_rows,
        min_effect=MIN_SHARE,
        detail="the change in the old model's error rate",
    )


def _log_odds_of_new(features: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """How much more each row looks new than old: (rows,). Weighted by these odds, the reference looks new."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced")
    with warnings.catch_warnings(action="ignore"):
        return model.fit(features, is_new).decision_function(features)


def _excess_errors_by_confidence(
    probabilities: np.ndarray, y: np.ndarray, is_new: np.ndarray, log_odds: np.ndarray
) -> list[_ExcessErrors]:
    """Compare errors within each decile of the model's confidence, so that harder rows do not pass for a new rule."""
    errors = (probabilities.argmax(axis=1) != y).astype(float)
    confidence = probabilities.max(axis=1)
    edges = np.unique(np.quantile(confidence, _DECILES))
    bands = np.searchsorted(edges, confidence)

    excesses = []
    for band in np.unique(bands):
        old_in_band = (bands == band) & ~is_new
        new_in_band = (bands == band) & is_new
        if old_in_band.any() and new_in_band.any():
            old_odds = np.exp(log_odds[old_in_band])
            excesses.append(_excess_errors(errors[old_in_band], old_odds, errors[new_in_band]))
    return excesses


def _excess_errors(old_errors: np.ndarray, old_odds: np.ndarray, new_errors: np.ndarray) -> _ExcessErrors:
    """Compare the errors, 1 or 0 for each row, of new rows and of reference rows weighted by their odds."""
    old_rows = len(old_errors)
    new_rows = len(new_errors)
    weights = old_odds / old_odds.sum()
    old_rate = weights @ old_errors
    # The half error keeps the variance above zero where the model makes none.
    common_rate = (old_rows * old_rate + new_errors.sum() + 0.5) / (old_rows + new_rows + 1)
    return _ExcessErrors(
        count=new_rows * (new_errors.mean() - old_rate),
        variance=new_rows**2 * common_rate * (1 - common_rate) * (1 / new_rows + weights @ weights),
        new_rows=new_rows,
    )
