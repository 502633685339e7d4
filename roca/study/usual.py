"""Hold a share of the rows against the same share in earlier deliveries."""

import math
from collections.abc import Mapping, Sequence

from roca.text import percent

# A delivery has many columns, and arrives every night.
_STANDARD_ERRORS = 4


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
    return f"at most {percent(max(usual))}" if max(usual) else "0%"


def as_shares(counts: Mapping[str, int]) -> dict[str, float]:
    total = sum(counts.values())
    return {name: count / total for name, count in counts.items() if count}
