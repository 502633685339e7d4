"""The classes or categories that every earlier delivery had plenty of, and that the new one lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from roca.study.usual import as_shares
from roca.text import counted, span

# The rows that a value would have at its lowest earlier share.
_MIN_EXPECTED = 12
# A value whose share has swung more widely than this may well stay away.
_WIDEST_SWING = 5

_Counts = Mapping[str, int]


@dataclass(frozen=True)
class Absence:
    name: str
    rows: int
    # Its lowest and highest earlier share.
    usual: tuple[float, float]

    @property
    def phrase(self) -> str:
        amount = f"only {counted(self.rows, 'row')}" if self.rows else "no row"
        return f"in {amount}, where it is usually in {span(self.usual)} of them"


def find_absences(earlier: Sequence[_Counts], new: _Counts, least_share: float, left: float) -> list[Absence]:
    """Those with at least `least_share` each time, of which at most the share `left` has come. Largest first."""
    shares = [as_shares(counts) for counts in earlier if counts]
    rows = sum(new.values())
    absences = []
    for name in shares[-1] if shares else ():
        own = [each.get(name, 0.0) for each in shares]
        expected = min(own) * rows
        is_steady = min(own) >= max(least_share, max(own) / _WIDEST_SWING)
        # The fewer rows have come, the fewer need be expected for that to be no chance.
        if is_steady and new.get(name, 0) <= left * expected and expected >= _MIN_EXPECTED + 2 * new.get(name, 0):
            absences.append(Absence(name, new.get(name, 0), (min(own), max(own))))
    return sorted(absences, key=lambda absence: -absence.usual[0])
