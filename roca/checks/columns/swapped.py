"""Two columns that changed places.

Each then fits the other's baseline: in its values or, where those are alike anyway, in its correlations. The evidence
is a remainder: the share of the pair's misfit that is left once they are swapped back.
"""

from itertools import combinations

import numpy as np

from roca.findings.problem import Problem
from roca.study.correlations import Correlations, Pair
from roca.study.movement import TIMES_USUAL, distance_between
from roca.study.study import Study
from roca.table.arrays import is_categorical
from roca.text import listed

# All pairs among this many columns are tried, for each kind of misfit.
_MAX_SUSPECTS = 24
_CLEAR_REMAINDER = 0.35
_SUSPECT_REMAINDER = 0.5
# A Kolmogorov-Smirnov distance, and the remainder that shows a column of another size altogether.
_FAR = 0.5
_OTHER_SIZE = 0.1
_LEVELS = np.linspace(0.1, 0.9, 9)
_TINY = 1e-12


def swapped_columns(study: Study, labels_are_sound: bool) -> list[Problem]:
    columns = study.compared_stack.columns
    if len(study.movement.distances) < 2:
        return []
    correlations = study.correlations(with_classes=labels_are_sound)
    remainders = {
        pair: _remainder(study, correlations, pair)
        for pair in _suspect_pairs(study, correlations)
        if is_categorical(columns[pair[0]]) == is_categorical(columns[pair[1]])
    }
    problems: list[Problem] = []
    for pair in sorted(remainders, key=lambda pair: remainders[pair]):
        is_taken = any(name in problem.names for problem in problems for name in pair)
        if remainders[pair] <= _SUSPECT_REMAINDER and not is_taken:
            in_order = [name for name in columns if name in pair]
            sentence = f"{listed(in_order)} each look like the other: did they change places?"
            problems.append(study.fault("swapped_columns", in_order, sentence, remainders[pair] <= _CLEAR_REMAINDER))
    return problems


def _suspect_pairs(study: Study, correlations: Correlations) -> list[Pair]:
    movement = study.movement
    moved = [name for name in correlations.names if movement.distances[name] > min(movement.usual(name), _FAR)]
    by_correlations = [
        pair
        for pair in combinations(correlations.most_changed(_MAX_SUSPECTS), 2)
        if correlations.are_unusual(pair) and correlations.remainder(pair) <= _SUSPECT_REMAINDER
    ]
    return sorted({*combinations(moved[:_MAX_SUSPECTS], 2), *by_correlations})


def _remainder(study: Study, correlations: Correlations, pair: Pair) -> float:
    """The smallest remainder that the other evidence does not contradict, or 1."""
    is_new = study.stack.is_new
    first, second = (study.stack.columns[name] for name in pair)
    before = np.array([study.movement.distances[name] for name in pair])
    usual = np.array([study.movement.usual(name) for name in pair])
    after = np.array(
        [distance_between(second[is_new], first[~is_new]), distance_between(first[is_new], second[~is_new])]
    )

    remainders = [1.0]
    if correlations.are_unusual(pair) and (after <= np.maximum(before, TIMES_USUAL * usual)).all():
        remainders.append(correlations.remainder(pair))
    if (before > usual).all() and not correlations.contradict_swap(pair):
        # Part of what is left is the usual drift, but no more than half of it is excused.
        unexcused = after - np.minimum(usual, after) / 2
        remainders.append(float((unexcused / before).max()))
    if not is_categorical(first) and before.min() > _FAR:
        # Those distances stop at 1, so they cannot tell a column that drifts far from one of another size.
        by_size = [_size_remainder(first, second, is_new), _size_remainder(second, first, is_new)]
        if max(by_size) <= _SUSPECT_REMAINDER and min(by_size) <= _OTHER_SIZE:
            remainders.append(float(np.mean(by_size)))
    return min(remainders)


def _size_remainder(own: np.ndarray, other: np.ndarray, is_new: np.ndarray) -> float:
    """How far the other column's new quantiles lie from this one's old ones, as a share of how far its own do."""
    samples = [values[~np.isnan(values)] for values in (own[~is_new], own[is_new], other[is_new])]
    if not all(len(sample) for sample in samples):
        return 1.0
    old, new, others = (np.quantile(sample, _LEVELS) for sample in samples)
    return float(np.abs(others - old).sum() / max(np.abs(new - old).sum(), _TINY))
