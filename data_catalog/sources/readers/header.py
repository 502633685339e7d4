"""Find the row that names the columns of a CSV file or a sheet, if there is one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError
from roca.table.values import MISSING_TOKENS

NO_HEADER_NOTE = (
    "The first row looks like data and not like a header, so the columns are numbered from 0. "
    "If it holds their names, use --header-row 1."
)
# A header fills more than this share of the cells that the fullest row does. A title or a note above it fills fewer.
_MIN_HEADER_FULLNESS = 0.7
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?|\d{4}-\d\d-\d\d.*")
_MOSTLY = 0.9
_MIN_ROWS_TO_JUDGE = 5
# In a column with no larger share of different values, the first row's would likely come again.
_FEW_VALUES = 0.5
_NAMES_OF_A_LABEL = ("label", "class", "target", "y")
_MAX_DIGITS = 10

_Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    names: list[str]
    # The index of the first row below it.
    body_start: int
    # The cells as the file has them, which `cat` repeats. There are none in a file without a header.
    cells: Sequence[str] = ()
    note: str = ""


def find_header(rows: _Rows, settings: ReadSettings) -> Header:
    """The header is the first row that is about as full as the fullest, unless that row is like those below it."""
    index = _first_full_row(rows, settings.header_row)
    row = rows[index]
    below = [each for each in rows[index + 1 :] if each and each != row]
    if settings.header and (settings.header_row or not _is_like(row, below)):
        return Header(_named(row, below), index + 1, row)
    above = rows[index - 1] if index else []
    if settings.header and _is_one_short(above, [row, *below]) and not _is_like(above, [each[1:] for each in below]):
        return Header(_named(above, [row, *below]), index, above)
    # A first row with many gaps is no title.
    while index and len(rows[index - 1]) == len(row):
        index -= 1
    return Header([str(number) for number in range(len(row))], index, note=NO_HEADER_NOTE if settings.header else "")


def _first_full_row(rows: _Rows, header_row: int | None) -> int:
    """`header_row` is the user's own choice, counted from 1. If there is one, it is only checked."""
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


def _is_one_short(row: Sequence[str], below: _Rows) -> bool:
    return bool(row and below) and all(len(each) == len(row) + 1 for each in below[:-1] or below)


def _named(row: Sequence[str], below: _Rows) -> list[str]:
    """R gives its row names no name. Other programs end each row, but not the header, with a separator."""
    if not _is_one_short(row, below):
        return list(row)
    if not any(each[-1].strip() for each in below[:-1]):
        return [*row, ""]
    if len({each[0] for each in below}) == len(below):
        return ["", *row]
    raise InputError(f"its header names {len(row)} columns, but its rows have {len(row) + 1}. Add the missing name")


def _is_like(row: Sequence[str], below: _Rows) -> bool:
    """Whether some column shows that the row is data, and none that it is a header."""
    cells = [cell.strip().lower() for cell in row]
    complete = [each for each in below if len(each) == len(row)]
    if len(complete) < _MIN_ROWS_TO_JUDGE or _counts_up(cells):
        return False
    is_data = False
    for position, cell in enumerate(cells):
        values = [value for each in complete if (value := each[position].strip().lower()) not in MISSING_TOKENS]
        if cell in MISSING_TOKENS or not values:
            continue
        holds_numbers = sum(bool(_NUMBER.fullmatch(value)) for value in values) >= _MOSTLY * len(values)
        if _NUMBER.fullmatch(cell) if holds_numbers else cell in values:
            is_data = True
        elif holds_numbers or cell in _NAMES_OF_A_LABEL or len(set(values)) <= _FEW_VALUES * len(values):
            return False
    return is_data


def _counts_up(cells: Sequence[str]) -> bool:
    """pandas numbers the columns that have no name, and years are names too."""
    named = cells[1:] if not cells[0] else cells
    if len(named) < 2 or not all(cell.isdecimal() and len(cell) < _MAX_DIGITS for cell in named):
        return False
    first = int(named[0])
    return [int(cell) for cell in named] == list(range(first, first + len(named)))
