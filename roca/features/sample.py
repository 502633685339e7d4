"""Join sampled rows from shards whose columns differ in order, type or presence."""

import pyarrow as pa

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
