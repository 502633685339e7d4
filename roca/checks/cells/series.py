"""Cells that break with their neighbours, in a column whose neighbouring rows have always been alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from roca.checks.cells.signs import Cells, Sign
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import Track
from roca.study.order import serial_correlation
from roca.table.arrays import is_missing
from roca.table.flag_list import Texts

# Shares of a column's usual serial correlation.
_KEPT = 0.7
_LOST = 0.2
# A column with one value in this share of its rows shows too little of its order.
_SPARSE = 0.85
_TIMES_USUAL = 2.5
_FLOOR = 0.01
_SURPRISE = 5


@dataclass(frozen=True)
class Lone(Sign):
    reason = "breaks a run of one value"

    def marks(self, cells: Cells) -> np.ndarray:
        return _are_lone(cells.categories(self.column))

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return pa.array(cells.categories(self.column)[chosen - 1], pa.string())


def out_of_order(tracks: Sequence[Track]) -> list[Suspect]:
    """A delivery may come in another order. So a column counts only where most other series are as smooth as ever."""
    serial = [track for track in tracks if track.is_serial]
    kept = [serial_correlation(track.new_values) / track.usual_serial_correlation for track in serial]
    suspects = []
    for place, track in enumerate(serial):
        others = kept[:place] + kept[place + 1 :]
        if (
            not others
            or np.median(others) < _KEPT
            or np.unique(track.new_values, return_counts=True)[1].max() > _SPARSE * len(track.new)
        ):
            continue
        if kept[place] < _LOST and min(serial_correlation(track.values[rows]) for rows in track.earlier) > 2 * _LOST:
            finding = "jumps from row to row, where it used to change slowly"
            suspects.append(
                Suspect(track.name, finding, [], ending=": was it joined to the wrong rows?", is_whole=True)
            )
        elif not track.is_numeric and track.excess(_are_lone(track.values)).exceeds(_TIMES_USUAL, _FLOOR, _SURPRISE):
            suspects.append(Suspect(track.name, "breaks the runs in which it usually comes", [Lone(track.name)]))
    return suspects


def _are_lone(values: np.ndarray) -> np.ndarray:
    """Whether each differs from both its neighbours."""
    differs = values[1:] != values[:-1]
    return np.r_[False, differs] & np.r_[differs, False] & ~is_missing(values)
