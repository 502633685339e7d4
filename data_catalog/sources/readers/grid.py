"""What CSV files and spreadsheets share: cells without types, under a header that may not be the first row."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError
from roca.features.parts import check_column_names
from roca.features.values import EITHER_MARK, untyped_field

# 1,234 and 1.234 fit either decimal mark, so they are evidence for neither.
AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# A number written with each decimal mark, with or without thousands separators and an exponent.
_NUMBER_WITH_MARK = {
    ",": re.compile(r"[+-]?(\d+|\d{1,3}([. \u00a0\u202f]\d{3})+),\d+([eE][+-]?\d+)?"),
    ".": re.compile(r"[+-]?(\d*|\d{1,3}([, ']\d{3})+)\.\d+([eE][+-]?\d+)?"),
}
_HEAD_ROWS = 200
# A header fills more than this share of the cells that the fullest row does. A title or a note above it fills fewer.
_MIN_HEADER_FULLNESS = 0.7


def head_row_count(settings: ReadSettings) -> int:
    """How many rows to look at for the header and the decimal marks."""
    return _HEAD_ROWS + (settings.header_row or 0)


def find_header(rows: Sequence[Sequence[str]], header_row: int | None) -> int:
    """Find the index of the header: the first row that is about as full as the fullest.

    `header_row` is the user's own choice, counted from 1. If there is one, it is only checked.
    """
    fullness = [_count_filled(row) for row in rows]
    if not any(fullness):
        raise InputError("it is empty")
    if header_row:
        if header_row > len(rows) or fullness[header_row - 1] == 0:
            raise InputError(f"row {header_row} holds no column names")
        return header_row - 1
    threshold = _MIN_HEADER_FULLNESS * max(fullness)
    return next(index for index, filled in enumerate(fullness) if filled > threshold)


def _count_filled(row: Sequence[str]) -> int:
    """Count the cells that hold something. A blank first cell counts beside others: a saved index has no name."""
    filled = sum(1 for cell in row if cell.strip())
    if filled > 0 and not row[0].strip():
        filled += 1
    return filled


def grid_schema(
    header: Sequence[str], rows: Sequence[Sequence[str]], separator: str | None, settings: ReadSettings
) -> pa.Schema:
    """Work out the columns' names and decimal marks from the header and the first rows.

    Each of `rows` is as long as `header`. `separator` is None for a spreadsheet.
    """
    names = [name if name.strip() else f"Unnamed: {number}" for number, name in enumerate(header)]
    check_column_names(names, "it")
    marks = [settings.decimal] * len(names) if settings.decimal else _guess_decimal_marks(names, rows, separator)
    return pa.schema([untyped_field(name, mark) for name, mark in zip(names, marks, strict=True)])


def _guess_decimal_marks(names: Sequence[str], rows: Sequence[Sequence[str]], separator: str | None) -> list[str]:
    """Give each column the mark that its own numbers show, or failing that, the one that the other columns show."""
    columns = [[row[index].strip() for row in rows] for index in range(len(names))]
    shown_by_column = [_marks_shown(cells) for cells in columns]
    shown_in_file = set().union(*shown_by_column)
    marks = []
    for name, cells, shown_in_column in zip(names, columns, shown_by_column, strict=True):
        shown = shown_in_column or shown_in_file
        if len(shown) != 1 and separator != ",":
            _refuse_ambiguous_numbers(name, cells, separator)
        if shown == {","}:
            marks.append(",")
        elif shown or separator == ",":
            marks.append(".")
        else:
            marks.append(EITHER_MARK)
    return marks


def _marks_shown(cells: Sequence[str]) -> set[str]:
    """The decimal marks that at least one of the cells shows beyond doubt."""
    return {
        mark
        for mark, number in _NUMBER_WITH_MARK.items()
        if any(number.fullmatch(cell) and not AMBIGUOUS_NUMBER.fullmatch(cell) for cell in cells)
    }


def _refuse_ambiguous_numbers(name: str, cells: Sequence[str], separator: str | None) -> None:
    """Raise if the column holds both a number like 1,234 and a whole number.

    Beside whole numbers, the two readings order the values differently. Alone, they differ only in scale.
    """
    # A point is in doubt only between semicolons, the separator of those who write a decimal comma.
    ambiguous = [cell for cell in cells if AMBIGUOUS_NUMBER.fullmatch(cell) and ("," in cell or separator == ";")]
    if ambiguous and any(cell.lstrip("+-").isdigit() for cell in cells):
        raise InputError(
            f"{ambiguous[0]!r} in column {name!r} could hold a decimal mark or a thousands separator. "
            "Say which is the decimal mark with --decimal"
        )


def without_empty_rows(table: pa.Table) -> pa.Table:
    """Drop the rows in which every cell is null or white space. All columns must be text."""
    blank_so_far = None
    for column in table.columns:
        blank = pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
        blank_so_far = blank if blank_so_far is None else pc.and_(blank_so_far, blank)
        # Most tables are cleared by their first column.
        if not pc.any(blank_so_far).as_py():
            return table
    return table.filter(pc.invert(blank_so_far))
