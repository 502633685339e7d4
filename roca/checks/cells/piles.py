"""A value that has become far more common: a default, a code, a filled-in mean, or the bound of a clipped column."""

import numpy as np
import pandas as pd

from roca.checks.cells.signs import Piled
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import Track
from roca.study.usual import Excess, at_most, spread
from roca.table.from_python import value_text
from roca.text import in_full, named

_CANDIDATES = 3
# Shares of the rows, above the usual highest.
_CLEARLY_STUCK = 0.4
_PERHAPS_STUCK = 0.25
# The same for a value that the column has hardly ever held.
_CLEARLY_STUCK_AT_RARE_VALUE = 0.15
_PERHAPS_STUCK_AT_RARE_VALUE = 0.05
_RARE = 0.02
# A spike among many numbers has so many times its own usual share, and so many times the usual highest rise of any.
_MIN_LEVELS = 8
_TIMES_OWN = 2.5
_TIMES_RISE = 1.5
_TIMES_RISE_IF_UNSTEADY = 3
_TIMES_BESIDE = 2
_MIN_ROWS_BEYOND = 9
_TIMES_AT_BOUND = 1.5
_SPIKE_FLOOR = 0.005
_SURPRISE = 4
_SPIKE_SURPRISE = 6

# What programs write where they have no value.
_DEFAULTS = {"0", "-1", "-9", "-99", "-999", "-9999", "99", "999", "9999", "99999"}
_DEFAULT_WORDS = {"unknown", "none", "null", "nan", "na", "n/a", "?", "-", "missing", "default", "undefined"}


def piled_value(track: Track, wariness: float) -> Suspect | None:
    codes, levels = pd.factorize(track.values, use_na_sentinel=False)
    counts = np.array([np.bincount(codes[rows], minlength=len(levels)) for rows in track.earlier])
    shares = counts / counts.sum(axis=1, keepdims=True)
    rises = np.bincount(codes[track.new], minlength=len(levels)) / len(track.new) - shares.max(axis=0)
    rests = counts.sum(axis=0) - counts
    rest_shares = rests / np.maximum(rests.sum(axis=1, keepdims=True), 1)
    has_many_levels = track.is_numeric and np.count_nonzero(counts.sum(axis=0)) >= _MIN_LEVELS
    for code in np.argsort(-rises, kind="stable")[:_CANDIDATES]:
        if rises[code] < _SPIKE_FLOOR:
            break
        value = levels[code] if isinstance(levels[code], str) else float(levels[code])
        excess = track.excess(codes == code)
        if has_many_levels and not _stands_out(track.new_values, float(value)):
            continue
        # Any value may spread for a while, as a temperature does on a still day. So do those that were as rare.
        is_as_rare = rest_shares <= max(2 * shares[:, code].max(), _SPIKE_FLOOR)
        usual_rise = float(np.where(is_as_rare, shares - rest_shares, 0).max())
        is_clear = _stuck(value, excess, shares[:, code].tolist(), shares.max(axis=1).tolist())
        is_spike = has_many_levels and rises[code] >= _TIMES_RISE * usual_rise
        is_spike = is_spike and (track.is_steady or rises[code] >= _TIMES_RISE_IF_UNSTEADY * usual_rise)
        if is_spike and not _is_bound(track, value) and track.could_be_an_episode(codes == code):
            is_spike = False
        floor = _SPIKE_FLOOR * (1 if is_default(value) else wariness**2.5)
        if is_clear is not None or (is_spike and excess.exceeds(wariness * _TIMES_OWN, floor, _SPIKE_SURPRISE)):
            return _suspect(track, value, shares[:, code].tolist(), bool(is_clear))
    return _clipped(track) if track.is_numeric else None


def _clipped(track: Track) -> Suspect | None:
    """The numbers stop at a bound, which holds the rows that usually lie beyond it."""
    for way in (1, -1):
        bound = way * float((way * track.new_values).max())
        lost = min(np.mean(way * track.values[rows] > way * bound) for rows in track.earlier)
        if lost * len(track.new) >= _MIN_ROWS_BEYOND and _could_be_clipped(track, bound):
            is_at_bound = track.values == bound
            excess = track.excess(is_at_bound)
            if (
                excess.share - excess.usual >= lost / 2
                and excess.exceeds(_TIMES_AT_BOUND, 0, 2)
                and excess.count >= _MIN_ROWS_BEYOND
            ):
                return _suspect(
                    track, bound, [float(is_at_bound[rows].mean()) for rows in track.earlier], is_clear=False
                )
    return None


def _could_be_clipped(track: Track, bound: float) -> bool:
    levels = len(np.unique(track.new_values))
    return levels > 1 and (track.is_steady or (levels >= _MIN_LEVELS and _stands_out(track.new_values, bound)))


def is_default(value: float | str) -> bool:
    return value_text(value).lower() in _DEFAULTS | _DEFAULT_WORDS


def _stuck(value: float | str, excess: Excess, own_shares: list[float], top_shares: list[float]) -> bool | None:
    """Whether the value clearly fills the column, or None if it is not even suspect."""
    usual = own_shares if is_default(value) else top_shares
    above = excess.share - max(excess.usual, *usual)
    is_rare = max(own_shares) < _RARE and (is_default(value) or max(top_shares) < _RARE)
    least = _PERHAPS_STUCK_AT_RARE_VALUE if is_rare else _PERHAPS_STUCK
    if above < max(least, spread(usual) / 2) or excess.surprise < _SURPRISE:
        return None
    # A value that is common anyway can also spread by a change in the world.
    could_be_a_fault = is_rare or is_default(value) or excess.share == 1
    return could_be_a_fault and above >= max(_CLEARLY_STUCK_AT_RARE_VALUE if is_rare else _CLEARLY_STUCK, spread(usual))


def _stands_out(numbers: np.ndarray, value: float) -> bool:
    """Whether it is far more common than the numbers next to it. A temperature of 0 is no default in winter."""
    values, counts = np.unique(numbers, return_counts=True)
    place = int(np.searchsorted(values, value))
    beside = np.r_[counts[max(place - 1, 0) : place], counts[place + 1 : place + 2]]
    return not len(beside) or counts[place] >= _TIMES_BESIDE * beside.mean()


def _is_bound(track: Track, value: float | str) -> bool:
    """Whether the new numbers stop at it, though the earlier ones went on."""
    if isinstance(value, str) or not np.ptp(track.new_values):
        return False
    return (
        value in (track.new_values.min(), track.new_values.max())
        and track.old_values.min() < value < track.old_values.max()
    )


def _suspect(track: Track, value: float | str, own_shares: list[float], is_clear: bool) -> Suspect:
    cause = "a default in place of real values?"
    if not is_default(value) and _is_bound(track, value):
        cause = "was it clipped there?"
    shown = named(value) if isinstance(value, str) else in_full(value)
    ending = f", where {at_most(own_shares)} is usual: {cause}"
    return Suspect(
        track.name,
        f"is {shown}",
        [Piled(track.name, value)],
        "stuck_values",
        ending,
        is_clear,
        is_faint=not is_default(value),
    )
