"""Numbers that repeat the row above: a sensor that has frozen, or gaps that were filled downwards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roca.checks.cells.signs import Cells, Sign
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import Track
from roca.study.order import serial_correlation
from roca.table.flag_list import Texts

_TIMES_USUAL = 3
_FLOOR = 0.012
_SURPRISE = 5
# A column with fewer values, and a number with this share of the earlier rows, have runs by chance.
_MIN_LEVELS = 30
_COMMON = 0.03
# Where this share of the rows repeated anyway, only a run that is so many times the longest earlier one counts.
_USUAL_REPEATS = 0.015
_TIMES_LONGEST = 4
_SORTED = 0.9
# Another column repeats along with this one if its share of repeats in those rows lies this far above its usual.
_ALONG = 0.5


@dataclass(frozen=True)
class Repeated(Sign):
    common: np.ndarray
    least_run: int = 2
    reason = "repeats the row above"

    def marks(self, cells: Cells) -> np.ndarray:
        return self.are_in_long_runs(cells.numbers(self.column))

    def are_in_long_runs(self, numbers: np.ndarray) -> np.ndarray:
        is_repeat = _are_repeats(numbers) & ~np.isin(numbers, self.common)
        runs = np.cumsum(~is_repeat)
        return is_repeat & (np.bincount(runs)[runs] >= self.least_run)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return "a value of its own"


def repeating_columns(tracks: Sequence[Track], is_thinned: bool) -> list[Suspect]:
    """Rows that are doubled, or that now come in groups, repeat in several columns at once. Those are passed over."""
    suspects = []
    for track in tracks:
        if track.is_numeric and (sign := _unusual_repeats(track, is_thinned)):
            rows = track.new[sign.are_in_long_runs(track.values)[track.new]]
            if not any(_repeats_along(other, rows) for other in tracks if other is not track):
                suspects.append(Suspect(track.name, sign.reason, [sign], leaves_bulk=True))
    return suspects


def _are_repeats(values: np.ndarray) -> np.ndarray:
    return np.r_[False, values[1:] == values[:-1]]


def _repeats_along(track: Track, rows: np.ndarray) -> bool:
    is_repeat = _are_repeats(track.values)
    return bool(is_repeat[rows].mean() > is_repeat[track.old].mean() + _ALONG)


def _unusual_repeats(track: Track, is_thinned: bool) -> Repeated | None:
    numbers = track.new_values
    is_repeat = _are_repeats(numbers)
    if is_repeat.mean() < _FLOOR or not track.is_settled:
        return None
    levels, counts = np.unique(track.old_values, return_counts=True)
    if len(levels) < _MIN_LEVELS or (not track.is_serial and serial_correlation(numbers[~is_repeat]) > _SORTED):
        return None
    sign = Repeated(track.name, levels[counts > _COMMON * len(track.old)])
    # A thinned sample hides the short runs that the scan would find in sound rows.
    if is_thinned or _are_repeats(track.old_values).mean() > _USUAL_REPEATS:
        longest = np.bincount(np.cumsum(~sign.are_in_long_runs(track.old_values))).max()
        sign = replace(sign, least_run=_TIMES_LONGEST * max(int(longest), 2))
    excess = track.excess(sign.are_in_long_runs(track.values))
    # A number that has become common repeats in any order of the rows.
    by_chance = np.square(np.unique(numbers, return_counts=True)[1] / len(numbers)).sum() ** (sign.least_run - 1)
    return sign if excess.exceeds(_TIMES_USUAL, _FLOOR, _SURPRISE) and excess.share > _TIMES_USUAL * by_chance else None
