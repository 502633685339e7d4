"""What CSV files and spreadsheets share: cells without types, under a header that may not be the first row."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from roca.errors import InputError
from roca.features.parts import check_column_names

HEAD_ROWS = 200


def find_header(rows: Sequence[Sequence[str]], given: int | None) -> int:
    """The first row that is about as full as the fullest. A title or a note above it fills fewer cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError("it is empty")
    if given:
        if given > len(rows) or not filled[given - 1]:
            raise InputError(f"row {given} holds no column names")
        return given - 1
    # A saved index has no name.
    filled = [count + (count > 0 and not row[0].strip()) for count, row in zip(filled, rows, strict=True)]
    return next(number for number, count in enumerate(filled) if count > 0.7 * max(filled))


def column_names(header: Sequence[str]) -> list[str]:
    names = [name if name.strip() else f"Unnamed: {number}" for number, name in enumerate(header)]
    check_column_names(names, "it")
    return names


def without_empty_rows(table: pa.Table) -> pa.Table:
    empty = None
    for column in table.columns:
        blank = pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return table
    return table.filter(pc.invert(empty))
