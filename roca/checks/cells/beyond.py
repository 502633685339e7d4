"""Numbers that have left every earlier one behind, though they are too near or too few to count as far."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from roca.checks.cells.signs import Far
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import Track
from roca.study.movement import distance_between
from roca.table.ranges import Limits

# Distances beyond the earlier extremes, in spans of the bulk, each with the surprise that is asked of its count.
_REACHES = {1.0: 1.8, 0.3: 2.2, 0.07: 5.0}
_TIMES_USUAL = 4
_FLOOR = 0.008
_MIN_ROWS = 2
# Among more columns than this, one has a few odd cells by chance.
_FEW_COLUMNS = 25
# A drift or a long tail leaves more numbers on the way out than beyond the reach.
_TIMES_ON_THE_WAY = 2
# In standard errors of a Kolmogorov-Smirnov distance.
_BY_CHANCE = 2


@dataclass(frozen=True)
class Beyond(Far):
    reason = "beyond the usual range"


def beyond_all_earlier(track: Track, limits: Limits, step: float | None, columns: int) -> Suspect | None:
    outside = _past_extremes(limits, 0, track.old_values).are_far(track.new_values).sum()
    if outside < max(_MIN_ROWS, _FLOOR * len(track.new)):
        return None
    # The next step of a count, such as a new year, is the world's.
    margins = {reach: max(reach * (limits.high - limits.low), step or 0) for reach in _REACHES}
    marks = {
        reach: track.held_out_marks(functools.partial(_learn_extremes, limits, margins[reach])) for reach in margins
    }
    for_many_columns = max(0, np.log10(columns / _FEW_COLUMNS))
    for reach, surprise in _REACHES.items():
        excess = track.excess(marks[reach])
        stand_apart = excess.count >= max(_MIN_ROWS, _TIMES_ON_THE_WAY * (outside - excess.count))
        if not stand_apart or not excess.exceeds(_TIMES_USUAL, _FLOOR, surprise + for_many_columns):
            continue
        if _others_have_stayed(track, marks[reach]) and not track.could_be_an_episode(marks[reach]):
            # Once the column is suspect, nearer numbers are flagged too, unless sound deliveries have them.
            nearest = min(each for each in marks if track.excess(marks[each]).usual <= excess.share / _TIMES_USUAL)
            sign = Beyond(track.name, _past_extremes(limits, margins[nearest], track.old_values))
            is_faint = reach == min(_REACHES) and not _has_left_a_scale(track, track.values[marks[reach]])
            return Suspect(track.name, f"lies beyond its usual range, {limits.text},", [sign], is_faint=is_faint)
    return None


def _past_extremes(limits: Limits, margin: float, earlier: np.ndarray) -> Limits:
    """Absurd numbers and codes set no extreme."""
    sound = earlier[~limits.outer().are_far(earlier) & ~np.isin(earlier, limits.codes)]
    floor = float(sound.min(initial=limits.high)) - margin
    ceiling = float(sound.max(initial=limits.low)) + margin
    return replace(limits, floor=floor, ceiling=ceiling, tiny=0)


def _learn_extremes(limits: Limits, margin: float, earlier: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    return _past_extremes(limits, margin, earlier).are_far


def _others_have_stayed(track: Track, marks: np.ndarray) -> bool:
    """If the other numbers have moved too, by more than the loss of the marked ones explains, the whole column has."""
    is_marked = marks[track.new]
    if is_marked.all():
        return False
    moved = distance_between(track.old_values, track.new_values[~is_marked])
    return bool(moved <= is_marked.mean() + max(track.usual_distance, _BY_CHANCE / np.sqrt(len(is_marked))))


def _has_left_a_scale(track: Track, beyond: np.ndarray) -> bool:
    """Whether every earlier delivery stopped at the same number on that side, as marks from 1 to 10 do."""
    end = np.max if np.median(beyond) > np.median(track.old_values) else np.min
    return len({end(track.values[rows]) for rows in track.earlier}) == 1 < len(track.earlier)
