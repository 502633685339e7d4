"""What CSV files and spreadsheets share: cells without types, under a header that may not be the first row."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError
from roca.features.parts import check_column_names
from roca.features.values import EITHER_MARK, untyped_field

HEAD_ROWS = 200
# 1,234 and 1.234 fit either mark, so they are evidence for neither.
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_MARKED = {
    ",": re.compile(r"[+-]?(\d+|\d{1,3}([. \u00a0\u202f]\d{3})+),\d+([eE][+-]?\d+)?"),
    ".": re.compile(r"[+-]?(\d*|\d{1,3}([, ']\d{3})+)\.\d+([eE][+-]?\d+)?"),
}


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


def grid_schema(
    header: Sequence[str], rows: Sequence[Sequence[str]], separator: str | None, settings: ReadSettings
) -> pa.Schema:
    """The columns' names and decimal marks, from the header and the first rows."""
    names = [name if name.strip() else f"Unnamed: {number}" for number, name in enumerate(header)]
    check_column_names(names, "it")
    marks = [settings.decimal] * len(names) if settings.decimal else _decimal_marks(names, rows, separator)
    return pa.schema([untyped_field(name, mark) for name, mark in zip(names, marks, strict=True)])


def _decimal_marks(names: Sequence[str], rows: Sequence[Sequence[str]], separator: str | None) -> list[str]:
    columns = [[row[i].strip() for row in rows] for i in range(len(names))]
    evidence = [
        {mark for mark, form in _MARKED.items() if any(form.fullmatch(c) and not AMBIGUOUS.fullmatch(c) for c in cells)}
        for cells in columns
    ]
    in_file = set().union(*evidence)
    marks = []
    for name, cells, own in zip(names, columns, evidence, strict=True):
        known = own or in_file
        if len(known) != 1 and separator != ",":
            # Beside whole numbers, the two readings order the values differently. Alone, they differ only in scale.
            unclear = next((c for c in cells if AMBIGUOUS.fullmatch(c) and ("," in c or separator == ";")), None)
            if unclear and any(cell.lstrip("+-").isdigit() for cell in cells):
                raise InputError(
                    f"{unclear!r} in column {name!r} could hold a decimal mark or a thousands separator. "
                    "Say which is the decimal mark with --decimal"
                )
        marks.append("," if known == {","} else "." if known or separator == "," else EITHER_MARK)
    return marks


def without_empty_rows(table: pa.Table) -> pa.Table:
    empty = None
    for column in table.columns:
        blank = pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return table
    return table.filter(pc.invert(empty))
