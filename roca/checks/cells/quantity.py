"""The numbers of a label that is cut into classes. No sample holds them, so they are held against their own bulk."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from roca.checks.cells.far import Bounds
from roca.runtime.executor import Map
from roca.study.baseline import MIN_ROWS
from roca.table.dataset import Dataset
from roca.table.scan import Rows, Scanner, scan_rows

_SAMPLED = 10_000


@dataclass
class _Numbers:
    pieces: list[np.ndarray] = field(default_factory=list)

    def merge(self, other: "_Numbers") -> None:
        self.pieces += other.pieces


@dataclass(frozen=True)
class _LabelSampler(Scanner[_Numbers]):
    every: int
    reads_unlabelled: ClassVar[bool] = True

    def start(self) -> _Numbers:
        return _Numbers([np.empty(0)])

    def add(self, tally: _Numbers, rows: Rows) -> None:
        tally.pieces.append(rows.label_numbers[(rows.positions % self.every == 0) & ~np.isnan(rows.label_numbers)])


def bounds_of_label(dataset: Dataset, run: Map) -> Bounds | None:
    """It takes one more read of the rows."""
    [tally] = scan_rows(dataset, [_LabelSampler(math.ceil(dataset.summary.rows / _SAMPLED))], run).tallies
    numbers = np.concatenate(tally.pieces)
    return Bounds.of_own_bulk(numbers) if len(numbers) >= MIN_ROWS else None
