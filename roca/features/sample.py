"""Join sampled rows from shards whose columns differ in order, type or presence."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from roca.executor import Map
from roca.features.labels import Labelling
from roca.features.parts import Part, without_dictionaries
from roca.features.profile import Profile
from roca.features.values import as_text, kind_of, parse_numbers
from roca.settings import ColumnSettings

_VECTORS = pa.list_(pa.float64())


def unify(tables: list[pa.Table], profile: Profile, label: str | None, settings: ColumnSettings) -> pa.Table:
    """One table whose columns are all float64, text or lists of float64."""
    if all(table.schema.equals(tables[0].schema, check_metadata=True) for table in tables):
        tables = [pa.concat_tables(tables)]
    columns = {}
    for name, column in profile.columns.items():
        role = "categorical" if name == label else settings.roles.get(name)
        if role == "ignored" or column.kinds.keys() & {"image", "other"}:
            continue
        if "vector" in column.kinds:
            pieces = [_vectors(table, name) for table in tables]
        elif role == "numeric" or (role is None and column.all_numbers):
            pieces = [pa.array(parse_numbers(t, name, settings.missing_values)[0], from_pandas=True) for t in tables]
        else:
            pieces = [as_text(table, name) for table in tables]
        columns[name] = pa.concat_arrays(pieces)
    return pa.table(columns)


def _vectors(table: pa.Table, name: str) -> pa.Array:
    if name in table.column_names and kind_of(table.field(name)) == "vector":
        return table.column(name).combine_chunks().cast(_VECTORS, safe=False)
    return pa.nulls(table.num_rows, _VECTORS)


T = TypeVar("T")


def sample_positions(rows: int, size: int, rng: np.random.Generator) -> np.ndarray:
    return np.arange(rows) if rows <= size else np.sort(rng.choice(rows, size, replace=False))


def take_rows(
    parts: Sequence[Part], offsets: np.ndarray, labelling: Labelling, positions: np.ndarray, run: Map
) -> list[pa.Table]:
    """The rows at these sorted positions among the rows that count."""
    return [
        table
        for tables in run(_take_from_part, split_positions(parts, offsets, positions), labelling)
        for table in tables
    ]


def split_positions(
    parts: Sequence[T], offsets: Sequence[int] | np.ndarray, positions: np.ndarray
) -> list[tuple[T, np.ndarray]]:
    """Each part that holds some of the sorted positions, with those positions counted from its own start."""
    shares = np.split(positions, np.searchsorted(positions, offsets[1 : len(parts)]))
    return [(part, share - start) for part, share, start in zip(parts, shares, offsets, strict=False) if len(share)]


def _take_from_part(wanted: tuple[Part, np.ndarray], labelling: Labelling) -> list[pa.Table]:
    part, positions = wanted
    taken, start = [], 0
    for table, _ in labelling.tables(part):
        here = positions[(positions >= start) & (positions < start + table.num_rows)] - start
        if len(here):
            readable = [field.name for field in table.schema if kind_of(field) not in ("image", "other")]
            taken.append(without_dictionaries(table.select(readable).take(here)))
        start += table.num_rows
        if start > positions[-1]:
            break
    return taken
