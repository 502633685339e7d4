"""One sheet of an xlsx workbook."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any
from zipfile import BadZipFile

import openpyxl
import pyarrow as pa

from data_catalog.sources.readers.grid import AMBIGUOUS, HEAD_ROWS, find_header, grid_schema, without_empty_rows
from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError, quote_names, suggest
from roca.features.parts import batch_rows, value_text


def read_workbook(file: IO[bytes], settings: ReadSettings) -> Iterator[pa.Table]:
    try:
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except (KeyError, ValueError):
        raise BadZipFile("it is not a workbook") from None
    sheet = _choose_sheet(workbook, settings.sheet)
    # Some writers record a wrong extent, which would cut the rows short.
    sheet.reset_dimensions()
    rows = ([_text(cell) for cell in row] for row in sheet.iter_rows(values_only=True))
    head = list(islice(rows, HEAD_ROWS + (settings.header_row or 0)))
    at = find_header(head, settings.header_row)
    width = max(len(row) for row in head[at:])
    header, *first = (row + [""] * (width - len(row)) for row in head[at:])
    schema = grid_schema(header, first, None, settings)
    yield schema.empty_table()
    body = chain(head[at + 1 :], rows)
    while batch := list(islice(body, batch_rows(16 * width))):
        cells = [[(row[i] or None) if i < len(row) else None for row in batch] for i in range(width)]
        yield without_empty_rows(pa.table(cells, schema=schema))


def _text(cell: object) -> str:
    text = "" if cell is None else value_text(cell)
    # A cell that holds a number is never ambiguous, so it must not be spelled like a thousand.
    return text + "0" if isinstance(cell, float) and AMBIGUOUS.fullmatch(text) else text


def _choose_sheet(workbook: Any, wanted: str | None) -> Any:
    if wanted is not None:
        if wanted not in workbook.sheetnames:
            raise InputError(f"it has no sheet {wanted!r}. {suggest(wanted, workbook.sheetnames)}")
        return workbook[wanted]
    # A sheet of notes has no row of two cells or more.
    tables = [
        sheet
        for sheet in workbook.worksheets
        if any(sum(cell is not None for cell in row) > 1 for row in sheet.iter_rows(max_row=50, values_only=True))
    ]
    if len(tables) > 1:
        raise InputError(f"it has tables on the sheets {quote_names(s.title for s in tables)}. Choose one with --sheet")
    return (tables or workbook.worksheets)[0]
