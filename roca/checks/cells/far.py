"""Numbers far outside a column's range. They are the one sign that is judged on all rows, however few have it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from roca.checks.cells.scores import NormalScores
from roca.checks.cells.signs import Far
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import Track
from roca.study.order import are_scattered, running_median
from roca.study.usual import Excess
from roca.table.ranges import Limits

_TIMES_USUAL = 3
# The far cells stand apart if they are this many times the near ones.
_TIMES_NEAR = 2
_SURPRISE = 3
_MIN_ROWS = 3
# A sample cannot show that so few rows of a large delivery are unusual, but their standing apart can.
_MANY_ROWS = 5
_ROWS_TO_REJECT = 10


@dataclass(frozen=True)
class Bounds:
    """A column's limits, with the share of far cells that is usual."""

    limits: Limits
    scores: NormalScores
    usual: float = 0
    # The earlier cells that were looked at. A first delivery has none.
    usual_rows: int = 0
    # The usual share of absurd cells.
    usual_absurd: float = 0

    @classmethod
    def of(cls, track: Track) -> Self | None:
        limits = Limits.of_baseline(track.old_values)
        if limits is None:
            return None
        scores = NormalScores.of(track.old_values, limits)
        numbers = track.new_values
        is_beyond = (numbers < limits.low) | (numbers > limits.high)
        if track.is_serial and limits.are_far(numbers).any() and not are_scattered(is_beyond):
            limits = limits.reaching(running_median(numbers))
        # The column may drift, or have a long tail, and still hold a wrong sign or some absurd cells.
        for widen in (_as_they_are, Limits.only_below, Limits.outer):
            if widen(limits).are_far(numbers).sum() >= _MIN_ROWS:
                usual = _highest_share(track, track.held_out_marks(functools.partial(_learn_limits, widen)))
                bounds = cls(widen(limits), scores, usual, len(track.old), usual)
                if bounds.find_unusual(numbers):
                    return bounds
        # Only the scan can tell of so few, and rough shares will do for that.
        usual, absurd = (_highest_share(track, own.are_far(track.values)) for own in (limits, limits.outer()))
        return cls(limits, scores, usual, len(track.old), absurd)

    @classmethod
    def of_own_bulk(cls, numbers: np.ndarray) -> Self | None:
        limits = Limits.of_own_bulk(numbers)
        return None if limits is None else cls(limits, NormalScores.of(numbers, limits))

    @cached_property
    def outer(self) -> Self:
        """Those of the absurd cells alone, which a long tail would hide among the far ones."""
        return replace(self, limits=self.limits.outer(), usual=self.usual_absurd)

    def stand_apart(self, far: int, near: int, rows: int) -> bool:
        return far > _TIMES_NEAR * near and far > _TIMES_USUAL * self.usual * rows

    def are_many(self, far: int, rows: int) -> bool:
        """Whether they are too many to be a few real extremes."""
        if far >= _MANY_ROWS and not self.usual:
            return True
        excess = Excess(far, rows, self.usual, self.usual_rows)
        return far >= _MIN_ROWS and self.usual_rows > 0 and (excess.surprise >= _SURPRISE or excess.is_unheard_of)

    def find_unusual(self, numbers: np.ndarray) -> bool:
        far = int(self.limits.are_far(numbers).sum())
        near = int(self.limits.are_near(numbers).sum())
        return self.stand_apart(far, near, len(numbers)) and self.are_many(far, len(numbers))

    def suspect(self, name: str, far: int, numbers: np.ndarray) -> Suspect:
        """`numbers` are some of the far ones."""
        whose = "its usual range" if self.usual_rows else "the range of its other values"
        finding = f"is far outside {whose}, {self.limits.text},"
        return Suspect(
            name, finding, [Far(name, self.limits)], is_clear=far >= _ROWS_TO_REJECT and self.limits.are_absurd(numbers)
        )


def _as_they_are(limits: Limits) -> Limits:
    return limits


def _learn_limits(widen: Callable[[Limits], Limits], numbers: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    limits = Limits.of_baseline(numbers)
    return np.isnan if limits is None else widen(limits).are_far


def _highest_share(track: Track, marks: np.ndarray) -> float:
    """A delivery that lay wholly elsewhere set a new level, which excuses no other."""
    return max((share for rows in track.earlier if (share := float(marks[rows].mean())) < 0.5), default=0)
