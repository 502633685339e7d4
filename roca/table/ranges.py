"""Where a column's numbers stop being possible."""

import sys
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from roca.table.conditioning import quantiles
from roca.text import readable

_EDGE = 0.002
_SHOULDER = 0.05
# Strays make up at most this share on each side, and lie beyond a gap of so many spans of the rest.
_MOST_STRAYS = 0.15
_STRAY_GAP = 4
# A first delivery has no history to show how far its values may go, so they must lie further out.
_OWN_REACH = 4
# A number that stands for something else, such as -999, has this share of the rows and this gap to the rest.
_CODE_SHARE = 0.002
_CODE_GAP = 1
_MIN_LEVELS = 3
_ABSURD_SPANS = 4
_TAIL_LENGTHS = 2.5
_SMALLEST_SHARE = 1 / 3
# The near zone is the outer part of the way from the bulk to a limit.
_NEAR_PART = 0.6
_NEAR_TINY = 5
_LEAST_TINY_RATIO = 10


@dataclass(frozen=True)
class Limits:
    # Of the bulk.
    low: float
    high: float
    # A number beyond one of these is far.
    floor: float
    ceiling: float
    # So is one that is closer to zero than this, without being zero.
    tiny: float = 0
    # These lie out there, but are usual.
    codes: tuple[float, ...] = ()

    @classmethod
    def of_baseline(cls, numbers: np.ndarray) -> Self | None:
        """A number is far if it lies a whole span beyond the bulk, or on a side of zero that the bulk keeps off."""
        ordered, codes = _without_codes(np.sort(numbers))
        bulk = _without_strays(ordered)
        low, lower, upper, high = quantiles(bulk, (_EDGE, _SHOULDER, 1 - _SHOULDER, 1 - _EDGE)).tolist()
        if low == high:
            low, high = float(bulk[0]), float(bulk[-1])
        if low == high:
            return None
        floor = _floor(low, lower, high) if bulk[0] >= 0 else 2 * low - high
        ceiling = -_floor(-high, -upper, -low) if bulk[-1] <= 0 else 2 * high - low
        return cls(low, high, floor, ceiling, _tiny(bulk), codes)

    @classmethod
    def of_own_bulk(cls, numbers: np.ndarray) -> Self | None:
        """A number is far if a wide gap parts it from the bulk, or a gap around zero does."""
        bulk = _without_strays(np.sort(numbers))
        is_positive = _has_stray_negatives(bulk)
        is_negative = _has_stray_negatives(-bulk[::-1])
        bulk = bulk[bulk >= 0] if is_positive else bulk[bulk <= 0] if is_negative else bulk
        if np.count_nonzero(np.diff(bulk)) + 1 < _MIN_LEVELS:
            return None
        low, high = float(bulk[0]), float(bulk[-1])
        reach = _OWN_REACH * (high - low)
        limits = cls(low, high, 0 if is_positive else low - reach, 0 if is_negative else high + reach)
        # A million rows may hold a few negative prices where the sample has none.
        if _floor(low, float(quantiles(bulk, _SHOULDER)), high) > -low and low > 0:
            return replace(limits, floor=max(limits.floor, -low))
        return limits

    def reaching(self, path: np.ndarray) -> Self:
        """Limits that have moved out with the level of a series, as far as that is not absurd."""
        path = path[~self.outer().are_far(path) & ~np.isin(path, self.codes)]
        down = self.low - path.min(initial=self.low)
        up = path.max(initial=self.high) - self.high
        return replace(
            self, low=self.low - down, high=self.high + up, floor=self.floor - 2 * down, ceiling=self.ceiling + 2 * up
        )

    def outer(self) -> Self:
        """Those beyond which a number is absurd."""
        reach = _ABSURD_SPANS * (self.high - self.low)
        return replace(
            self,
            floor=min(self.floor, self.low - reach),
            ceiling=max(self.ceiling, self.high + reach),
            tiny=self.tiny / _ABSURD_SPANS,
        )

    def only_below(self) -> Self:
        """For a column whose long upper tail would hide a wrong sign."""
        return replace(self, ceiling=sys.float_info.max)

    def are_far(self, numbers: np.ndarray) -> np.ndarray:
        is_far = (numbers < self.floor) | (numbers > self.ceiling)
        if self.tiny:
            is_far |= (np.abs(numbers) < self.tiny) & (numbers != 0)
        return is_far & ~np.isin(numbers, self.codes) if self.codes else is_far

    def are_near(self, numbers: np.ndarray) -> np.ndarray:
        """Those just short of a limit. A long tail or a drift has more of them than of far ones, and a fault fewer."""
        lowest, highest = self.calm
        is_near = (numbers < lowest) | (numbers > highest) | ((np.abs(numbers) < self.near_tiny) & (numbers != 0))
        return is_near & ~self.are_far(numbers) & ~np.isin(numbers, self.codes)

    def are_absurd(self, far: np.ndarray) -> bool:
        """Whether most of these far numbers lie where no drift and no long tail would take them."""
        return bool(len(far) and self.outer().are_far(far).mean() >= 0.5)

    @property
    def calm(self) -> tuple[float, float]:
        """Between these two, only a tiny number is near or far."""
        return self.floor + _NEAR_PART * (self.low - self.floor), self.ceiling - _NEAR_PART * (self.ceiling - self.high)

    @property
    def near_tiny(self) -> float:
        return _NEAR_TINY * self.tiny

    @property
    def text(self) -> str:
        low, high = readable(self.low, 4), readable(self.high, 4)
        return low if low == high else f"{low} to {high}"


def _floor(low: float, lower: float, high: float) -> float:
    """For numbers that are never negative. One whose tail tapers off at zero, as a temperature's may, can cross it."""
    return max(2 * low - high, min(_SMALLEST_SHARE * low, low - _TAIL_LENGTHS * (lower - low)))


def _tiny(bulk: np.ndarray) -> float:
    """A whole span below the sizes, on a logarithmic scale."""
    if bulk[0] < 0 < bulk[-1]:
        return 0.0
    smallest, largest = quantiles(np.abs(bulk[bulk != 0]), (0, 1 - _EDGE))
    return float(smallest / max(largest / smallest, _LEAST_TINY_RATIO))


def _without_codes(ordered: np.ndarray) -> tuple[np.ndarray, tuple[float, ...]]:
    levels, counts = np.unique(ordered, return_counts=True)
    if len(levels) <= _MIN_LEVELS:
        return ordered, ()
    span = levels[-2] - levels[1]
    stands_apart = (
        levels[1] - levels[0] > _CODE_GAP * span or (levels[0] < 0 <= levels[1] and levels[2] > 0),
        levels[-1] - levels[-2] > _CODE_GAP * span,
    )
    least = max(_MIN_LEVELS, _CODE_SHARE * len(ordered))
    codes = tuple(float(levels[end]) for end in (0, -1) if stands_apart[end] and counts[end] >= least)
    return ordered[~np.isin(ordered, codes)], codes


def _without_strays(ordered: np.ndarray) -> np.ndarray:
    """Cut each side at the first gap that is far wider than all that lies inside it."""
    outer = int(_MOST_STRAYS * len(ordered))
    end = _end_of_bulk(ordered[outer:], outer) + outer
    start = end - _end_of_bulk(-ordered[:end][::-1], outer)
    return ordered[start:end]


def _end_of_bulk(ordered: np.ndarray, most_strays: int) -> int:
    gaps = np.diff(ordered)
    is_cut = (gaps > _STRAY_GAP * (ordered[:-1] - ordered[0])) & (np.cumsum(gaps > 0) >= _MIN_LEVELS)
    is_cut[: max(len(gaps) - most_strays, 0)] = False
    return int(is_cut.argmax()) + 1 if is_cut.any() else len(ordered)


def _has_stray_negatives(ordered: np.ndarray) -> bool:
    """Whether a few numbers are negative, and keep further off zero than the others' lowest tenth is wide."""
    negatives = int(np.searchsorted(ordered, 0))
    if not 0 < negatives <= _MOST_STRAYS * len(ordered):
        return False
    others = ordered[negatives:]
    steps = np.diff(np.unique(others))
    gap = others[0] - ordered[negatives - 1]
    return len(steps) >= _MIN_LEVELS and gap > max(quantiles(others, 0.1) - others[0], _STRAY_GAP * np.median(steps))
