"""Numbers that leap away from their neighbours, in a series that has always been smooth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roca.checks.cells.far import Bounds
from roca.checks.cells.signs import Cells, Sign, roughly
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import MIN_CELLS, Track
from roca.study.order import run_starts, running_median
from roca.table.conditioning import quantiles
from roca.table.flag_list import Texts

# A serial correlation.
_SMOOTH = 0.8
# A spike is so many times as high as this quantile of the earlier leaps.
_TIMES_LEAP = 3
_USUAL_LEAPS = 0.995
_TIMES_USUAL = 2.5
_FLOOR = 0.008
_SURPRISE = 5
# If half of the new rows leap further than this quantile of the earlier ones, they have come in another order.
_STILL_IN_ORDER = 0.9


@dataclass(frozen=True)
class Spike(Sign):
    # The furthest that a sound number lies from the median of its neighbours.
    reach: float
    codes: tuple[float, ...]
    reason = "leaps away from its neighbours"

    def marks(self, cells: Cells) -> np.ndarray:
        numbers = self._without_codes(cells)
        return np.abs(numbers - _path(numbers)) > self.reach

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return roughly(_path(self._without_codes(cells))[chosen])

    def _without_codes(self, cells: Cells) -> np.ndarray:
        numbers = cells.numbers(self.column)
        return np.where(np.isin(numbers, self.codes), np.nan, numbers)


def spiking_columns(tracks: Sequence[Track], bounds: Mapping[str, Bounds]) -> list[Suspect]:
    """A gap in time, or another order of the rows, makes several series leap at once. A fault makes one."""
    smooth = [track for track in tracks if track.name in bounds and track.usual_serial_correlation >= _SMOOTH]
    found = [own for track in smooth if (own := _spikes(track, bounds[track.name].limits.codes))]
    leaping_columns = sum(marks for _, _, marks in found)
    suspects = []
    for track, sign, marks in found:
        excess = track.excess(run_starts(marks & (leaping_columns == 1)))
        if excess.exceeds(_TIMES_USUAL, _FLOOR, _SURPRISE):
            suspects.append(Suspect(track.name, sign.reason, [sign], leaves_bulk=True))
    return suspects


def _spikes(track: Track, codes: tuple[float, ...]) -> tuple[Track, Spike, np.ndarray] | None:
    """The track without its codes, its sign, and the stacked rows that have it."""
    track = track.without(np.isin(track.values, codes))
    if len(track.new) < MIN_CELLS or not track.earlier or track.is_sparser:
        return None
    leaps = np.zeros(len(track.values))
    for rows in (*track.earlier, track.new):
        leaps[rows] = np.abs(track.values[rows] - running_median(track.values[rows]))
    reach = _TIMES_LEAP * float(quantiles(leaps[track.old], _USUAL_LEAPS))
    if not reach or np.median(leaps[track.new]) > quantiles(leaps[track.old], _STILL_IN_ORDER):
        return None
    return track, Spike(track.name, reach, codes), leaps > reach


def _path(numbers: np.ndarray) -> np.ndarray:
    path = np.full(len(numbers), np.nan)
    is_filled = ~np.isnan(numbers)
    path[is_filled] = running_median(numbers[is_filled])
    return path
