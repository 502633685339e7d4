"""CSV and its relatives. The first rows tell the dialect, the header and the decimal mark; Arrow reads the rest."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from data_catalog.sources.foreign_formats import refuse_foreign_text
from data_catalog.sources.readers.byte_ranges import cut_between_rows, within
from data_catalog.sources.readers.dialect import SPACE, Dialect, find_dialect
from data_catalog.sources.readers.grid import grid_schema, without_empty_rows, without_repeated_headers
from data_catalog.sources.readers.header import Header, find_header
from data_catalog.sources.readers.lending import Loan
from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError
from roca.limits import MAX_CELL_BYTES
from roca.table.exports import MTURK, tool_of

# The head is the start of the file, from which its layout is guessed.
_HEAD_CHARACTERS = 4 * MAX_CELL_BYTES
# Arrow needs a whole row in one block, and a character takes up to four bytes.
_BLOCK_BYTES = 4 * _HEAD_CHARACTERS
# Spaces, tabs, padding, and the Ctrl-Z with which old programs end a file.
_BLANKS = " \t\0\x1a"
# UTF-16 can decode as UTF-8 without an error, but then it is full of NULs.
_MAX_SHARE_OF_NULS = 0.2
_UTF_16_CHARACTERS = 1000
# Arrow's regular expressions cannot count repeats without limit.
_MAX_REPEATS = 500
_SPACED_BATCH_CELLS = 500_000

# The limit is global, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), _HEAD_CHARACTERS))


@dataclass(frozen=True)
class _Body:
    """How to read the rows below the header."""

    schema: pa.Schema
    header: Header
    dialect: Dialect
    skip_lines: int
    rows_end_early: bool


def cut_delimited(file: IO[bytes], size: int, settings: ReadSettings) -> list[range]:
    """A file with backslash escapes, or one that only Python can read line by line, stays whole."""
    head = _read_head(file, settings)
    dialect = find_dialect(head, settings)
    names = find_header(dialect.first_rows(head, settings).cells, settings).names
    if dialect.escapes or dialect.separator == SPACE or not dialect.separator.isascii() or tool_of(names) is MTURK:
        return []
    return cut_between_rows(file, size, dialect.separator if dialect.quotes else None)


def read_delimited(file: IO[bytes], settings: ReadSettings, byte_range: range | None = None) -> Iterator[pa.Table]:
    """Read every cell as text. The first table is empty, so that even a file without rows gives its columns."""
    head = _read_head(file, settings)
    refuse_foreign_text(head)
    dialect = find_dialect(head, settings)
    first_rows = dialect.first_rows(head, settings)
    header = find_header(first_rows.cells, settings)
    body = first_rows.cells[header.body_start :]
    # Mechanical Turk ends each row at its last value. In any other file, a short row is a sign of damage.
    rows_end_early = tool_of(header.names) is MTURK
    complete_rows = [row for row in body if len(row) == len(header.names)]
    schema = grid_schema(header, complete_rows, dialect.separator, settings)
    yield schema.empty_table()
    if not body:
        return

    skip_lines = first_rows.last_lines[header.body_start - 1] if header.body_start else 0
    if byte_range and byte_range.start:
        skip_lines = 0
    file = within(file, byte_range)
    read_body = _read_by_line if dialect.separator == SPACE or rows_end_early else _read_with_arrow
    try:
        for columns in read_body(file, _Body(schema, header, dialect, skip_lines, rows_end_early), settings):
            table = pa.Table.from_arrays([_without_nuls(column) for column in columns], schema=schema)
            yield without_repeated_headers(without_empty_rows(table), header)
    except pa.ArrowInvalid as error:
        if not dialect.escapes and re.search(rf'\\["{re.escape(dialect.separator)}]', str(error)):
            raise InputError("a backslash seems to escape a quote or a separator. Use --backslash-escapes") from None
        raise


def _read_head(file: IO[bytes], settings: ReadSettings) -> str:
    """Decode the start of the file, and rewind it."""
    text = io.TextIOWrapper(file, settings.codec, newline="")
    head = text.read(_HEAD_CHARACTERS)
    # Left attached, the wrapper would close the file.
    text.detach()
    file.seek(0)
    start = head[:_UTF_16_CHARACTERS]
    if start.count("\0") > _MAX_SHARE_OF_NULS * len(start):
        raise UnicodeError
    if len(head) == _HEAD_CHARACTERS and not re.search("[\r\n]", head):
        raise InputError(f"its first line is longer than {_HEAD_CHARACTERS:,} characters")
    return head.replace("\0", "")


def _without_nuls(column: pa.Array) -> pa.Array:
    content = np.frombuffer(column.buffers()[2] or b"", np.uint8)
    return column if content.all() else pc.replace_substring(column, "\0", "")


def _read_with_arrow(file: IO[bytes], body: _Body, settings: ReadSettings) -> Iterator[list[pa.Array]]:
    dialect = body.dialect

    def skip_if_no_data(row: pyarrow.csv.InvalidRow) -> str:
        """Tell Arrow what to do about a row with the wrong number of cells."""
        has_content = bool(row.text.strip(dialect.separator + _BLANKS))
        is_header = row.text.replace('"', "") == dialect.separator.join(body.header.cells)
        return "error" if has_content and not is_header else "skip"

    reader = pyarrow.csv.open_csv(
        Loan(file),
        read_options=pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=_BLOCK_BYTES,
            skip_rows=body.skip_lines,
            column_names=body.schema.names,
            encoding=settings.encoding,
        ),
        parse_options=pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char='"' if dialect.quotes else False,
            escape_char="\\" if dialect.escapes else False,
            newlines_in_values=True,
            invalid_row_handler=Loan(skip_if_no_data),
        ),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=body.schema, null_values=[""], strings_can_be_null=True
        ),
    )
    for batch in reader:
        _refuse_swallowed_rows(batch, dialect.separator)
        yield batch.columns


def _read_by_line(file: IO[bytes], body: _Body, settings: ReadSettings) -> Iterator[list[pa.Array]]:
    """Arrow would take each space of a run for a separator, and cannot fill up a row that ends early."""
    text = io.TextIOWrapper(file, settings.codec, newline="")
    last_line = ""

    def lines() -> Iterator[str]:
        nonlocal last_line
        while line := text.readline(_HEAD_CHARACTERS):
            last_line = line
            yield line

    numbered = body.dialect.rows(islice(lines(), body.skip_lines, None), strict=True)
    rows = (row for row, _ in numbered if any(row) and row != list(body.header.cells))
    width = len(body.schema)
    shortest = width

    def filled_up(row: list[str]) -> list[str]:
        nonlocal shortest
        # A file that was cut short ends in no line break, and its last row ends earlier than any other.
        may_end_early = body.rows_end_early and (last_line.endswith(("\n", "\r")) or len(row) >= shortest)
        if len(row) > width or (len(row) < width and not may_end_early):
            raise EOFError(f"expected {width} cells, got {len(row)}: {body.dialect.separator.join(row)}")
        shortest = min(shortest, len(row))
        return row + [""] * (width - len(row))

    while batch := list(map(filled_up, islice(rows, max(1, _SPACED_BATCH_CELLS // width)))):
        yield [pa.array([cell or None for cell in column], pa.string()) for column in zip(*batch, strict=True)]


def _refuse_swallowed_rows(batch: pa.RecordBatch, separator: str) -> None:
    """Raise if a cell holds a line with as many separators as a row has.

    A quote that nothing closes runs on to the next, and turns the rows between into one cell.
    """
    escaped = re.escape(separator)
    cell_and_separator = rf"[^\n{escaped}]*{escaped}"
    separators_per_row = min(batch.num_columns - 1, _MAX_REPEATS)
    whole_row = rf"\n({cell_and_separator}){{{separators_per_row}}}[^\n]*\n"
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        multiline_cells = column.filter(pc.match_substring(column, "\n"))
        # Prose has commas too, but with a space after them. Those do not count.
        multiline_cells = pc.replace_substring(multiline_cells, separator + " ", " ")
        if len(multiline_cells) > 0 and pc.any(pc.match_substring_regex(multiline_cells, whole_row)).as_py():
            raise InputError(
                f"a stray quote in column {name!r} swallows whole rows. If quotes are text here, use --no-quotes"
            )
