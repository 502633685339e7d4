"""How far each column lies from the baseline, in the new delivery and in each earlier one."""

from functools import cached_property

import numpy as np

from roca.study.stack import Stack
from roca.table.arrays import is_vector, level_codes

# The chance that any column of a sound delivery exceeds the limit that chance gives.
_ALPHA = 0.003
# A column has moved if its distance is this many times the usual highest.
TIMES_USUAL = 1.5
# A column is steady if no earlier delivery lay further than this from the others.
STEADY_DISTANCE = 0.25


class Movement:
    """Kolmogorov-Smirnov distances, by column. Categories count in alphabetical order, and vectors not at all.

    A move that new class shares explain does not count.
    """

    def __init__(self, stack: Stack) -> None:
        self._columns = {name: values for name, values in stack.columns.items() if not is_vector(values)}
        *self._earlier, new = (_contrasts(stack, group) for group in stack.groups)
        self.chance = chance_distance(1 / stack.is_new.sum() + 1 / (~stack.is_new).sum(), len(stack.columns))
        self.distances = {name: _least_distance(level_codes(values), new) for name, values in self._columns.items()}
        self._usual: dict[str, float] = {}

    def usual(self, name: str) -> float:
        """The highest distance of an earlier delivery, but at least what chance gives."""
        if name not in self._usual:
            levels = level_codes(self._columns[name])
            self._usual[name] = max(self.chance, *(_least_distance(levels, each) for each in self._earlier))
        return self._usual[name]

    @cached_property
    def moved(self) -> list[str]:
        """The columns that moved more than usual, furthest first."""
        far = [name for name, distance in self.distances.items() if distance > TIMES_USUAL * self.chance]
        names = [name for name in far if self.distances[name] > TIMES_USUAL * self.usual(name)]
        return sorted(names, key=lambda name: -self.distances[name])

    def most_unusual(self, count: int) -> list[str]:
        furthest = sorted(self.distances, key=lambda name: -self.distances[name])
        candidates = furthest[:count] + [name for name in furthest[count:] if self.distances[name] > self.chance]
        return sorted(candidates, key=lambda name: -self.distances[name] / self.usual(name))[:count]


def chance_distance(variance: float, columns: int) -> float:
    """The Dvoretzky-Kiefer-Wolfowitz bound, with Bonferroni's correction for the number of columns."""
    return float(np.sqrt(np.log(2 * columns / _ALPHA) / 2 * variance))


def distance_between(first: np.ndarray, second: np.ndarray) -> float:
    """The Kolmogorov-Smirnov distance between two samples of numbers, or of text."""
    contrast = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    return distance_under(level_codes(np.concatenate([first, second])), contrast)


def _contrasts(stack: Stack, group: np.ndarray) -> list[np.ndarray]:
    """Row weights that sum to 1 over the group and to -1 over the rest: plain, and at the group's class shares."""
    rest = stack.rest_of_baseline(group)
    return [group / group.sum() - weights / weights.sum() for weights in (rest, stack.weights_to_match(rest, group))]


def distance_under(levels: np.ndarray, contrast: np.ndarray) -> float:
    """The distance between the rows that `contrast` weights up and those that it weights down."""
    return float(np.abs(np.bincount(levels, contrast).cumsum()).max())


def _least_distance(levels: np.ndarray, contrasts: list[np.ndarray]) -> float:
    return min(distance_under(levels, contrast) for contrast in contrasts)
