"""Draw a sample of rows across all parts, and join it though their columns differ in order, type or presence."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.media.measuring import PROPERTIES
from roca.runtime.executor import Map
from roca.settings import ColumnSettings
from roca.table.parts import Part, without_dictionaries
from roca.table.profile import Profile
from roca.table.target import Target
from roca.table.values import as_text, column_kind, kind_of, parse_numbers, plain_array
from roca.table.vectors import as_lists

T = TypeVar("T")

# These are never features as they are, and can be large.
_UNSAMPLED_KINDS = {"image", "other"}


def sample_positions(rows: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """The sorted positions of a uniform sample without replacement, or of all rows if there are no more than `size`."""
    if rows <= size:
        return np.arange(rows)
    return np.sort(rng.choice(rows, size, replace=False))


def enlarged(positions: np.ndarray, rows: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Add to a uniform sample's sorted positions until there are `size`, so that it stays uniform."""
    if size <= len(positions):
        return positions
    among_the_rest = sample_positions(rows - len(positions), size - len(positions), rng)
    rest_before_each = positions - np.arange(len(positions))
    added = among_the_rest + np.searchsorted(rest_before_each, among_the_rest, side="right")
    return np.union1d(positions, added)


def split_positions(
    parts: Sequence[T], offsets: Sequence[int] | np.ndarray, positions: np.ndarray
) -> list[tuple[T, np.ndarray]]:
    """Each part that holds some of the sorted positions, with those positions counted from its own start.

    `offsets` says where each part starts. Any entry after the last part's is not used.
    """
    starts = offsets[: len(parts)]
    positions_by_part = np.split(positions, np.searchsorted(positions, starts[1:]))
    return [
        (part, held - start) for part, held, start in zip(parts, positions_by_part, starts, strict=False) if len(held)
    ]


def take_rows(
    parts: Sequence[Part], offsets: np.ndarray, target: Target, positions: np.ndarray, run: Map
) -> list[pa.Table]:
    """The rows at these sorted positions among the rows that count."""
    taken = []
    for tables in run(_take_from_part, split_positions(parts, offsets, positions), target):
        taken += tables
    return taken


def _take_from_part(wanted: tuple[Part, np.ndarray], target: Target) -> list[pa.Table]:
    """The rows at some sorted positions in one part, which is read no further than the last of them."""
    part, positions = wanted
    taken = []
    start = 0
    for table, _ in target.tables(part):
        end = start + table.num_rows
        rows = positions[(positions >= start) & (positions < end)] - start
        if len(rows):
            names = [
                field.name
                for field in table.schema
                if kind_of(field) not in _UNSAMPLED_KINDS or field.name == PROPERTIES
            ]
            taken.append(without_dictionaries(table.select(names).take(rows)))
        if end > positions[-1]:
            break
        start = end
    return taken


def unify(
    tables: list[pa.Table], profile: Profile, label: str | None, settings: ColumnSettings, is_number: bool
) -> pa.Table:
    """Join the tables into one whose columns are all floats, text or lists of float64. `is_number` is of the label."""
    if all(table.schema.equals(tables[0].schema, check_metadata=True) for table in tables):
        # Each column is then converted in one go.
        tables = [pa.concat_tables(tables)]
    columns = {}
    for name, column in profile.columns.items():
        role = "categorical" if name == label else settings.roles.get(name)
        if role in ("ignored", "id", "item") or column.kinds.keys() & _UNSAMPLED_KINDS:
            continue
        if name == label and is_number:
            # The marks for a missing feature are sound labels.
            pieces = [pa.array(parse_numbers(table, name).numbers, from_pandas=True) for table in tables]
        elif "vector" in column.kinds or role == "vector" or (role is None and column.spells_vectors):
            pieces = [as_lists(table, name) for table in tables]
        elif role in ("numeric", "probability") or (role is None and column.is_numeric(profile.rows)):
            # Widening float32 would add nothing, and would double the memory that a wide sample takes.
            is_narrow = all(
                column_kind(table, name) == "number" and table[name].type == pa.float32() for table in tables
            )
            pieces = [_numbers(table, name, settings, np.float32 if is_narrow else np.float64) for table in tables]
        else:
            pieces = [as_text(table, name) for table in tables]
        columns[name] = pa.concat_arrays(pieces)
    return pa.table(columns)


def without_missing_labels(table: pa.Table, label: str, missing_labels: Sequence[str]) -> pa.Table:
    """Put null for the values that mean "no label"."""
    is_missing = pc.is_in(as_text(table, label), pa.array(missing_labels, pa.string()))
    labels = pc.if_else(is_missing, None, plain_array(table, label))
    return table.set_column(table.column_names.index(label), table.field(label).with_type(labels.type), labels)


def _numbers(table: pa.Table, name: str, settings: ColumnSettings, kind: type) -> pa.Array:
    """The column as floats, with null for what is missing."""
    return pa.array(parse_numbers(table, name, settings.missing_values).numbers.astype(kind), from_pandas=True)


def values_per_row(sample: pa.Table, name: str) -> int:
    """The length of a column's vectors, or 1 for any other column."""
    present = sample.column(name).drop_null()
    if pa.types.is_list(present.type) and len(present) > 0:
        return len(present[0])
    return 1
