"""How far each column's rank correlations, with the others and with the classes, lie from the baseline's."""

from collections.abc import Sequence

import numpy as np
import scipy

from roca.study.movement import Movement
from roca.study.stack import Stack
from roca.table.arrays import level_codes

# These bound the time on a wide table. The columns that moved most are taken.
_MAX_COLUMNS = 200
_MAX_CLASSES = 20
# An unusual misfit is this many times the usual highest, and this many times one correlation's variance by chance.
_TIMES_USUAL = 2.5
_MIN_CHANCE_VARIANCES = 50
_TINY = 1e-12

Pair = tuple[str, str]


class Correlations:
    """A column's misfit is the sum of the squared changes in its correlations."""

    def __init__(self, stack: Stack, movement: Movement, with_classes: bool) -> None:
        self.names = movement.most_unusual(_MAX_COLUMNS)
        self._places = {name: place for place, name in enumerate(self.names)}

        columns = [level_codes(stack.columns[name]) for name in self.names]
        if with_classes and (stack.is_new & stack.is_labelled).any():
            largest = np.argsort(-stack.class_counts(~stack.is_new), kind="stable")[:_MAX_CLASSES]
            columns += [stack.y == code for code in largest]
        table = np.array(columns).reshape(len(columns), len(stack.y)).T
        *earlier, self._new = (_rank_correlations(table[group])[: len(self.names)] for group in stack.groups)
        earlier_rows = np.array([group.sum() for group in stack.groups[:-1]])
        self._old = np.tensordot(earlier_rows / earlier_rows.sum(), earlier, axes=1)

        # A delivery is part of the mean that it is held against, which shrinks its misfit by this factor.
        shrinkage = np.maximum(np.square(1 - earlier_rows / earlier_rows.sum()), _TINY)
        misfits = np.square(earlier - self._old).sum(axis=2) / shrinkage[:, None]
        self._chance = 1 / stack.is_new.sum() + 1 / earlier_rows.sum()
        self._usual = np.maximum(misfits.max(axis=0), self._chance * len(columns))
        self._misfit = np.square(self._new - self._old).sum(axis=1)

    def most_changed(self, count: int) -> list[str]:
        """In the order of `names`."""
        return [self.names[place] for place in sorted(np.argsort(-self._misfit / self._usual)[:count])]

    def are_unusual(self, names: Sequence[str]) -> bool:
        places = self._places_of(names)
        limit = max(_TIMES_USUAL * self._usual[places].sum(), _MIN_CHANCE_VARIANCES * self._chance)
        return bool(self._misfit[places].sum() > limit)

    def remainder(self, pair: Pair) -> float:
        """The share of the pair's misfit that swapping them back leaves. It is 1 unless that helps both."""
        before = self._misfit[self._places_of(pair)]
        after = self._misfits_after_swap(pair)
        return float(after.sum() / before.sum()) if (after < before).all() else 1.0

    def contradict_swap(self, pair: Pair) -> bool:
        """Whether swapping the two would make them fit clearly worse."""
        places = self._places_of(pair)
        return bool((self._misfits_after_swap(pair) - self._misfit[places]).sum() > self._usual[places].sum() / 2)

    def _misfits_after_swap(self, pair: Pair) -> np.ndarray:
        places = self._places_of(pair)
        swapped = self._new[places[::-1]]
        swapped[:, places] = swapped[:, places[::-1]]
        return np.square(swapped - self._old[places]).sum(axis=1)

    def _places_of(self, names: Sequence[str]) -> list[int]:
        return [self._places[name] for name in names if name in self._places]


def _rank_correlations(table: np.ndarray) -> np.ndarray:
    """Spearman's correlations, with 0 for a constant column: (columns, columns)."""
    ranks = scipy.stats.rankdata(table, axis=0).astype(float)
    ranks -= ranks.mean(axis=0)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), _TINY)
    correlations = ranks.T @ ranks
    np.fill_diagonal(correlations, 1)
    return correlations
