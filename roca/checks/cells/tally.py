"""Flag the cells of all rows, in the scan."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from roca.checks.cells.explaining import restored_text
from roca.checks.cells.far import Bounds
from roca.checks.cells.screening import Screening
from roca.checks.cells.signs import Cells, Far, Sign
from roca.checks.cells.suspect import Suspect
from roca.table.flag_list import FlagList, Key, text_at
from roca.table.ranges import Limits
from roca.table.scan import Rows, Scanner

# The second parts of the keys, beside the reasons of the signs that the census judges.
SUSPECT = "suspect"
FAR = "far"
ABSURD = "absurd"


@dataclass
class CellTally:
    flags: FlagList
    rows: int = 0
    # The numbers just short of each key's limits.
    near: Counter[Key] = field(default_factory=Counter)

    def merge(self, other: "CellTally") -> None:
        self.flags.merge(other.flags)
        self.rows += other.rows
        self.near.update(other.near)


@dataclass(frozen=True)
class CellScanner(Scanner[CellTally]):
    screening: Screening
    most_flags: int | None
    context: Sequence[str]
    reads_unlabelled: ClassVar[bool] = True

    def start(self) -> CellTally:
        return CellTally(FlagList(self.most_flags, self.context))

    def add(self, tally: CellTally, rows: Rows) -> None:
        tally.rows += rows.table.num_rows
        cells = Cells(rows.table)
        suspected = {suspect.column for suspect in self.screening.suspects}
        for name, bounds in self.screening.bounds.items():
            if name not in suspected:
                _flag_far(tally, name, bounds, rows, cells)
        for suspect in self.screening.suspects:
            _flag(tally, (suspect.column, SUSPECT), suspect.signs, rows, cells, suspect)
        for sign in self.screening.counted:
            _flag(tally, (sign.column, sign.reason), [sign], rows, cells)


def _flag_far(tally: CellTally, name: str, bounds: Bounds, rows: Rows, cells: Cells) -> None:
    for group, limits in ((FAR, bounds.limits), (ABSURD, bounds.outer.limits)):
        if not _may_lie_out(cells.numbers(name), limits):
            return
        tally.near[name, group] += int(limits.are_near(cells.numbers(name)).sum())
        _flag(tally, (name, group), [Far(name, limits)], rows, cells)


def _may_lie_out(numbers: np.ndarray, limits: Limits) -> bool:
    """Two passes settle it for nearly every column of a sound delivery."""
    lowest, highest = limits.calm
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    reaches_zero = limits.tiny and low < limits.near_tiny and high > -limits.near_tiny
    return bool(reaches_zero or low < lowest or high > highest)


def _flag(
    tally: CellTally, key: Key, signs: Sequence[Sign], rows: Rows, cells: Cells, suspect: Suspect | None = None
) -> None:
    """A cell is listed under the first sign that it has."""
    name = key[0]
    repair = suspect.repair if suspect else None
    is_flagged = np.zeros(rows.table.num_rows, bool)
    for sign in signs:
        chosen = np.flatnonzero(sign.marks(cells) & ~is_flagged)
        if not len(chosen):
            continue
        is_flagged[chosen] = True
        expected = restored_text(repair, cells.numbers(name)[chosen]) if repair else sign.expected(cells, chosen)
        tally.flags.add(
            key, rows, chosen, text_at(rows.table, name, chosen), expected, repair.reason if repair else sign.reason
        )
