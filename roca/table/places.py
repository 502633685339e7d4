"""Where a row lies in its source, so that a person can find it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa

from roca.table.parts import Part

# A place is one number: the part's in the high bits, and the row's among that part's stored rows in the low ones.
ROW_BITS = 40


@runtime_checkable
class DerivedPart(Protocol):
    """A part that lacks some of the rows that were stored."""

    def tables_with_masks(self) -> Iterator[tuple[pa.Table, np.ndarray]]:
        """Yield each of `tables()`, with a mask of its rows among the stored rows that it was made from."""

    def own_file(self, row: int) -> str | None:
        """The file that is this stored row, where each row is one."""


def tables_with_masks(part: Part) -> Iterator[tuple[pa.Table, np.ndarray]]:
    if isinstance(part, DerivedPart):
        return part.tables_with_masks()
    return ((table, np.ones(table.num_rows, bool)) for table in part.tables())


class Rewrite(Protocol):
    """Changes the names or the values of a table, and keeps its rows."""

    def apply(self, table: pa.Table) -> pa.Table: ...


def rewritten(table: pa.Table, rewrites: Sequence[Rewrite]) -> pa.Table:
    for rewrite in rewrites:
        table = rewrite.apply(table)
    return table


@dataclass(frozen=True)
class RewrittenPart:
    part: Part
    rewrites: Sequence[Rewrite]

    @property
    def name(self) -> str:
        return self.part.name

    def tables(self) -> Iterator[pa.Table]:
        return (rewritten(table, self.rewrites) for table in self.part.tables())

    def tables_with_masks(self) -> Iterator[tuple[pa.Table, np.ndarray]]:
        return ((rewritten(table, self.rewrites), mask) for table, mask in tables_with_masks(self.part))

    def own_file(self, row: int) -> str | None:
        return self.part.own_file(row) if isinstance(self.part, DerivedPart) else None


class Span(NamedTuple):
    """Consecutive stored rows of a part that come from one file."""

    file: str
    rows: int


class _Start(NamedTuple):
    """The first row of a span."""

    place: int
    file: str
    row: int


@dataclass(frozen=True)
class Atlas:
    """Turns places into files and rows."""

    # With none, a row that is a file of its own is not named by that file.
    parts: Sequence[Part]
    # Those of each part.
    spans: Sequence[Sequence[Span]]

    def columns(self, places: np.ndarray) -> dict[str, pa.Array]:
        """The columns `file` and `row`. Rows count from 1 within their file, without any header."""
        starts = self._starts
        span_of_each = np.searchsorted([start.place for start in starts], places, side="right") - 1
        files = []
        rows = []
        for place, span in zip(places.tolist(), span_of_each.tolist(), strict=True):
            number, row = divmod(place, 1 << ROW_BITS)
            part = self.parts[number] if self.parts else None
            own_file = part.own_file(row) if isinstance(part, DerivedPart) else None
            start = starts[span]
            files.append(own_file or start.file)
            rows.append(None if own_file else start.row + place - start.place)
        return {"file": pa.array(files, pa.string()), "row": pa.array(rows, pa.int64())}

    @cached_property
    def rows_by_file(self) -> Counter[str]:
        rows: Counter[str] = Counter()
        for spans in self.spans:
            for span in spans:
                rows[span.file] += span.rows
        return rows

    def ordinals(self, places: np.ndarray) -> np.ndarray:
        """Where these places stand among all stored rows, counted from 0."""
        return self._first_ordinals[places >> ROW_BITS] + (places & ((1 << ROW_BITS) - 1))

    def places(self, ordinals: np.ndarray) -> np.ndarray:
        numbers = np.searchsorted(self._first_ordinals, ordinals, side="right") - 1
        return (numbers << ROW_BITS) + ordinals - self._first_ordinals[numbers]

    def run(self, first: int, last: int) -> str:
        """The rows from one place to another, in words."""
        ends = Atlas((), self.spans).columns(np.array([first, last]))
        (first_file, last_file), (first_row, last_row) = (column.to_pylist() for column in ends.values())
        if first_file != last_file:
            return f"row {first_row:,} of {first_file} to row {last_row:,} of {last_file}"
        rows = f"rows {first_row:,} to {last_row:,}"
        return f"{rows} of {first_file}" if len(self.rows_by_file) > 1 else rows

    @cached_property
    def _first_ordinals(self) -> np.ndarray:
        return np.cumsum([0, *(sum(span.rows for span in spans) for spans in self.spans[:-1])])

    @cached_property
    def _starts(self) -> list[_Start]:
        """A large file is cut into several parts, and small files share one."""
        next_row: dict[str, int] = {}
        starts = []
        for number, spans in enumerate(self.spans):
            place = number << ROW_BITS
            for file, rows in spans:
                starts.append(_Start(place, file, next_row.get(file, 1)))
                next_row[file] = starts[-1].row + rows
                place += rows
        return starts
