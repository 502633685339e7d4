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
# A number with this share of the earlier rows has runs by chance.
_COMMON = 0.03
# Where this share of the rows repeated anyway, only a run that is so many times the longest earlier one counts.
_USUAL_REPEATS = 0.015
_TIMES_LONGEST = 4
_MIN_LEVELS = 30
_SORTED = 0.9
_SAME_ROWS = 0.5


@dataclass(frozen=True)
class Repeated(Sign):
    common: np.ndarray
    least_run: int = 2
    reason = "repeats the row above"

    def marks(self, cells: Cells) -> np.ndarray:
        return self.are_repeats(cells.numbers(self.column))

    def are_repeats(self, numbers: np.ndarray) -> np.ndarray:
        is_repeat = np.r_[False, numbers[1:] == numbers[:-1]] & ~np.isin(numbers, self.common)
        runs = np.cumsum(~is_repeat)
        return is_repeat & (np.bincount(runs)[runs] >= self.least_run)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return "a value of its own"


def repeating_columns(tracks: Sequence[Track]) -> list[Suspect]:
    """Rows that are doubled, or that now come in groups, repeat in several columns at once. Those are passed over."""
    signs = [(track, sign) for track in tracks if track.is_numeric and (sign := _unusual_repeats(track))]
    rows = [track.new[sign.are_repeats(track.values)[track.new]] for track, sign in signs]
    columns_per_row = np.bincount(np.concatenate([np.empty(0, int), *rows]))
    return [
        Suspect(sign.column, sign.reason, [sign], leaves_bulk=True)
        for (_, sign), own in zip(signs, rows, strict=True)
        if np.mean(columns_per_row[own] > 1) < _SAME_ROWS
    ]


def _unusual_repeats(track: Track) -> Repeated | None:
    numbers = track.new_values
    is_repeat = np.r_[False, numbers[1:] == numbers[:-1]]
    if is_repeat.mean() < _FLOOR or not track.is_settled:
        return None
    if not track.is_serial and serial_correlation(numbers[~is_repeat]) > _SORTED:
        return None
    levels, counts = np.unique(track.old_values, return_counts=True)
    if len(levels) < _MIN_LEVELS:
        return None
    sign = Repeated(track.name, levels[counts > _COMMON * len(track.old)])
    usual = np.r_[False, track.old_values[1:] == track.old_values[:-1]]
    if usual.mean() > _USUAL_REPEATS:
        longest = np.bincount(np.cumsum(~sign.are_repeats(track.old_values))).max()
        sign = replace(sign, least_run=_TIMES_LONGEST * max(int(longest), 2))
    excess = track.excess(sign.are_repeats(track.values))
    # A number that has become common repeats in any order of the rows.
    by_chance = np.square(np.unique(numbers, return_counts=True)[1] / len(numbers)).sum() ** (sign.least_run - 1)
    return sign if excess.exceeds(_TIMES_USUAL, _FLOOR, _SURPRISE) and excess.share > _TIMES_USUAL * by_chance else None
