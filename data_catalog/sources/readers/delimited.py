"""CSV and its relatives. The first rows tell the separator, the header and the decimal mark; Arrow reads the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from data_catalog.sources.readers.grid import find_header, grid_schema, head_row_count, without_empty_rows
from data_catalog.sources.readers.lending import Loan
from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError
from roca.limits import MAX_CELL_BYTES

# The head is the start of the file, from which its layout is guessed.
_HEAD_CHARACTERS = 4 * MAX_CELL_BYTES
# Arrow needs a whole row in one block, and a character takes up to four bytes.
_BLOCK_BYTES = 4 * _HEAD_CHARACTERS
# On a tie the earlier wins: commas stand inside the values of the other kinds.
_SEPARATORS = "\t;|,"
# Spaces, tabs, and the Ctrl-Z with which old programs end a file.
_BLANKS = " \t\x1a"
# Arrow's regular expressions cannot count repeats without limit.
_MAX_REPEATS = 500

# The limit is global, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), _HEAD_CHARACTERS))


@dataclass(frozen=True)
class _FirstRows:
    cells: list[list[str]]
    # The line on which each row ends, counted from 1. A quoted cell may span lines.
    last_lines: list[int]


def read_delimited(file: IO[bytes], settings: ReadSettings) -> Iterator[pa.Table]:
    """Read every cell as text. The first table is empty, so that even a file without rows gives its columns."""
    head = _read_head(file, settings)
    separator = settings.separator or _guess_separator(head, settings)
    first_rows = _parse_head(head, separator, settings)
    header_index = find_header(first_rows.cells, settings.header_row)
    header = first_rows.cells[header_index]
    below_header = first_rows.cells[header_index + 1 :]
    complete_rows = [row for row in below_header if len(row) == len(header)]
    schema = grid_schema(header, complete_rows, separator, settings)
    if not below_header:
        yield schema.empty_table()
        return

    reader = _open_body(file, schema, separator, settings, skip_lines=first_rows.last_lines[header_index])
    yield schema.empty_table()
    for batch in reader:
        _refuse_swallowed_rows(batch, separator)
        yield without_empty_rows(pa.Table.from_arrays(batch.columns, schema=schema))


def _read_head(file: IO[bytes], settings: ReadSettings) -> str:
    """Decode the start of the file, and rewind it."""
    text = io.TextIOWrapper(file, settings.codec, newline="")
    head = text.read(_HEAD_CHARACTERS)
    # Left attached, the wrapper would close the file.
    text.detach()
    file.seek(0)
    if "\0" in head:
        # UTF-16 can decode as UTF-8 without an error, but then it is full of NULs.
        raise UnicodeError
    if len(head) == _HEAD_CHARACTERS and not re.search("[\r\n]", head):
        raise InputError(f"its first line is longer than {_HEAD_CHARACTERS:,} characters")
    return head


def _parse_head(head: str, separator: str, settings: ReadSettings) -> _FirstRows:
    reader = csv.reader(
        io.StringIO(head, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if settings.quotes else csv.QUOTE_NONE,
    )
    cells = []
    last_lines = []
    for row in islice(reader, head_row_count(settings)):
        cells.append(row)
        last_lines.append(reader.line_num)
    return _FirstRows(cells=cells, last_lines=last_lines)


def _guess_separator(head: str, settings: ReadSettings) -> str:
    """Choose the separator that splits the most rows into the same number of cells."""

    def rows_of_equal_width(separator: str) -> int:
        rows = _parse_head(head, separator, settings).cells
        rows_by_width = Counter(len(row) for row in rows if len(row) > 1)
        return max(rows_by_width.values(), default=0)

    return max(_SEPARATORS, key=rows_of_equal_width)


def _open_body(
    file: IO[bytes], schema: pa.Schema, separator: str, settings: ReadSettings, skip_lines: int
) -> pyarrow.csv.CSVStreamingReader:
    """Open Arrow's reader on the rows below the header."""

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        """Tell Arrow what to do about a row with the wrong number of cells."""
        has_content = bool(row.text.strip(separator + _BLANKS))
        return "error" if has_content else "skip"

    return pyarrow.csv.open_csv(
        Loan(file),
        read_options=pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=_BLOCK_BYTES,
            skip_rows=skip_lines,
            column_names=schema.names,
            encoding=settings.encoding,
        ),
        parse_options=pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if settings.quotes else False,
            newlines_in_values=True,
            invalid_row_handler=Loan(skip_if_blank),
        ),
        convert_options=pyarrow.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
    )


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
