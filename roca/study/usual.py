"""Hold a share of the rows against the same share in earlier deliveries."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import scipy

from roca.text import percent

# A delivery has many columns, and arrives every night.
_STANDARD_ERRORS = 4
# What no earlier row had is news in so many rows, in this share of all, and with this much surprise.
_UNHEARD_OF_ROWS = 2
_UNHEARD_OF_SHARE = 0.01
_UNHEARD_OF_SURPRISE = 1.8


def excess_share(share: float, rows: int, usual: Sequence[float]) -> float:
    """How far the share lies above the usual highest. It is 0 if chance could put it there, among this many rows."""
    highest = max(usual)
    # The extra row keeps the variance above zero where the usual share is 0 or 1.
    expected = (highest * rows + 1) / (rows + 2)
    standard_error = math.sqrt(expected * (1 - expected) / max(rows, 1))
    excess = share - highest
    return excess if excess > _STANDARD_ERRORS * standard_error else 0.0


def spread(usual: Sequence[float]) -> float:
    """A figure that varies this much between earlier deliveries must exceed them by as much."""
    return max(usual) - min(usual)


def at_most(usual: list[float]) -> str:
    return f"at most {percent(max(usual)).removeprefix('under ')}" if max(usual) else "0%"


def as_shares(counts: Mapping[str, int]) -> dict[str, float]:
    total = sum(counts.values())
    return {name: count / total for name, count in counts.items() if count}


@dataclass(frozen=True)
class Excess:
    """Some of a delivery's rows, against the highest share of such rows in an earlier delivery."""

    count: int
    rows: int
    usual: float
    # All earlier rows that were looked at.
    usual_rows: int

    @property
    def share(self) -> float:
        return self.count / max(self.rows, 1)

    @property
    def surprise(self) -> float:
        """The exact test of two rates, as the number of zeros that its p-value starts with."""
        if not self.count:
            return 0.0
        p_value = scipy.special.betainc(
            self.count, self.usual * self.usual_rows + 1, self.rows / (self.rows + self.usual_rows)
        )
        return -math.log10(max(p_value, sys.float_info.min))

    @property
    def is_unheard_of(self) -> bool:
        """A small delivery cannot give strong proof of a fault in a few of its rows, so less is asked here."""
        is_material = self.count >= _UNHEARD_OF_ROWS and self.share >= _UNHEARD_OF_SHARE
        return not self.usual and is_material and self.surprise >= _UNHEARD_OF_SURPRISE

    def exceeds(self, times: float, floor: float, surprise: float) -> bool:
        return self.share >= times * self.usual + floor and self.surprise >= surprise
