"""How far each column lies from the baseline, in the new delivery and in each earlier one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from roca.acceptance.stack import Stack
from roca.shift.pooled import is_vector

# The chance that any column of a sound delivery exceeds the limit that chance gives.
_ALPHA = 0.003
# A column has moved if its distance is this many times the usual highest.
TIMES_USUAL = 1.5


@dataclass(frozen=True)
class Movement:
    """Kolmogorov-Smirnov distances, by column. Categories count in alphabetical order, and vectors not at all."""

    distances: dict[str, float]
    # The highest distance of an earlier delivery, but at least what chance gives.
    usual: dict[str, float]

    @property
    def moved(self) -> list[str]:
        """The columns that moved more than usual, furthest first."""
        names = [name for name, distance in self.distances.items() if distance > TIMES_USUAL * self.usual[name]]
        return sorted(names, key=lambda name: -self.distances[name])


def measure_movement(stack: Stack) -> Movement:
    """A move that new class shares explain does not count."""
    contrasts = [_contrasts(stack, group) for group in stack.groups]
    # The Dvoretzky-Kiefer-Wolfowitz bound, with Bonferroni's correction for the number of columns.
    variance = 1 / stack.is_new.sum() + 1 / (~stack.is_new).sum()
    chance = np.sqrt(np.log(2 * len(stack.pooled.columns) / _ALPHA) / 2 * variance)
    distances = {}
    usual = {}
    for name, values in stack.pooled.columns.items():
        if is_vector(values):
            continue
        levels = level_codes(values)
        *earlier, new = (min(_distance(levels, contrast) for contrast in pair) for pair in contrasts)
        distances[name] = new
        usual[name] = max(*earlier, chance)
    return Movement(distances, usual)


def level_codes(values: np.ndarray) -> np.ndarray:
    """Each value's place among the sorted distinct values, with gaps last among numbers: (rows,)."""
    codes, _ = pd.factorize(values, sort=True, use_na_sentinel=False)
    return codes


def distance_between(first: np.ndarray, second: np.ndarray) -> float:
    """The Kolmogorov-Smirnov distance between two samples of numbers, or of text."""
    contrast = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    return _distance(level_codes(np.concatenate([first, second])), contrast)


def _contrasts(stack: Stack, group: np.ndarray) -> list[np.ndarray]:
    """Row weights that sum to 1 over the group and to -1 over the rest: plain, and at the group's class shares."""
    rest = stack.rest_of_baseline(group)
    return [group / group.sum() - weights / weights.sum() for weights in (rest, stack.weights_to_match(rest, group))]


def _distance(levels: np.ndarray, contrast: np.ndarray) -> float:
    return float(np.abs(np.bincount(levels, contrast).cumsum()).max())
