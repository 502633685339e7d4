"""Turn the many ways in which programs save a value into the few that the audit reads."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.limits import MAX_VECTOR_LENGTH
from roca.table.joined_shards import without_shards
from roca.table.values import is_bytes, kind_of

# Polars writes text in view types, but few of Arrow's own functions take them.
_PLAIN_TYPE_OF_VIEW = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_SPARK_VECTOR_FIELDS = {"type", "size", "indices", "values"}
# A record with more fields is a mapping whose keys are data.
MAX_NESTED_FIELDS = 1000
_CONTROL_CHARACTER = r"[\x00-\x08\x0b\x0c\x0e-\x1f]"
_MAX_DENSE_VALUES = 8_000_000

_Column = tuple[pa.Field, pa.ChunkedArray]


def plain_table(table: pa.Table) -> pa.Table:
    """Give nested fields as dotted columns, tensors and Spark's vectors as lists, and text in bytes as text."""
    table = without_shards(table)
    if all(_is_plain(saved) for saved in set(table.schema.types)):
        return table
    columns: list[_Column] = []
    taken = set(table.column_names)
    for field, column in zip(table.schema, table.columns, strict=True):
        plain = list(_plain_columns(field, column))
        names = [own.name for own, _ in plain if own.name != field.name]
        is_clash = not taken.isdisjoint(names) or len(set(names)) < len(names)
        if is_clash or len(plain) > MAX_NESTED_FIELDS:
            columns.append((field, column))
        else:
            columns += plain
            taken.update(names)
    schema = pa.schema([field for field, _ in columns], table.schema.metadata)
    return pa.Table.from_arrays([column for _, column in columns], schema=schema)


def plain_tables(table: pa.Table) -> Iterator[pa.Table]:
    """As `plain_table`, in as many slices as keep sparse vectors small once they are dense."""
    sparse = [column for column in table.columns if _is_spark_vector(column.type)]
    width = sum(min(_longest_sparse(column), MAX_VECTOR_LENGTH) for column in sparse)
    if width * table.num_rows <= _MAX_DENSE_VALUES:
        yield plain_table(table)
        return
    rows = max(1, _MAX_DENSE_VALUES // width)
    for start in range(0, table.num_rows, rows):
        yield plain_table(table.slice(start, rows))


def _is_plain(saved: pa.DataType) -> bool:
    if pa.types.is_dictionary(saved):
        saved = saved.value_type
    is_nested = pa.types.is_struct(saved) or isinstance(saved, pa.FixedShapeTensorType)
    return not (is_nested or is_bytes(saved) or saved in _PLAIN_TYPE_OF_VIEW)


def _plain_columns(field: pa.Field, column: pa.ChunkedArray) -> Iterator[_Column]:
    saved = field.type
    if _is_spark_vector(saved):
        column = _dense(column)
    elif pa.types.is_struct(saved) and saved.num_fields and kind_of(field) != "image":
        for child, values in zip(saved, column.flatten(), strict=True):
            yield from _plain_columns(pa.field(f"{field.name}.{child.name}", child.type), values)
        return
    elif isinstance(saved, pa.FixedShapeTensorType):
        if saved.storage_type.list_size <= MAX_VECTOR_LENGTH:
            column = pa.chunked_array([chunk.storage for chunk in column.chunks], saved.storage_type)
    else:
        column = _as_text_if_it_is(_without_view(column))
    yield field.with_type(column.type), column


def _without_view(column: pa.ChunkedArray) -> pa.ChunkedArray:
    saved = column.type
    if pa.types.is_dictionary(saved) and saved.value_type in _PLAIN_TYPE_OF_VIEW:
        return column.cast(pa.dictionary(saved.index_type, _PLAIN_TYPE_OF_VIEW[saved.value_type]))
    return column.cast(_PLAIN_TYPE_OF_VIEW[saved]) if saved in _PLAIN_TYPE_OF_VIEW else column


def _as_text_if_it_is(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Impala and old writers of Parquet do not mark their text as such."""
    is_dictionary = pa.types.is_dictionary(column.type)
    if not is_bytes(column.type.value_type if is_dictionary else column.type):
        return column
    try:
        text = column.cast(pa.large_string())
    except pa.ArrowInvalid:
        return column
    has_content = pc.max(pc.binary_length(text)).as_py()
    has_control_characters = pc.any(pc.match_substring_regex(text, _CONTROL_CHARACTER)).as_py()
    return text if has_content and not has_control_characters else column


def _is_spark_vector(saved: pa.DataType) -> bool:
    """In JSON, a dense one has only its type and its values."""
    if not pa.types.is_struct(saved) or not {"type", "values"} <= set(saved.names) <= _SPARK_VECTOR_FIELDS:
        return False
    if len(set(saved.names)) < saved.num_fields:
        return False
    numbered = [saved[name].type for name in ("type", "size") if name in saved.names]
    are_whole = all(pa.types.is_integer(own) or pa.types.is_null(own) for own in numbered)
    return are_whole and kind_of(saved["values"]) == "vector"


def _longest_sparse(vectors: pa.ChunkedArray) -> int:
    if "size" not in vectors.type.names or pa.types.is_null(vectors.type["size"].type):
        return 0
    return max(pc.max(pc.struct_field(vectors, "size")).as_py() or 0, 0)


def _dense(vectors: pa.ChunkedArray) -> pa.ChunkedArray:
    """Spark ML's vectors as lists. They stay as they are if they are too long, or not sound."""
    if _longest_sparse(vectors) > MAX_VECTOR_LENGTH:
        return vectors
    try:
        lists = [None if vector is None else _dense_vector(**vector) for vector in vectors.to_pylist()]
    except (IndexError, TypeError, ValueError):
        return vectors
    return pa.chunked_array([pa.array(lists, pa.list_(pa.float64()))])


def _dense_vector(
    type: int, values: list[float] | None, size: int | None = None, indices: list[int] | None = None
) -> np.ndarray:
    """The arguments are the fields of Spark's vector. Only a sparse one has a size."""
    if size is None:
        return np.array(values or [], float)
    dense = np.zeros(size)
    dense[np.array(indices or [], int)] = np.array(values or [], float)
    return dense
