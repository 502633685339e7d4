"""A bounded list of rows, for a person to look at."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.table.scan import Rows
from roca.table.values import as_categories, as_text, codes_of

MAX_LISTED_ROWS = 10_000
_ID_SEPARATOR = "/"


class RowList:
    """Keeps the rows that come first by some columns, however many are added."""

    def __init__(self, order: Sequence[tuple[str, str]]) -> None:
        self._order = list(order)
        self._tables: list[pa.Table] = []
        self._held = 0

    def add(self, table: pa.Table) -> None:
        self._tables.append(table)
        self._held += table.num_rows
        if self._held > 2 * MAX_LISTED_ROWS:
            self.table()

    def merge(self, other: "RowList") -> None:
        for table in other._tables:
            self.add(table)

    def table(self) -> pa.Table:
        """Something must have been added, if only a table without rows."""
        joined = pa.concat_tables(self._tables)
        first = joined.take(pc.sort_indices(joined, self._order)[:MAX_LISTED_ROWS])
        self._tables = [first]
        self._held = first.num_rows
        return first


def ids_of(rows: Rows, chosen: np.ndarray) -> pa.Array:
    """The ids of the chosen rows as text, or nulls where there are no id columns."""
    names = rows.summary.columns_with("id")
    if not names:
        return pa.nulls(len(chosen), pa.string())
    pieces = [as_text(rows.table, name).take(chosen) for name in names]
    if len(pieces) == 1:
        return pieces[0]
    return pc.binary_join_element_wise(*pieces, _ID_SEPARATOR, null_handling="replace")


def class_names(classes: Sequence[str], codes: np.ndarray | pa.ChunkedArray) -> pa.Array:
    return pa.array(classes, pa.string()).take(codes)


def label_texts(classes: Sequence[str], labels: np.ndarray) -> pa.Array:
    """`labels` are class codes, or numbers as floats."""
    return pa.array(labels).cast(pa.string()) if labels.dtype.kind == "f" else class_names(classes, labels)


def label_of_each(rows: Rows) -> pa.Array:
    """With null for a row without a label. A class that was too small to be tested counts here.

    A label that is a number gives its own text.
    """
    assert rows.summary.label, "the rows have a label column"
    if rows.summary.label_cut:
        return as_text(rows.table, rows.summary.label)
    classes = list(rows.summary.all_classes)
    codes = codes_of(as_text(rows.table, rows.summary.label), classes)
    return pa.array(classes, pa.string()).take(pa.array(codes, mask=codes < 0))


def labeller_of_each(rows: Rows) -> pa.Array:
    for name in rows.summary.columns_with("labeller"):
        return as_categories(rows.table, name)
    return pa.nulls(rows.table.num_rows, pa.string())
