"""Numbers with more digits than the column usually has, or with fewer. Arithmetic on some of its cells leaves both."""

import functools
from dataclasses import replace

import numpy as np

from roca.checks.cells.signs import OffGrid, OffLevel, Rounded, Sign, are_between_levels, are_on_grid
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import Track
from roca.study.order import are_scattered
from roca.study.usual import Excess
from roca.table.conditioning import quantiles
from roca.text import readable

_POWERS = range(3, -7, -1)
_NEARLY_ALL = 0.99
_PROBED = 400
# So many steps are beyond what a float32 tells apart.
_MOST_STEPS = 3e5
_TIMES_USUAL = 3
_FLOOR = 0.008
_SURPRISE = 3
# Where all cells have other digits, the column is only written another way.
_WHOLE_COLUMN = 0.7
_MIN_LEVELS = 3
# Rounding to less than this share of the column's spread loses nothing that matters.
_HARMLESS_STEP = 0.02
_LARGEST_STEP = 4
_ROUNDED_TIMES_USUAL = 1.3
_ROUNDED_FLOOR = 0.02
_ROUNDED_SURPRISE = 6
_RARE_TIMES_USUAL = 2
_RARE_SURPRISE = 5


def grid_step(numbers: np.ndarray) -> float | None:
    """The largest power of ten of which nearly all are multiples."""
    probes = numbers[numbers != 0]
    probes = probes[:: max(1, len(probes) // _PROBED)]
    size = np.median(np.abs(probes)) if len(probes) else np.inf
    for step in (10.0**power for power in _POWERS):
        if step <= size <= _MOST_STEPS * step and are_on_grid(probes, step).mean() >= _NEARLY_ALL:
            return step
    return None


def odd_digits(track: Track, step: float | None, wariness: float) -> Suspect | None:
    signs: list[Sign] = []
    if step is not None:
        off_grid = track.excess(~are_on_grid(track.values, step))
        # People give a digit or two more now and then. Arithmetic leaves many.
        slightness = sum(
            np.mean(are_on_grid(track.new_values, step / finer)) > 1 - off_grid.share / 2 for finer in (10, 100)
        )
        is_arithmetic = off_grid.is_unheard_of and not slightness
        if is_arithmetic or off_grid.exceeds(_TIMES_USUAL, _FLOOR * wariness**slightness, _SURPRISE):
            if off_grid.share >= _WHOLE_COLUMN and step != 1:
                return None
            signs.append(OffGrid(track.name, step))
    if (levels := _fixed_levels(track, step)) is not None:
        signs.append(OffLevel(track.name, levels))
    if not signs:
        return None
    finding = "has more digits than usual" if isinstance(signs[0], OffGrid) else "lies between its usual values"
    return Suspect(track.name, finding, signs, is_faint=not isinstance(signs[0], OffGrid))


def _fixed_levels(track: Track, step: float | None) -> np.ndarray | None:
    """The few values that the column has always kept to, if many different ones now lie between them."""
    levels = np.unique(track.old_values)
    fills_its_grid = step is not None and len(levels) > np.ptp(levels) / step / 2
    if not 2 <= len(levels) <= len(track.old) / 10 or fills_its_grid:
        return None
    between = track.new_values[are_between_levels(track.new_values, levels)]
    if len(np.unique(between)) <= _MIN_LEVELS:
        return None
    marks = track.held_out_marks(_learn_levels)
    excess = track.excess(marks)
    is_news = not marks[track.old].any() and excess.exceeds(_TIMES_USUAL, _FLOOR, _SURPRISE)
    return levels if is_news and excess.share < _WHOLE_COLUMN and are_scattered(marks[track.new]) else None


def _learn_levels(numbers: np.ndarray) -> functools.partial[np.ndarray]:
    levels = np.unique(numbers)
    return functools.partial(are_between_levels, levels=np.resize(levels, max(len(levels), 2)))


def lost_digits(track: Track, step: float | None, wariness: float) -> Suspect | None:
    spread = float(np.diff(quantiles(track.old_values, (0.1, 0.9)))[0]) / 2
    finest = max(_HARMLESS_STEP * spread, 10 * (step or 0))
    if not spread or finest > _LARGEST_STEP * spread:
        return None
    best = (0.0, 0.0)
    own_step = grid_step(track.new_values) or 0
    for power in range(int(np.ceil(np.log10(finest) - 1e-9)), int(np.floor(np.log10(_LARGEST_STEP * spread))) + 1):
        marks = are_on_grid(track.values, 10.0**power)
        excess = track.excess(marks)
        # Rounding to a finer step puts this share on the coarser one.
        if own_step < 10.0**power:
            excess = replace(excess, usual=max(excess.usual, own_step / 10.0**power))
        if _are_rounder(excess, wariness) and _are_spread(track, marks, excess):
            best = max(best, (excess.surprise, 10.0**power))
    if not best[0]:
        return None
    unit = "whole numbers" if best[1] == 1 else f"multiples of {readable(best[1])}"
    return Suspect(track.name, f"was rounded to {unit}", [Rounded(track.name, best[1])], is_faint=True)


def _are_rounder(excess: Excess, wariness: float) -> bool:
    """Where round numbers were rare, fewer of them are news."""
    return (
        excess.exceeds(np.sqrt(wariness) * _ROUNDED_TIMES_USUAL, wariness * _ROUNDED_FLOOR, _ROUNDED_SURPRISE)
        or excess.exceeds(_RARE_TIMES_USUAL, _FLOOR, _RARE_SURPRISE)
        or excess.is_unheard_of
    )


def _are_spread(track: Track, marks: np.ndarray, excess: Excess) -> bool:
    """A single round value that has become common is a pile, not rounding."""
    values, counts = np.unique(track.new_values, return_counts=True)
    others = track.excess(marks & (track.values != values[counts.argmax()]))
    levels = len(np.unique(track.new_values[marks[track.new]]))
    return levels >= _MIN_LEVELS and others.surprise >= min(_SURPRISE, excess.surprise / 2)
