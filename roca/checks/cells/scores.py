"""Normal scores: where a number stands among a column's earlier ones, in standard deviations of a normal curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from roca.table.ranges import Limits

_KNOTS = scipy.special.ndtr(np.linspace(-2.8, 2.8, 29))
# The tails go on as straight lines, at the slope that the last so many deviations have.
_TAIL_DEVIATIONS = 1.2
_FURTHEST = 1e6
# Real residuals have long tails, as Student's curve has.
_DEGREES_OF_FREEDOM = 5


@dataclass(frozen=True)
class NormalScores:
    """A rising, piecewise linear curve through these points."""

    numbers: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray, limits: Limits) -> Self:
        ordered = np.sort(numbers[~limits.are_far(numbers) & ~np.isin(numbers, limits.codes)])
        knots = np.union1d(ordered[(_KNOTS * len(ordered)).astype(int)], [limits.low, limits.high])
        # Equal numbers share their middle rank.
        ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, side="right") + 1) / 2
        scores, distinct = np.unique(scipy.special.ndtri(ranks / (len(ordered) + 1)), return_index=True)
        knots = knots[distinct]
        inner = np.interp([scores[0] + _TAIL_DEVIATIONS, scores[-1] - _TAIL_DEVIATIONS], scores, knots)
        ends = knots[[0, -1]] + _FURTHEST * (knots[[0, -1]] - inner) / _TAIL_DEVIATIONS
        return cls(np.r_[ends[0], knots, ends[1]], np.r_[scores[0] - _FURTHEST, scores, scores[-1] + _FURTHEST])

    def score(self, numbers: np.ndarray) -> np.ndarray:
        return np.interp(numbers, self.numbers, self.scores)

    def number(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, self.scores, self.numbers)

    def log_slope(self, numbers: np.ndarray) -> np.ndarray:
        slopes = np.log(np.diff(self.scores) / np.diff(self.numbers))
        return slopes[np.clip(np.searchsorted(self.numbers, numbers) - 1, 0, len(slopes) - 1)]


@dataclass(frozen=True)
class Expectation:
    """What some cells should hold, given their rows."""

    scores: NormalScores
    # The expected score of each, and how far scores usually lie from it.
    centre: np.ndarray | float = 0.0
    spread: float = 1.0

    def residuals(self, numbers: np.ndarray) -> np.ndarray:
        return (self.scores.score(numbers) - self.centre) / self.spread

    def log_density(self, numbers: np.ndarray, widening: float = 1) -> np.ndarray:
        """It lacks a constant, which is the same for any numbers."""
        squares = np.square(self.residuals(numbers) / widening)
        of_residuals = -(_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(squares / _DEGREES_OF_FREEDOM)
        return of_residuals + self.scores.log_slope(numbers) - np.log(widening * self.spread)
