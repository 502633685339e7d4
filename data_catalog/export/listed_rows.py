"""Fetch some of the returned rows as text, for a person to read."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from data_catalog.sources.parts import ImageFolderPart
from data_catalog.store.examples import stored_rows_at
from roca.returns.listing import OWN_COLUMNS
from roca.returns.reasons import Reasons
from roca.runtime.executor import Map
from roca.table.parts import Part, name_in
from roca.table.places import ROW_BITS
from roca.table.sample import split_positions
from roca.table.summary import DataSummary
from roca.table.values import as_text, column_kind

_STORED_COLUMNS = 30
_VENDORS_COLUMNS = 200
_LONGEST_TEXT = 2000


def stored_columns(summary: DataSummary, reasons: Reasons) -> list[str]:
    """A column that the audit left out stays out of the store."""
    names = [name for name, role in summary.columns.items() if role == "label" or name in summary.features]
    return _faulty_first(names, summary, reasons)[:_STORED_COLUMNS]


def vendors_columns(summary: DataSummary, reasons: Reasons, private: Collection[str]) -> list[str]:
    names = [name for name, role in summary.columns.items() if role not in ("id", "labeller") and name not in private]
    return _faulty_first(names, summary, reasons)[:_VENDORS_COLUMNS]


def _faulty_first(names: Sequence[str], summary: DataSummary, reasons: Reasons) -> list[str]:
    faulty = {reason.column for reason in reasons.reasons}
    shown = [name for name in names if summary.columns[name] != "vector"]
    return sorted(shown, key=lambda name: (name != summary.label, name not in faulty))


def list_rows(
    parts: Sequence[Part],
    reasons: Reasons,
    places: np.ndarray,
    summary: DataSummary,
    columns: Sequence[str] | None,
    run: Map,
) -> pa.Table:
    """A line for each of these rising places. With no `columns`, the source is not read, and no line holds a value."""
    located = reasons.atlas.columns(places)
    numbers, rows = np.divmod(places, 1 << ROW_BITS)
    if isinstance(parts[0], ImageFolderPart):
        paths = [parts[number].paths[row] for number, row in zip(numbers, rows, strict=True)]
        located = {"file": pa.array(paths, pa.string()), "row": pa.nulls(len(paths), pa.int64())}
    own = {**located, "reason": pa.array(reasons.texts(places), pa.string())}
    if columns is None:
        return pa.table(own)
    ids = summary.columns_with("id")
    labellers = summary.columns_with("labeller")
    wanted = split_positions(parts, np.arange(len(parts)) << ROW_BITS, places)
    cells = pa.concat_tables(
        table for tables in run(_cells_at, wanted, [*ids, *labellers, *columns]) for table in tables
    )
    if ids:
        own["id"] = pc.binary_join_element_wise(*(cells[name] for name in ids), "/", null_handling="replace")
    if labellers:
        own["labeller"] = cells[labellers[0]]
    values = {f"{name} (data)" if name in OWN_COLUMNS else name: cells[name] for name in columns}
    return pa.table({name: own[name] for name in OWN_COLUMNS if name in own} | values)


def _cells_at(wanted: tuple[Part, np.ndarray], names: Sequence[str]) -> list[pa.Table]:
    return [pa.table({name: _texts(table, name) for name in names}) for _, table in stored_rows_at(*wanted)]


def _texts(table: pa.Table, wanted: str) -> pa.Array:
    """An image shows as its path, and a list or bytes as nothing."""
    name = name_in(table, wanted)
    kind = column_kind(table, name)
    if kind == "image" and pa.types.is_struct(table[name].type) and "path" in table[name].type.names:
        return pc.struct_field(table[name], "path").cast(pa.string()).combine_chunks()
    if kind in ("vector", "image", "other"):
        return pa.nulls(table.num_rows, pa.string())
    return pc.utf8_slice_codeunits(as_text(table, name), 0, _LONGEST_TEXT)
