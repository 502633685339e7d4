"""How a delimited file separates, quotes and escapes its cells."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from data_catalog.sources.readers.grid import head_row_count
from data_catalog.sources.readers.options import ReadSettings

SPACE = " "
_NUMPY_HEADER = "# "
# On a tie the earlier wins: commas stand inside the values of the other kinds. Hive separates with \x01.
_SEPARATORS = "\t;|,\x01"
# Spaces stand inside all kinds of values, so they must split nearly every row alike, and nothing else may.
_NEARLY_ALL = 0.9
_FEW = 0.5


@dataclass(frozen=True)
class FirstRows:
    cells: list[list[str]]
    # The line on which each row ends, counted from 1. A quoted cell may span lines.
    last_lines: list[int]

    @property
    def even_share(self) -> float:
        """The share of the rows that have the commonest width, if that is over one cell."""
        return self.even_rows / max(sum(1 for row in self.cells if row), 1)

    @property
    def even_rows(self) -> int:
        rows_by_width = Counter(len(row) for row in self.cells if len(row) > 1)
        return max(rows_by_width.values(), default=0)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: bool
    escapes: bool

    def rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[tuple[list[str], int]]:
        """Yield each row with the number of its last line. A run of spaces separates as one does."""
        is_spaced = self.separator == SPACE
        reader = csv.reader(
            (line.removeprefix(_NUMPY_HEADER).strip(" \r\n") + "\n" for line in lines) if is_spaced else lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            escapechar="\\" if self.escapes else None,
            skipinitialspace=is_spaced,
            strict=strict,
        )
        return ((row, reader.line_num) for row in reader)

    def first_rows(self, head: str, settings: ReadSettings, strict: bool = False) -> FirstRows:
        rows = list(islice(self.rows(io.StringIO(head, newline=""), strict), head_row_count(settings)))
        return FirstRows(cells=[row for row, _ in rows], last_lines=[line for _, line in rows])


def find_dialect(head: str, settings: ReadSettings) -> Dialect:
    """Choose what splits the most rows into the same number of cells, where the user has not said."""
    escapes = bool(settings.backslash_escapes)
    dialects = [Dialect(separator, settings.quotes, escapes) for separator in settings.separator or _SEPARATORS]
    dialect = max(dialects, key=lambda each: each.first_rows(head, settings).even_rows)
    if not settings.separator and dialect.first_rows(head, settings).even_share < _FEW:
        spaced = replace(dialect, separator=SPACE)
        if spaced.first_rows(head, settings).even_share >= _NEARLY_ALL:
            dialect = spaced
    if settings.backslash_escapes is None and "\\" in head:
        escaping = replace(dialect, escapes=True)
        if _soundness(escaping, head, settings) > _soundness(dialect, head, settings):
            return escaping
    return dialect


def _soundness(dialect: Dialect, head: str, settings: ReadSettings) -> tuple[int, bool]:
    """The rows of equal width, and whether each closing quote also ends its cell."""
    even_rows = dialect.first_rows(head, settings).even_rows
    try:
        dialect.first_rows(head, settings, strict=True)
    except csv.Error:
        return even_rows, False
    return even_rows, True
