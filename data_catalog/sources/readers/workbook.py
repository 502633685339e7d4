"""One sheet of an xlsx workbook."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import IO
from zipfile import BadZipFile, ZipFile

import openpyxl
import pyarrow as pa
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from data_catalog.sources.readers.grid import (
    AMBIGUOUS_NUMBER,
    grid_schema,
    head_row_count,
    without_empty_rows,
    without_repeated_headers,
)
from data_catalog.sources.readers.header import find_header
from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError, quote_names, suggest
from roca.limits import MAX_WORKBOOK_PART_BYTES
from roca.table.from_python import value_text
from roca.table.parts import batch_rows

# A cell held as a Python string takes many times the room of one in Arrow, so batches are that much shorter.
_CELL_OVERHEAD = 16
# How far down a sheet to look for a table.
_TABLE_SEARCH_ROWS = 50
_MAX_SHRINKING = 100
# Blank cells beside the table cost as much time as filled ones.
_FREE_CELLS = 10_000_000
_MAX_BLANKS_PER_CELL = 100


def read_workbook(file: IO[bytes], settings: ReadSettings) -> Iterator[pa.Table]:
    """Read every cell as text. The first table is empty, so that even a sheet without rows gives its columns."""
    _check_unpacked_sizes(file)
    try:
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except (KeyError, ValueError):
        raise BadZipFile("it is not a workbook") from None
    rows = _text_rows(_choose_sheet(workbook, settings.sheet))

    head = list(islice(rows, head_row_count(settings)))
    width = max((len(row) for row in head[(settings.header_row or 1) - 1 :]), default=0)
    head = [_padded(row[:width], width) if row else row for row in head]
    header = find_header(head, settings)
    first_rows = [_padded(row, width) for row in head[header.body_start :]]
    schema = grid_schema(header, first_rows, separator=None, settings=settings)
    yield schema.empty_table()

    # A stray cell far below would otherwise cost a million empty rows.
    body = chain(first_rows, filter(None, rows))
    rows_per_batch = batch_rows(_CELL_OVERHEAD * width)
    while batch := list(islice(body, rows_per_batch)):
        columns = [_column(batch, index) for index in range(width)]
        yield without_repeated_headers(without_empty_rows(pa.table(columns, schema=schema)), header)


def _check_unpacked_sizes(file: IO[bytes]) -> None:
    """Sheets are streamed, so a large one is fine unless it shrank far more than rows of data can."""
    with ZipFile(file) as archive:
        for part in archive.infolist():
            is_streamed = "/worksheets/" in part.filename and part.file_size < _MAX_SHRINKING * part.compress_size
            is_unread = not part.filename.endswith((".xml", ".rels")) or "/pivotCache/" in part.filename
            if part.file_size > MAX_WORKBOOK_PART_BYTES and not is_streamed and not is_unread:
                raise InputError(
                    f"its {part.filename} unpacks to {part.file_size:,} bytes; the limit is "
                    f"{MAX_WORKBOOK_PART_BYTES:,}. Save it as CSV"
                )


def _choose_sheet(workbook: openpyxl.Workbook, wanted: str | None) -> ReadOnlyWorksheet:
    """Take the sheet that the user named, or else the only one with a table, or else the first."""
    if wanted is not None:
        if wanted not in workbook.sheetnames:
            raise InputError(f"it has no sheet {wanted!r}. {suggest(wanted, workbook.sheetnames)}")
        return workbook[wanted]
    with_table = [sheet for sheet in workbook.worksheets if _holds_table(sheet)]
    if len(with_table) > 1:
        titles = quote_names(sheet.title for sheet in with_table)
        raise InputError(f"it has tables on the sheets {titles}. Choose one with --sheet")
    return with_table[0] if with_table else workbook.worksheets[0]


def _holds_table(sheet: ReadOnlyWorksheet) -> bool:
    """Whether an early row has two cells or more. A sheet of notes has no such row."""
    for row in sheet.iter_rows(max_row=_TABLE_SEARCH_ROWS, values_only=True):
        filled = sum(cell is not None for cell in row)
        if filled > 1:
            return True
    return False


def _text_rows(sheet: ReadOnlyWorksheet) -> Iterator[list[str]]:
    """Stream the sheet's rows as text. They differ in length."""
    # Some writers record a wrong extent, which would cut the rows short.
    sheet.reset_dimensions()
    walked = 0
    kept = 0
    for row in sheet.iter_rows(values_only=True):
        cells = [_cell_text(cell) for cell in row]
        # A stray space far to the right must not widen the table.
        while cells and not cells[-1].strip():
            cells.pop()
        walked += len(row)
        kept += len(cells)
        if walked > _FREE_CELLS + _MAX_BLANKS_PER_CELL * kept:
            raise InputError("its rows run on in blank cells, far to the right of the table. Delete those columns")
        yield cells


def _cell_text(cell: object) -> str:
    if cell is None:
        return ""
    text = value_text(cell)
    # A cell that holds a number is never ambiguous, so it must not be spelled like a thousand.
    if isinstance(cell, float) and AMBIGUOUS_NUMBER.fullmatch(text):
        return text + "0"
    return text


def _padded(row: list[str], width: int) -> list[str]:
    return row + [""] * (width - len(row))


def _column(rows: list[list[str]], index: int) -> list[str | None]:
    """Take one cell from each row, with None where it is empty or the row ends before it."""
    return [row[index] if index < len(row) and row[index] else None for row in rows]
