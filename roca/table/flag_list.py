"""Mark the rows of all flagged cells, and list a bounded, uniform sample of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np
import pyarrow as pa

from roca.table.row_list import ids_of
from roca.table.row_set import RowSet
from roca.table.scan import Rows, Scanner
from roca.table.values import as_text

# A store keeps so many flags of one delivery.
MAX_FLAGS = 100_000
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)

# A column, and what was looked for in it.
Key = tuple[str, str]
Texts: TypeAlias = pa.Array | str


class FlagList:
    """Past its limit, the keys share the room equally, so that one column cannot crowd out the others."""

    def __init__(self, most: int | None, context: Sequence[str]) -> None:
        self._most = most
        # The values of these columns are kept with each flag, to tell where the flags gather.
        self._context = context
        self.counts: Counter[Key] = Counter()
        # The places of the first and of the last flag.
        self.ends: dict[Key, tuple[int, int]] = {}
        # All rows of each key, by their reason.
        self.marks: dict[Key, dict[str, RowSet]] = defaultdict(dict)
        self._tables: dict[Key, list[pa.Table]] = defaultdict(list)
        self._held = 0

    def add(self, key: Key, rows: Rows, chosen: np.ndarray, value: pa.Array, expected: Texts, reason: str) -> None:
        """`chosen` are rising indices into `rows`. `expected` is one text for all of them, or one for each."""
        if not len(chosen):
            return
        columns = {
            "place": rows.places[chosen],
            "turn": rows.positions[chosen].astype(np.uint64) * _GOLDEN_RATIO,
            "id": ids_of(rows, chosen),
            "value": value,
            "expected": _for_each(expected, len(chosen)),
            "reason": _for_each(reason, len(chosen)),
            **{context_column(name): text_at(rows.table, name, chosen) for name in self._context},
        }
        self.marks[key].setdefault(reason, RowSet()).add(rows.places[chosen])
        first, last = rows.places[chosen[[0, -1]]].tolist()
        self._take(key, len(chosen), (first, last), [pa.table(columns)])

    def merge(self, other: "FlagList") -> None:
        for key, count in other.counts.items():
            self._take(key, count, other.ends[key], other._tables[key])
            for reason, rows in other.marks[key].items():
                self.marks[key].setdefault(reason, RowSet()).merge(rows)

    def tables(self) -> dict[Key, pa.Table]:
        room = equal_room(self.counts.values(), self._most)
        for tables in self._tables.values():
            joined = pa.concat_tables(tables)
            tables[:] = [joined if joined.num_rows <= room else joined.sort_by("turn")[:room].combine_chunks()]
        self._held = sum(table.num_rows for [table] in self._tables.values())
        return {key: table for key, [table] in self._tables.items()}

    def _take(self, key: Key, count: int, ends: tuple[int, int], tables: Sequence[pa.Table]) -> None:
        self.counts[key] += count
        first, last = self.ends.get(key, ends)
        self.ends[key] = (min(first, ends[0]), max(last, ends[1]))
        self._tables[key] += tables
        self._held += sum(table.num_rows for table in tables)
        if self._most and self._held > 2 * self._most:
            self.tables()


@dataclass(frozen=True)
class FlagScanner(Scanner[FlagList]):
    """A scanner of all rows, whose tally is their flags."""

    most_flags: int | None
    context: Sequence[str]
    reads_unlabelled: ClassVar[bool] = True

    def start(self) -> FlagList:
        return FlagList(self.most_flags, self.context)


def equal_room(counts: Iterable[int], most: int | None) -> int:
    """How many of each count fit, where the small ones leave what they do not need to the large."""
    ordered = sorted(counts)
    left = most or sum(ordered)
    for number, count in enumerate(ordered):
        room = left // (len(ordered) - number)
        if count > room:
            return max(room, 1)
        left -= count
    return max(ordered, default=0)


def text_at(table: pa.Table, name: str, chosen: np.ndarray) -> pa.Array:
    """Only the chosen cells are turned into text."""
    if name not in table.column_names:
        return pa.nulls(len(chosen), pa.string())
    return as_text(table.select([name]).take(chosen), name)


def context_column(name: str) -> str:
    """No column of the user's can take the place of a list's own."""
    return f"in {name}"


def _for_each(texts: Texts, rows: int) -> pa.Array:
    return pa.repeat(pa.scalar(texts, pa.string()), rows) if isinstance(texts, str) else texts
