"""Write a table as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re

import pyarrow as pa

from roca.text import printable

# A spreadsheet runs a cell that starts so, even in quotes. Some take the full-width signs too.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def csv_bytes(table: pa.Table) -> bytes:
    """Text is always quoted, so that it stays one cell where a spreadsheet splits at semicolons too."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_as_text, table.column_names))
    for row in table.to_pylist():
        writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in row.values()])
    # Without the byte-order mark, Excel reads UTF-8 as a local code page.
    return text.getvalue().encode("utf-8-sig")


def _as_text(cell: str) -> str:
    """A leading apostrophe marks a cell as text. A class such as -1 needs none."""
    cell = printable(cell, keep="\t\r\n")
    if _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
