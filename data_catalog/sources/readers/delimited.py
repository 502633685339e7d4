"""CSV and its relatives. The first rows tell the separator, the header and the decimal mark; Arrow reads the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from data_catalog.sources.readers.grid import HEAD_ROWS, find_header, grid_schema, without_empty_rows
from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError
from roca.limits import MAX_CELL_BYTES

_HEAD_BYTES = 4 * MAX_CELL_BYTES
# On a tie the earlier wins: commas stand inside the values of the other kinds.
_SEPARATORS = "\t;|,"
csv.field_size_limit(max(csv.field_size_limit(), _HEAD_BYTES))


def read_delimited(file: IO[bytes], settings: ReadSettings) -> Iterator[pa.Table]:
    text = io.TextIOWrapper(file, settings.codec, newline="")
    head = text.read(_HEAD_BYTES)
    text.detach().seek(0)
    if "\0" in head:
        raise UnicodeError
    if len(head) == _HEAD_BYTES and not re.search("[\r\n]", head):
        raise InputError(f"its first line is longer than {_HEAD_BYTES:,} characters")
    separator = settings.separator or max(_SEPARATORS, key=lambda candidate: _regularity(head, candidate, settings))
    rows, line_ends = _parse(head, separator, settings)
    at = find_header(rows, settings.header_row)
    schema = grid_schema(rows[at], [row for row in rows[at + 1 :] if len(row) == len(rows[at])], separator, settings)
    if at == len(rows) - 1:
        yield schema.empty_table()
        return

    reader = pyarrow.csv.open_csv(
        file,
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=4 * _HEAD_BYTES,
            skip_rows=line_ends[at],
            column_names=schema.names,
            encoding=settings.encoding,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if settings.quotes else False,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(separator + " \t\x1a") else "skip",
        ),
        pyarrow.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
    )
    yield schema.empty_table()
    for batch in reader:
        _refuse_swallowed_rows(batch, separator)
        yield without_empty_rows(pa.Table.from_arrays(batch.columns, schema=schema))


def _refuse_swallowed_rows(batch: pa.RecordBatch, separator: str) -> None:
    """A quote that nothing closes runs on to the next, and turns the rows between into one cell."""
    gap = re.escape(separator)
    # Prose has commas too, but with a space after them.
    row = rf"\n([^\n{gap}]*{gap}){{{min(batch.num_columns - 1, 500)}}}[^\n]*\n"
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        lines = pc.replace_substring(column.filter(pc.match_substring(column, "\n")), separator + " ", " ")
        if len(lines) and pc.any(pc.match_substring_regex(lines, row)).as_py():
            raise InputError(
                f"a stray quote in column {name!r} swallows whole rows. If quotes are text here, use --no-quotes"
            )


def _parse(head: str, separator: str, settings: ReadSettings) -> tuple[list[list[str]], list[int]]:
    reader = csv.reader(
        io.StringIO(head, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if settings.quotes else csv.QUOTE_NONE,
    )
    parsed = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS + (settings.header_row or 0))]
    return [row for row, _ in parsed], [line for _, line in parsed]


def _regularity(head: str, separator: str, settings: ReadSettings) -> int:
    """How many of the first rows the separator splits into the same number of cells."""
    widths = Counter(len(row) for row in _parse(head, separator, settings)[0] if len(row) > 1)
    return max(widths.values(), default=0)
