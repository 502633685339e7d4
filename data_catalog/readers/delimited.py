"""CSV and its relatives. The first rows tell the separator, the header and the decimal mark; Arrow reads the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.csv

from data_catalog.readers.grid import HEAD_ROWS, column_names, find_header, without_empty_rows
from data_catalog.readers.options import ReadSettings
from roca.errors import InputError
from roca.features.values import untyped_field
from roca.limits import MAX_CELL_BYTES

_HEAD_BYTES = 4 * MAX_CELL_BYTES
# On a tie the earlier wins: commas stand inside the values of the other kinds.
_SEPARATORS = "\t;|,"
# 1,234 and 1.234 fit either mark, so they are evidence for neither.
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_MARKED = {
    ",": re.compile(r"[+-]?(\d+|\d{1,3}([. \u00a0\u202f]\d{3})+),\d+([eE][+-]?\d+)?"),
    ".": re.compile(r"[+-]?(\d*|\d{1,3}([, ']\d{3})+)\.\d+([eE][+-]?\d+)?"),
}
csv.field_size_limit(max(csv.field_size_limit(), _HEAD_BYTES))


def read_delimited(file: IO[bytes], settings: ReadSettings) -> Iterator[pa.Table]:
    text = io.TextIOWrapper(file, settings.codec, newline="")
    head = text.read(_HEAD_BYTES)
    text.detach().seek(0)
    if "\0" in head:
        raise UnicodeError
    if len(head) == _HEAD_BYTES and not re.search("[\r\n]", head):
        raise InputError(f"its first line is longer than {_HEAD_BYTES:,} characters")
    separator = settings.separator or max(_SEPARATORS, key=lambda candidate: _regularity(head, candidate))
    rows, line_ends = _parse(head, separator, HEAD_ROWS + (settings.header_row or 0))
    at = find_header(rows, settings.header_row)
    names = column_names(rows[at])
    body = [row for row in rows[at + 1 :] if len(row) == len(names)]
    marks = [settings.decimal] * len(names) if settings.decimal else _decimal_marks(names, body, separator)
    schema = pa.schema([untyped_field(name, mark) for name, mark in zip(names, marks, strict=True)])
    if at == len(rows) - 1:
        yield schema.empty_table()
        return

    reader = pyarrow.csv.open_csv(
        file,
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=4 * _HEAD_BYTES,
            skip_rows=line_ends[at],
            column_names=names,
            encoding=settings.encoding,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(separator + " \t\x1a") else "skip",
        ),
        pyarrow.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
    )
    yield schema.empty_table()
    for batch in reader:
        yield without_empty_rows(pa.Table.from_arrays(batch.columns, schema=schema))


def _parse(head: str, separator: str, most: int) -> tuple[list[list[str]], list[int]]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator)
    parsed = [(row, reader.line_num) for row in islice(reader, most)]
    return [row for row, _ in parsed], [line for _, line in parsed]


def _regularity(head: str, separator: str) -> int:
    """How many of the first rows the separator splits into the same number of cells."""
    widths = Counter(len(row) for row in _parse(head, separator, HEAD_ROWS)[0] if len(row) > 1)
    return max(widths.values(), default=0)


def _decimal_marks(names: Sequence[str], rows: Sequence[Sequence[str]], separator: str) -> list[str]:
    columns = [[row[i].strip() for row in rows] for i in range(len(names))]
    evidence = [
        {mark for mark, form in _MARKED.items() if any(form.fullmatch(c) and not _EITHER.fullmatch(c) for c in cells)}
        for cells in columns
    ]
    in_file = set().union(*evidence)
    marks = []
    for name, cells, own in zip(names, columns, evidence, strict=True):
        known = own or in_file
        if len(known) != 1 and separator != ",":
            # Beside whole numbers, the two readings order the values differently. Alone, they differ only in scale.
            unclear = next((c for c in cells if _EITHER.fullmatch(c) and ("," in c or separator == ";")), None)
            if unclear and any(cell.lstrip("+-").isdigit() for cell in cells):
                raise InputError(
                    f"{unclear!r} in column {name!r} could hold a decimal mark or a thousands separator. "
                    "Say which is the decimal mark with --decimal"
                )
        marks.append("," if known == {","} else ".")
    return marks
