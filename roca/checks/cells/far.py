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
        marks = limits.are_far(track.values)
        if marks[track.new].sum() >= _MIN_ROWS:
            marks = track.held_out_marks(_learn_limits)
        # A delivery that lay wholly elsewhere set a new level, which excuses no other.
        shares = [share for rows in track.earlier if (share := float(marks[rows].mean())) < 0.5]
        return cls(limits, NormalScores.of(track.old_values, limits), max(shares, default=0), len(track.old))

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


def _learn_limits(numbers: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    limits = Limits.of_baseline(numbers)
    return limits.are_far if limits else np.isnan
