"""Tests for where the label produces the features: did P(Y) move, or P(X|Y)?

Without new labels, P(X|Y) is tested in `mixture.py`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import sparse

from roca.shift.descriptors import whitened
from roca.shift.findings import (
    CAUSE_ALPHA,
    MECHANISM_ALPHA,
    MIN_OFFSET,
    MIN_SHARE,
    ROWS_PER_DIRECTION,
    Finding,
    hotelling_p_value,
    judge,
    not_tested,
)

_PERMUTATIONS = 200
# Keeps the probabilities of a class that is hardly ever predicted from being scaled up to noise.
_MIN_PROBABILITY_DEVIATION = 0.02
# With fewer effective rows than this over all classes, there is nothing to compare.
_MIN_EFFECTIVE_ROWS = 5
# A distance adds up over all directions, so it must be larger than one feature's offset.
_MIN_CLASS_DISTANCE = 2 * MIN_OFFSET
# A class is named if its distance exceeds chance by this many of the permutations' deviations.
_DEVIATIONS_TO_NAME_A_CLASS = 3
# Keeps a class that one delivery lacks from becoming 0 / 0.
_TINY = 1e-9


@dataclass(frozen=True)
class ClassMoves:
    """The test of P(X|Y), and how far each class moved."""

    finding: Finding
    # In deviations, and 0 for a class whose move chance explains: (classes,).
    distances: np.ndarray


@dataclass(frozen=True)
class _Separation:
    """The squared distance between the deliveries' means, times its precision."""

    # (classes,)
    by_class: np.ndarray
    # Of all classes together.
    overall: float


def class_means(features: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    """The mean row of each class: (classes, columns)."""
    class_sizes = np.bincount(y)
    return _class_sums(features, y, classes, weights=1 / class_sizes[y])


def _class_sums(features: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of each class's rows: (classes, columns)."""
    rows = len(y)
    # Column i has one entry: row i's weight, at row i's class.
    membership = sparse.csc_array((weights, y, np.arange(rows + 1)), shape=(classes, rows))
    return membership @ features


def shares_by_labels(y: np.ndarray, is_new: np.ndarray) -> Finding:
    """Test whether the class shares moved, by χ² on the labels."""
    classes = y.max() + 1
    old_counts = np.bincount(y[~is_new], minlength=classes)
    new_counts = np.bincount(y[is_new], minlength=classes)
    table = np.array([old_counts, new_counts])
    table = table[:, table.sum(axis=0) > 0]
    p_value = scipy.stats.chi2_contingency(table, correction=False).pvalue

    old_shares, new_shares = table / table.sum(axis=1, keepdims=True)
    return _judge_shares(p_value, old_shares, new_shares)


def shares_by_predictions(
    probabilities: np.ndarray, is_new: np.ndarray, old_shares: np.ndarray, estimated_shares: np.ndarray
) -> Finding:
    """Test whether the class shares moved, by the predicted probabilities, (rows, classes).

    Class shares move the mean prediction, and testing that alone has more power than testing every feature.
    """
    standardised = probabilities / np.maximum(probabilities.std(axis=0), _MIN_PROBABILITY_DEVIATION)
    return _judge_shares(hotelling_p_value(standardised, is_new), old_shares, estimated_shares)


def _judge_shares(p_value: float, old_shares: np.ndarray, new_shares: np.ndarray) -> Finding:
    return judge(
        p_value=p_value,
        alpha=CAUSE_ALPHA,
        effect=np.abs(new_shares - old_shares).sum() / 2,
        min_effect=MIN_SHARE,
        detail="the share of rows that would have to change class",
    )


def mechanism_by_labels(
    features: np.ndarray, y: np.ndarray, is_new: np.ndarray, rng: np.random.Generator
) -> ClassMoves:
    """Test whether P(X|Y) changed, by comparing the deliveries' means of `features` within each class."""
    classes = y.max() + 1
    sizes = np.bincount(y)
    new_sizes = np.bincount(y[is_new], minlength=classes)
    # The precision of a difference of two means, 1 / (1 / new rows + 1 / old rows).
    effective_rows = new_sizes * (sizes - new_sizes) / np.maximum(sizes, 1)
    if effective_rows.sum() < _MIN_EFFECTIVE_ROWS:
        return ClassMoves(not_tested("the deliveries have hardly a class in common"), np.zeros(classes))

    residuals = features - class_means(features, y, classes)[y]
    white = whitened(residuals, len(y) // ROWS_PER_DIRECTION)
    observed = _separation(white, y, is_new, effective_rows)
    permuted = [_separation(white, y, shuffled, effective_rows) for shuffled in _shuffles(is_new, y, rng)]
    null_by_class = np.array([separation.by_class for separation in permuted])
    null_overall = np.array([separation.overall for separation in permuted])

    # Classes may each move their own way, or all alike. Bonferroni's correction pays for testing both.
    p_own_way = _gamma_tail(observed.by_class.sum(), null_by_class.sum(axis=1))
    p_all_alike = _gamma_tail(observed.overall, null_overall)
    p_value = min(1.0, 2 * min(p_own_way, p_all_alike))

    excess = np.maximum(observed.by_class - null_by_class.mean(axis=0), 0)
    has_moved = excess > _DEVIATIONS_TO_NAME_A_CLASS * null_by_class.std(axis=0)
    distances = np.sqrt(excess / np.maximum(effective_rows, _TINY))
    finding = judge(
        p_value=p_value,
        alpha=MECHANISM_ALPHA,
        effect=np.sqrt(excess.sum() / effective_rows.sum()),
        min_effect=_MIN_CLASS_DISTANCE,
        detail="how far a class moved, in standard deviations",
    )
    return ClassMoves(finding, np.where(has_moved, distances, 0))


def _separation(white: np.ndarray, y: np.ndarray, is_new: np.ndarray, effective_rows: np.ndarray) -> _Separation:
    """Measure how far apart the deliveries lie. `white`, (rows, directions), is centred within each class."""
    # Each class sums to zero, so the sum of its new rows is the offset between its means times its effective rows.
    new_sums = _class_sums(white, y, len(effective_rows), weights=is_new.astype(float))
    return _Separation(
        by_class=np.square(new_sums).sum(axis=1) / np.maximum(effective_rows, _TINY),
        overall=np.square(new_sums.sum(axis=0)).sum() / effective_rows.sum(),
    )


def _shuffles(is_new: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield copies of `is_new` that are shuffled within each class."""
    by_class = np.argsort(y, kind="stable")
    for _ in range(_PERMUTATIONS):
        by_class_then_at_random = np.argsort(y + rng.random(len(y)))
        shuffled = np.empty_like(is_new)
        shuffled[by_class] = is_new[by_class_then_at_random]
        yield shuffled


def _gamma_tail(value: float, null: np.ndarray) -> float:
    """The p-value under a gamma fitted to the permutations, which reaches further into the tail than they do."""
    mean = null.mean()
    variance = null.var()
    if variance < 1e-12:
        return 1.0
    shape = mean**2 / variance
    at_unit_scale = value * mean / variance
    return float(scipy.stats.gamma.sf(at_unit_scale, shape))
