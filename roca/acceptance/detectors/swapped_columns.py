"""Two columns that changed places.

Each then fits the other's baseline: in its values, or, where those are alike anyway, in its correlations.
"""

import itertools

import numpy as np
import scipy

from roca.acceptance.evidence import Evidence
from roca.acceptance.movement import distance_between, level_codes
from roca.acceptance.stack import Stack
from roca.decision import Problem
from roca.shift.pooled import is_categorical
from roca.text import listed

# These bound the time on a wide table. The columns that moved most are tried.
_MAX_COLUMNS = 200
_MAX_BY_VALUES = 24
_MAX_CLASSES = 20

# A swap must leave no more than this share of the misfit.
_CLEAR_REMAINDER = 0.35
_SUSPECT_REMAINDER = 0.5
# Before it, the misfit of the correlations must be this many times the usual highest.
_TIMES_USUAL = 2.5
# The least misfit of correlations that counts, as a multiple of one correlation's variance by chance.
_MIN_CHANCE_VARIANCES = 50
# A Kolmogorov-Smirnov distance, and the remainder that shows a column of another size.
_FAR = 0.5
_OTHER_SIZE = 0.1
_QUANTILES = np.linspace(0.1, 0.9, 9)
_TINY = 1e-12


def swapped_columns(evidence: Evidence, labels_are_sound: bool) -> list[Problem]:
    stack = evidence.compared_stack
    movement = evidence.movement
    names = sorted(movement.distances, key=lambda name: -movement.distances[name] / movement.usual[name])
    names = names[:_MAX_COLUMNS]
    if len(names) < 2:
        return []
    correlations = _CorrelationMisfit(stack, names, with_classes=labels_are_sound)
    unusual = [name for name in names if movement.distances[name] > min(movement.usual[name], _FAR)][:_MAX_BY_VALUES]
    pairs = {*itertools.combinations(unusual, 2), *correlations.suspects()}

    remainders = {}
    for pair in sorted(pairs):
        first, second = (stack.pooled.columns[name] for name in pair)
        if is_categorical(first) == is_categorical(second):
            remainders[pair] = _remainder(evidence, correlations, pair)
    problems: list[Problem] = []
    for pair in sorted(remainders, key=lambda pair: remainders[pair]):
        is_taken = any(name in problem.names for problem in problems for name in pair)
        if remainders[pair] <= _SUSPECT_REMAINDER and not is_taken:
            in_order = [name for name in stack.pooled.columns if name in pair]
            sentence = f"{listed(in_order)} each look like the other: did they change places?"
            problems.append(evidence.fault("swapped_columns", in_order, sentence, remainders[pair] <= _CLEAR_REMAINDER))
    return problems


def _remainder(evidence: Evidence, correlations: "_CorrelationMisfit", pair: tuple[str, str]) -> float:
    """The share of the pair's misfit that swapping them back leaves. It is 1 unless both kinds of misfit allow it."""
    stack = evidence.stack
    movement = evidence.movement
    first, second = (stack.pooled.columns[name] for name in pair)
    is_new = stack.is_new
    before = np.array([movement.distances[name] for name in pair])
    after = np.array(
        [distance_between(second[is_new], first[~is_new]), distance_between(first[is_new], second[~is_new])]
    )
    usual = np.array([movement.usual[name] for name in pair])

    by_correlations = correlations.remainder(pair)
    remainders = [1.0]
    if (after <= np.maximum(before, 1.5 * usual)).all():
        remainders.append(by_correlations if correlations.is_unusual(pair) else 1.0)
    if (before > usual).all() and not correlations.contradicts(pair):
        # Drift may leave a distance as large as the usual one, but then the two must have come from far further.
        by_values = np.maximum(after - usual / 2, after / 2) / before
        remainders.append(float(by_values.max()))
    if not is_categorical(first):
        # Those distances stop at 1, so they cannot tell a column that drifts far from one of another size altogether.
        by_size = [_size_remainder(first, second, is_new), _size_remainder(second, first, is_new)]
        if before.min() > _FAR and max(by_size) <= _SUSPECT_REMAINDER and min(by_size) <= _OTHER_SIZE:
            remainders.append(float(np.mean(by_size)))
    return min(remainders)


def _size_remainder(own: np.ndarray, other: np.ndarray, is_new: np.ndarray) -> float:
    """How far the other column's new quantiles lie from this one's old ones, as a share of how far its own do."""
    samples = [values[~np.isnan(values)] for values in (own[~is_new], own[is_new], other[is_new])]
    if not all(len(sample) for sample in samples):
        return 1.0
    old, new, others = (np.quantile(sample, _QUANTILES) for sample in samples)
    return float(np.abs(others - old).sum() / max(np.abs(new - old).sum(), _TINY))


class _CorrelationMisfit:
    """How far each column's rank correlations, with the others and with the classes, lie from the baseline's."""

    def __init__(self, stack: Stack, names: list[str], with_classes: bool) -> None:
        self._names = names
        self._places = {name: place for place, name in enumerate(names)}
        codes = np.column_stack([level_codes(stack.pooled.columns[name]) for name in names])
        largest = np.argsort(-stack.class_counts(~stack.is_new), kind="stable")[:_MAX_CLASSES]
        has_labels = (stack.is_new & stack.is_labelled).any()
        table = np.hstack([codes, stack.y[:, None] == largest]) if with_classes and has_labels else codes
        *earlier, self._new = (_rank_correlations(table[group])[: len(names)] for group in stack.groups)
        earlier_rows = np.array([group.sum() for group in stack.groups[:-1]])
        self._old = np.average(earlier, axis=0, weights=earlier_rows)
        # A delivery is part of the mean that it is held against, which shrinks its misfit by this factor.
        shrinkage = np.square(1 - earlier_rows / earlier_rows.sum())
        misfits = np.square(earlier - self._old).sum(axis=2) / shrinkage[:, None]
        self._chance = 1 / stack.is_new.sum() + 1 / earlier_rows.sum()
        self._usual = np.maximum(misfits.max(axis=0), self._chance * table.shape[1])
        self._misfit = np.square(self._new - self._old).sum(axis=1)

    def suspects(self) -> list[tuple[str, str]]:
        """The pairs among the columns whose correlations changed most."""
        worst = sorted(np.argsort(-self._misfit / self._usual)[:_MAX_BY_VALUES])
        pairs = itertools.combinations([self._names[place] for place in worst], 2)
        return [pair for pair in pairs if self.is_unusual(pair) and self.remainder(pair) <= _SUSPECT_REMAINDER]

    def is_unusual(self, pair: tuple[str, str]) -> bool:
        places = self._places_of(pair)
        limit = max(_TIMES_USUAL * self._usual[places].sum(), _MIN_CHANCE_VARIANCES * self._chance)
        return bool(self._misfit[places].sum() > limit)

    def remainder(self, pair: tuple[str, str]) -> float:
        return self._after_swap(pair) / max(self._misfit[self._places_of(pair)].sum(), _TINY)

    def contradicts(self, pair: tuple[str, str]) -> bool:
        """Whether swapping the two would make their correlations fit clearly worse."""
        places = self._places_of(pair)
        return bool(self._after_swap(pair) > self._misfit[places].sum() + self._usual[places].sum() / 2)

    def _after_swap(self, pair: tuple[str, str]) -> float:
        places = self._places_of(pair)
        swapped = self._new[places[::-1]]
        swapped[:, places] = swapped[:, places[::-1]]
        return float(np.square(swapped - self._old[places]).sum())

    def _places_of(self, pair: tuple[str, str]) -> list[int]:
        return [self._places[name] for name in pair]


def _rank_correlations(table: np.ndarray) -> np.ndarray:
    """Spearman's correlations, with 0 for a constant column: (columns, columns)."""
    ranks = scipy.stats.rankdata(table, axis=0)
    ranks -= ranks.mean(axis=0)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), _TINY)
    correlations = ranks.T @ ranks
    np.fill_diagonal(correlations, 1)
    return correlations
