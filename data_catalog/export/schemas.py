"""One Parquet schema for all shards. No value is lost to it: text becomes a number only where every cell is one."""

from collections.abc import Collection, Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from roca.errors import InputError
from roca.table.parts import columns_like, name_in
from roca.table.values import kind_of, parse_numbers, plain_array, units_of

# Such a number is a code, whose zeros count.
_LEADING_ZERO = r"^\s*[+-]?0\d"
_INFINITE = "[Ii][Nn][Ff]"
_TOO_MANY_DIGITS = r"^\s*[+-]?\d{16,}\s*$"


def schema_of(table: pa.Table, numeric: Collection[str], missing: Sequence[str]) -> pa.Schema:
    fields = []
    for field in table.schema:
        saved = field.type
        if kind_of(field) == "untyped":
            is_numeric = field.name in numeric or bool(columns_like(field.name, list(numeric)))
            saved = _narrowest(table, field.name, is_numeric, missing)
        fields.append(pa.field(field.name, saved))
    return pa.schema(fields)


def _narrowest(table: pa.Table, name: str, is_numeric: bool, missing: Sequence[str]) -> pa.DataType:
    text = plain_array(table, name)
    if text.null_count == len(text):
        return pa.null()
    if _are_whole(text):
        return pa.int64()
    if not is_numeric or units_of(text):
        return pa.string()
    would_lose = pc.any(pc.match_substring_regex(text, f"{_LEADING_ZERO}|{_TOO_MANY_DIGITS}|{_INFINITE}")).as_py()
    return pa.string() if would_lose or len(parse_numbers(table, name, missing).non_numbers) else pa.float64()


def _are_whole(text: pa.Array) -> bool:
    try:
        return bool(text.cast(pa.int64()).cast(pa.string()).equals(text))
    except pa.ArrowInvalid:
        return False


def united(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """A column keeps the spelling that came first."""
    types: dict[str, pa.DataType] = {}
    for schema in schemas:
        for field in schema:
            name = field.name
            if name not in types:
                alike = (other for other in columns_like(name, list(types)) if other not in schema.names)
                name = next(alike, name)
            types[name] = _wider(types.get(name, field.type), field.type)
    return pa.schema(types)


def _wider(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if first == second:
        return first
    plain = [each.value_type if pa.types.is_dictionary(each) else each for each in (first, second)]
    try:
        return pa.unify_schemas([pa.schema({"": each}) for each in plain], promote_options="permissive")[0].type
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        return pa.string()


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    return pa.Table.from_arrays([_column(table, field, schema) for field in schema], schema=schema)


def _column(table: pa.Table, field: pa.Field, schema: pa.Schema) -> pa.Array | pa.ChunkedArray:
    name = name_in(table, field.name)
    is_anothers = name != field.name and name in schema.names
    if is_anothers or name not in table.column_names or table[name].null_count == table.num_rows:
        return pa.nulls(table.num_rows, field.type)
    if kind_of(table.field(name)) == "untyped" and pa.types.is_floating(field.type):
        return pa.array(parse_numbers(table, name).numbers, from_pandas=True).cast(field.type)
    try:
        return table[name].cast(field.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
        raise InputError(
            f"Column {name!r} is {table[name].type} in one shard, which no type unites with the others' without loss."
        ) from None
