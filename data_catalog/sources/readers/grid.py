"""What CSV files and spreadsheets share: cells without types."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from data_catalog.sources.readers.header import Header
from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError
from roca.table.parts import check_column_names, with_note
from roca.table.values import EITHER_MARK, untyped_field, without_units

# 1,234 and 1.234 fit either decimal mark, so they are evidence for neither.
AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# A number written with each decimal mark, with or without thousands separators and an exponent.
_NUMBER_WITH_MARK = {
    ",": re.compile(r"[+-]?(\d+|\d{1,3}([. \u00a0\u202f]\d{3})+),\d+([eE][+-]?\d+)?"),
    ".": re.compile(r"[+-]?(\d*|\d{1,3}([, ']\d{3})+)\.\d+([eE][+-]?\d+)?"),
}
_HEAD_ROWS = 200
_BYTE_ORDER_MARK = "\ufeff"


def head_row_count(settings: ReadSettings) -> int:
    """How many rows to look at for the header and the decimal marks."""
    return _HEAD_ROWS + (settings.header_row or 0)


def grid_schema(
    header: Header, rows: Sequence[Sequence[str]], separator: str | None, settings: ReadSettings
) -> pa.Schema:
    """Work out the columns' names and decimal marks from the header and the first rows.

    Each of `rows` is as long as the header. `separator` is None for a spreadsheet.
    """
    names = [name if name.strip() else f"Unnamed: {number}" for number, name in enumerate(header.names)]
    check_column_names(names, "it")
    marks = [settings.decimal] * len(names) if settings.decimal else _guess_decimal_marks(names, rows, separator)
    schema = pa.schema([untyped_field(name, mark) for name, mark in zip(names, marks, strict=True)])
    return with_note(schema.empty_table(), header.note).schema if header.note else schema


def _guess_decimal_marks(names: Sequence[str], rows: Sequence[Sequence[str]], separator: str | None) -> list[str]:
    """Give each column the mark that its own numbers show, or failing that, the one that the other columns show."""
    cells = pa.array([row[index].strip() for index in range(len(names)) for row in rows], pa.string())
    bare = without_units(pc.utf8_lower(cells)).to_pylist()
    columns = [bare[index * len(rows) : (index + 1) * len(rows)] for index in range(len(names))]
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


def without_repeated_headers(table: pa.Table, header: Header) -> pa.Table:
    """Drop the headers that joining files leaves among the rows. All columns must be text."""
    if len(header.cells) != table.num_columns or table.num_columns < 2:
        return table
    names = pa.array([*header.cells, _BYTE_ORDER_MARK + header.cells[0], f'{_BYTE_ORDER_MARK}"{header.cells[0]}"'])
    is_header = None
    for column in reversed(table.columns):
        is_name = pc.is_in(column.fill_null(""), names)
        is_header = is_name if is_header is None else pc.and_(is_header, is_name)
        if not pc.any(is_header).as_py():
            return table
    candidates = table.filter(is_header)
    are_repeats = []
    for row in zip(*candidates.to_pydict().values(), strict=True):
        cells = [(cell or "").lstrip(_BYTE_ORDER_MARK).strip('"') for cell in row]
        are_repeats.append(cells == list(header.cells))
        if not are_repeats[-1] and sorted(cells) == sorted(header.cells) and not any(map(str.isdigit, cells)):
            raise InputError("it has a second header, with the columns in another order. Keep the files apart")
    is_repeat = is_header.to_numpy(zero_copy_only=False).copy()  # type: ignore[union-attr]
    # Under a header of numbers, a row of data may equal it.
    is_repeat[is_repeat] = are_repeats if not all(map(str.isdigit, header.cells)) else False
    return table.filter(~is_repeat)
