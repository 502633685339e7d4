"""Where a row lies in its source, so that a person can find it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa

from roca.features.labels import Labelling
from roca.features.parts import Part

# A place is one number: the part's in the high bits, and the row's among that part's stored rows in the low ones.
_ROW_BITS = 40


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


class Rows(NamedTuple):
    """Some rows that count. The arrays are (rows,)."""

    table: pa.Table
    y: np.ndarray
    places: np.ndarray
    # Among all the data set's rows that count.
    positions: np.ndarray


@dataclass
class PartReader:
    """Reads one part's rows that count, and keeps track of where they lie."""

    part: Part
    number: int
    first_position: int
    # Known once all rows were read.
    stored_rows: int = 0

    def rows(self, labelling: Labelling) -> Iterator[Rows]:
        position = self.first_position
        self.stored_rows = 0
        for table, is_kept in tables_with_masks(self.part):
            y = labelling.codes(table)
            counts = y >= 0
            stored = self.stored_rows + np.flatnonzero(is_kept)[counts]
            self.stored_rows += len(is_kept)
            if len(stored):
                counted = table if counts.all() else table.filter(counts)
                yield Rows(counted, y[counts], (self.number << _ROW_BITS) + stored, position + np.arange(len(stored)))
                position += len(stored)


@dataclass(frozen=True)
class Atlas:
    """Turns places into files and rows."""

    parts: Sequence[Part]
    # How many rows each part has stored.
    stored_rows: Sequence[int]

    def columns(self, places: np.ndarray) -> dict[str, pa.Array]:
        """The columns `file` and `row`. Rows count from 1 within their file, without any header."""
        first_rows = self._first_rows()
        files = []
        rows = []
        for place in places.tolist():
            number, row = divmod(place, 1 << _ROW_BITS)
            part = self.parts[number]
            own_file = part.own_file(row) if isinstance(part, DerivedPart) else None
            files.append(own_file or part.name)
            rows.append(None if own_file else first_rows[number] + row)
        return {"file": pa.array(files, pa.string()), "row": pa.array(rows, pa.int64())}

    def _first_rows(self) -> list[int]:
        """A large file is cut into several parts, which share its name."""
        next_row: dict[str, int] = {}
        first_rows = []
        for part, rows in zip(self.parts, self.stored_rows, strict=True):
            first_rows.append(next_row.get(part.name, 1))
            next_row[part.name] = first_rows[-1] + rows
        return first_rows
