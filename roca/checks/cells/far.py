"""Numbers far outside a column's range. They are the one sign that is judged on all rows, however few have it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from roca.checks.cells.limits import Limits
from roca.checks.cells.scores import NormalScores
from roca.checks.cells.signs import Far
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import Track
from roca.study.order import running_median
from roca.study.usual import Excess

_TIMES_USUAL = 3
# The far cells stand apart if they are this many times the near ones.
_TIMES_NEAR = 2
_SURPRISE = 3
_MIN_ROWS = 3
# A sample cannot show that so few rows of a large delivery are unusual, but their standing apart can.
_MANY_ROWS = 10


@dataclass(frozen=True)
class Bounds:
    """A column's limits, with the share of far cells that is usual."""

    limits: Limits
    scores: NormalScores
    usual: float = 0
    # The earlier cells that were looked at. A first delivery has none.
    usual_rows: int = 0

    @classmethod
    def of(cls, track: Track) -> Self | None:
        limits = Limits.of_baseline(track.old_values)
        if limits is None:
            return None
        scores = NormalScores.of(track.old_values, limits)
        if track.is_serial and limits.are_far(track.new_values).any():
            limits = limits.reaching(running_median(track.new_values))
        bounds = cls(limits, scores, _usual_share(track, limits, is_outer=False), len(track.old))
        far = int(limits.are_far(track.new_values).sum())
        if far < _MIN_ROWS or bounds.stand_apart(far, int(limits.are_near(track.new_values).sum()), len(track.new)):
            return bounds
        # The column drifts, or has a long tail. Some of its cells may be absurd all the same.
        return cls(limits.outer(), scores, _usual_share(track, limits.outer(), is_outer=True), len(track.old))

    @classmethod
    def of_own_bulk(cls, numbers: np.ndarray) -> Self | None:
        limits = Limits.of_own_bulk(numbers)
        return None if limits is None else cls(limits, NormalScores.of(numbers, limits))

    def stand_apart(self, far: int, near: int, rows: int) -> bool:
        return far > _TIMES_NEAR * near and far > _TIMES_USUAL * self.usual * rows

    def are_many(self, far: int, rows: int) -> bool:
        """Whether they are too many to be a few real extremes."""
        if not self.usual_rows:
            return far >= _MANY_ROWS / 2
        surprise = Excess(far, rows, self.usual, self.usual_rows).surprise
        return far >= _MIN_ROWS and (surprise >= _SURPRISE or (far >= _MANY_ROWS and not self.usual))

    def suspect(self, name: str, far: int, numbers: np.ndarray) -> Suspect:
        """`numbers` are some of the far ones."""
        whose = "its usual range" if self.usual_rows else "the range of its other values"
        finding = f"is far outside {whose}, {self.limits.text},"
        return Suspect(
            name, finding, [Far(name, self.limits)], is_clear=far >= _MANY_ROWS and self.limits.are_absurd(numbers)
        )


def _usual_share(track: Track, limits: Limits, is_outer: bool) -> float:
    def learn(numbers: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        own = Limits.of_baseline(numbers)
        return np.isnan if own is None else (own.outer() if is_outer else own).are_far

    marks = limits.are_far(track.values)
    # Where the new sample has next to none, only the scan can find any, and a rough share will do.
    if marks[track.new].sum() >= _MIN_ROWS:
        marks = track.held_out_marks(learn)
    # A delivery that lay wholly elsewhere set a new level, which excuses no other.
    return max((share for rows in track.earlier if (share := float(marks[rows].mean())) < 0.5), default=0)
