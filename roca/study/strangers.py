"""The categories or classes of a delivery that no earlier one had."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from roca.study.usual import excess_share
from roca.table.canonical import spelling_key
from roca.text import counted, named, percent

# A share of the rows, above the usual highest.
_NEARLY_ALL = 0.9
# Where no value is rarer than this, the baseline has shown all that there are, and a single stranger is news.
_MIN_ROWS_OF_KNOWN_VALUE = 5
_MANY_AT_ONCE = 3
_TIMES_USUAL_NAMES = 2

_Counts = Mapping[str, int]


@dataclass(frozen=True)
class Strangers:
    """The values that the baseline lacks."""

    # Commonest first.
    names: list[str]
    rows: int
    share: float
    # How far that share lies above the usual highest.
    excess: float
    # Whether the baseline seems to have shown every value.
    is_closed: bool
    # The most values that only one earlier delivery had, raised in proportion if this delivery is larger.
    usual_names: float
    # The known value of which the commonest stranger is another spelling.
    respells: str | None

    @property
    def where(self) -> str:
        return f"in {counted(self.rows, 'row')} ({percent(self.share)})"

    @property
    def hint(self) -> str:
        """It ends the sentence that names them."""
        return f": another spelling of {named(self.respells)}?" if self.respells else "."

    @property
    def are_many(self) -> bool:
        """Whether far more have come at once than ever before, as slips in short codes do."""
        return len(self.names) >= _MANY_AT_ONCE + _TIMES_USUAL_NAMES * self.usual_names

    @property
    def replace_all(self) -> bool:
        """Whether hardly any row has a known value."""
        return self.excess >= _NEARLY_ALL


def find_strangers(earlier: Sequence[_Counts], new: _Counts) -> Strangers | None:
    known: Counter[str] = Counter()
    for counts in earlier:
        known.update(counts)
    names = sorted(new.keys() - known.keys(), key=lambda name: (-new[name], name))
    if not names or not known:
        return None
    rows = sum(new[name] for name in names)
    share = rows / sum(new.values())
    spellings = {spelling_key(name): name for name in known}
    is_closed = min(known.values()) >= _MIN_ROWS_OF_KNOWN_VALUE and not any(_usual_novelty(earlier, known))
    return Strangers(
        names=names,
        rows=rows,
        share=share,
        excess=excess_share(share, sum(new.values()), _usual_novelty(earlier, known)),
        is_closed=is_closed,
        usual_names=0 if is_closed else max(_own_names(counts, known, sum(new.values())) for counts in earlier),
        respells=spellings.get(spelling_key(names[0])),
    )


def _own_names(counts: _Counts, known: Counter[str], new_rows: int) -> float:
    """It is at least 1, since a rare value may have been missed by all earlier deliveries."""
    names = max(sum(known[name] == count for name, count in counts.items()), 1)
    return names * max(new_rows / max(sum(counts.values()), 1), 1)


def _usual_novelty(earlier: Sequence[_Counts], known: Counter[str]) -> list[float]:
    """For each earlier delivery, the share of its rows whose value no other one has."""
    if len(earlier) == 1:
        # Good and Turing: new values are about as common as those that were seen once.
        return [sum(count == 1 for count in known.values()) / known.total()]
    return [
        sum(count for name, count in counts.items() if known[name] == count) / max(sum(counts.values()), 1)
        for counts in earlier
    ]
