"""Rows that each name their own columns, as tables of bounded size."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
import pyarrow as pa

from roca.table.from_python import from_frame
from roca.table.parts import check_column_names

# Where rows share few of their keys, a table has far more cells than the file has values.
_MAX_CELLS = 16_000_000


def records_to_tables(records: Sequence[Mapping[str, object]]) -> Iterator[pa.Table]:
    names = list(dict.fromkeys(name for record in records for name in record))
    check_column_names(names, "it")
    rows = _MAX_CELLS // max(len(names), 1)
    for start in range(0, max(len(records), 1), rows):
        yield from_frame(pd.DataFrame(records[start : start + rows], dtype=object))
