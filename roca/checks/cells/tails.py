"""A tail that has swollen, or rare values that have spread.

These signs are faint, and a column of a real stream shows them every other month. They suit a property of images or
texts, where it is known which side is the damaged one and how much of a difference anyone would notice.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from roca.checks.cells.beyond import Beyond
from roca.checks.cells.signs import Cells, Sign
from roca.checks.cells.track import Track
from roca.study.usual import Excess
from roca.table.flag_list import Texts
from roca.table.ranges import Limits

# A cut leaves this share of the earlier cells beyond it, and then moves out by this part of a noticeable difference.
_CUTS = ((0, 0.4), (0, 0), (0.005, 0), (0.02, 0), (0.05, 0), (0.15, 0), (0.5, 0))
_BULK = (0.01, 0.99)
_TIMES_USUAL = 1.5
_FLOOR = 0.012
# A smaller rise of the share than this must be so many times as surprising.
_MATERIAL = 0.03
_MORE_IF_SLIGHT = 1.6
# In standard errors.
_BY_CHANCE = 2
_RECURRING_ROWS = 3
_RECURRING_SHARE = 0.005


class Swelling(NamedTuple):
    sign: Sign
    excess: Excess
    # One for each stacked row.
    marks: np.ndarray

    @property
    def unusual_rows(self) -> float:
        return self.excess.count - self.excess.usual * self.excess.rows


@dataclass(frozen=True)
class Among(Sign):
    values: frozenset[str]
    # Whether the cells that lack these values are meant.
    is_inverse: bool = False
    reason = "rare in earlier deliveries"

    def marks(self, cells: Cells) -> np.ndarray:
        is_filled = cells.table[self.column].is_valid().to_numpy()
        return is_filled & (pd.Index(cells.categories(self.column)).isin(self.values) != self.is_inverse)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return "a usual one" if self.is_inverse else "one of its own"


def past(name: str, side: int, cut: float, low: float, high: float) -> Beyond:
    """The cells above the cut or, with a `side` of -1, below it. `low` and `high` say what was expected."""
    far = sys.float_info.max
    return Beyond(name, Limits(low, high, -far, cut) if side > 0 else Limits(low, high, cut, far))


def swollen_tail(track: Track, side: int, noticeable: Callable[[float], float], surprise: float) -> Swelling | None:
    """`noticeable` gives, for the usual median, the least difference from it that counts."""
    swellings = [each for each in _tails(track, side, noticeable) if _is_swollen(each.excess, surprise)]
    if not swellings:
        return None
    damaged = max(each.unusual_rows for each in swellings)
    # Damage adds as many rows to that half of the column as to its tail. A move of the whole column adds far more.
    half = track.excess(side * track.values > np.median(side * track.old_values))
    by_chance = _BY_CHANCE * np.sqrt(half.rows / 4)
    if half.count - half.usual * half.rows > damaged + by_chance:
        return None
    # The cut with the best balance of sound rows that are flagged, and damaged ones that are not.
    return max(swellings, key=lambda each: each.unusual_rows / (each.excess.count + damaged))


def spread_of_rare_values(track: Track, rare: float, surprise: float) -> Swelling | None:
    """A value is rare if no more than this share of the earlier cells had it."""

    def learn(earlier: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        common = _common(earlier, rare)
        return lambda values: ~pd.Index(values).isin(common)

    sign = Among(track.name, _common(track.old_values, rare), is_inverse=True)
    marks = track.held_out_marks(learn)
    excess = track.excess(marks)
    return Swelling(sign, excess, marks) if _is_swollen(excess, surprise) else None


def recurring_values(track: Track, surprise: float) -> Swelling | None:
    """Values that several rows share, and that earlier rows did not."""

    def learn(earlier: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        return lambda values: pd.Index(values).isin(_recurring(values) - _recurring(earlier))

    sign = Among(track.name, _recurring(track.new_values) - _recurring(track.old_values))
    marks = track.held_out_marks(learn)
    excess = track.excess(marks)
    # The world has its small bursts too, such as a post that many pass on.
    is_material = excess.share - excess.usual >= _MATERIAL
    return Swelling(sign, excess, marks) if is_material and _is_swollen(excess, surprise) else None


def _tails(track: Track, side: int, noticeable: Callable[[float], float]) -> Iterator[Swelling]:
    low, high = np.quantile(track.old_values, _BULK, method="nearest").tolist()

    def sign_of(cut: tuple[float, float], earlier: np.ndarray) -> Beyond:
        tail, margin = cut
        edge, median = np.quantile(side * earlier, (1 - tail, 0.5))
        least = noticeable(abs(median))
        return past(track.name, side, side * max(edge + margin * least, median + least), low, high)

    def swelling(cut: tuple[float, float]) -> Swelling:
        marks = track.held_out_marks(lambda earlier: sign_of(cut, earlier).limits.are_far)
        return Swelling(sign_of(cut, track.old_values), track.excess(marks), marks)

    return map(swelling, _CUTS)


def _is_swollen(excess: Excess, surprise: float) -> bool:
    is_material = excess.share - excess.usual >= _MATERIAL
    return excess.exceeds(_TIMES_USUAL, _FLOOR, surprise if is_material else _MORE_IF_SLIGHT * surprise)


def _common(values: np.ndarray, rare: float) -> frozenset[str]:
    counts = pd.Series(values).value_counts()
    return frozenset(counts.index[counts > rare * len(values)])


def _recurring(values: np.ndarray) -> frozenset[str]:
    return _common(values, max(_RECURRING_SHARE, (_RECURRING_ROWS - 0.5) / len(values)))
