"""Read one Arrow column as numbers, text or vectors, whatever type it was saved with."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Kind = Literal["empty", "number", "text", "untyped", "boolean", "time", "vector", "image", "other"]

# A format without types, such as CSV, gives strings and notes its decimal mark under this key of the field.
# Whether they are numbers is decided once, when every shard has been seen.
DECIMAL_MARK = b"roca.decimal"
# Where a file gave no sign of its mark, both are read as decimal marks, and neither as a thousands separator.
EITHER_MARK = ".,"
# A column of embeddings notes a digest of what was embedded under this key.
CONTENT_DIGEST = b"roca.content"
MISSING_TOKENS = ("", "?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "#div/0!")
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_GROUPED = {".": r"^[+-]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?$", ",": r"^[+-]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?$"}
_BOOLEANS = pa.array(["True", "False", "TRUE", "FALSE"])
_NO_TEXT = pa.scalar(None, pa.string())


def untyped_field(name: str, decimal: str = ".") -> pa.Field:
    return pa.field(name, pa.string(), metadata={DECIMAL_MARK: decimal})


def kind_of(field: pa.Field) -> Kind:
    types = pa.types
    saved = field.type.value_type if types.is_dictionary(field.type) else field.type
    if DECIMAL_MARK in (field.metadata or {}):
        return "untyped"
    if types.is_null(saved):
        return "empty"
    if types.is_boolean(saved):
        return "boolean"
    if _is_number(saved) or types.is_duration(saved):
        return "number"
    if types.is_string(saved) or types.is_large_string(saved):
        return "text"
    if types.is_temporal(saved):
        return "time"
    if types.is_list(saved) or types.is_large_list(saved) or types.is_fixed_size_list(saved):
        return "vector" if _is_number(saved.value_type) else "other"
    if types.is_struct(saved) and "bytes" in saved.names:
        saved = pa.binary() if types.is_null(saved["bytes"].type) else saved["bytes"].type
    return "image" if types.is_binary(saved) or types.is_large_binary(saved) else "other"


def _is_number(saved: pa.DataType) -> bool:
    return bool(pa.types.is_integer(saved) or pa.types.is_floating(saved) or pa.types.is_decimal(saved))


def _plain(table: pa.Table, name: str) -> pa.Array:
    column = table.column(name)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _kind_in(table: pa.Table, name: str) -> Kind:
    return kind_of(table.field(name)) if table.schema.get_field_index(name) >= 0 else "empty"


def parse_numbers(table: pa.Table, name: str, missing: Sequence[str] = ()) -> tuple[np.ndarray, pa.Array]:
    """The column as float64 with NaN for what is missing or infinite, and the cells that are no number."""
    kind, non_numbers = _kind_in(table, name), pa.array([], pa.string())
    if kind == "empty":
        return np.full(table.num_rows, np.nan), non_numbers
    column = _plain(table, name)
    if kind in ("text", "untyped"):
        column, non_numbers = _numbers_in_text(column.cast(pa.string()), _mark(table, name), missing)
    elif pa.types.is_temporal(column.type):
        column = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
    elif pa.types.is_decimal(column.type):
        # Arrow's direct cast is off by one unit in the last place, which would tell a decimal from its float.
        column = column.cast(pa.string())
    numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    absent = ~np.isfinite(numbers)
    if missing:
        codes, _ = _numbers_in_text(pa.array(missing, pa.string()), ".", ())
        absent |= np.isin(numbers, codes.drop_null().to_numpy())
    return (np.where(absent, np.nan, numbers) if absent.any() else numbers), non_numbers


def _mark(table: pa.Table, name: str) -> str:
    return str((table.field(name).metadata or {}).get(DECIMAL_MARK, b".").decode())


def _numbers_in_text(cells: pa.Array, mark: str, missing: Sequence[str]) -> tuple[pa.Array, pa.Array]:
    if mark != ",":
        try:
            return cells.cast(pa.float64()), cells[:0]
        except pa.ArrowInvalid:
            pass
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    absent = pc.is_in(text, pa.array([*MISSING_TOKENS, *(token.lower() for token in missing)]))
    text = pc.replace_substring(pc.replace_substring_regex(text, "[\u00a0\u202f]", " "), "\u2212", "-")
    if mark != EITHER_MARK:
        ungrouped = pc.replace_substring_regex(text, "[, ']" if mark == "." else "[. ']", "")
        text = pc.if_else(pc.match_substring_regex(text, _GROUPED[mark]), ungrouped, text)
    text = text if mark == "." else pc.replace_substring(text, ",", ".")
    is_number = pc.match_substring_regex(text, _NUMBER)
    numbers = pc.if_else(is_number, text, _NO_TEXT).cast(pa.float64())
    return numbers, cells.filter(pc.invert(pc.or_(is_number, absent)))


def as_text(table: pa.Table, name: str) -> pa.Array:
    """The column as text, with null for what is missing. Equal numbers get the same text: 1.0 is "1"."""
    kind = _kind_in(table, name)
    if kind == "empty":
        return pa.nulls(table.num_rows, pa.string())
    column = _plain(table, name)
    if pa.types.is_floating(column.type):
        # Adding zero turns -0.0 into 0.0.
        column = pc.if_else(pc.is_finite(column), pc.add(column, pa.scalar(0, column.type)), None)
    text = column.cast(pa.string())
    if kind in ("number", "untyped"):
        zeros = "[.,]00?" if (mark := _mark(table, name)) == EITHER_MARK else f"[{mark}]0+"
        text = pc.replace_substring_regex(text, rf"^(-?(?:0|[1-9]\d*)){zeros}$", r"\1")
    if kind == "untyped":
        text = pc.if_else(pc.is_in(text, _BOOLEANS), pc.utf8_lower(text), text)
    return pc.if_else(pc.equal(pc.utf8_trim_whitespace(text), ""), _NO_TEXT, text)


def as_categories(table: pa.Table, name: str) -> pa.Array:
    """As text without padding. Labels keep theirs, since merging two classes on a guess would be worse."""
    return pc.utf8_trim_whitespace(as_text(table, name))


def codes_of(text: pa.Array, vocabulary: Sequence[str | None]) -> np.ndarray:
    """Each cell's place in the vocabulary, or -1."""
    places = pc.index_in(text, value_set=pa.array(vocabulary, pa.string()))
    return places.fill_null(-1).to_numpy()


def as_vectors(table: pa.Table, name: str, length: int) -> np.ndarray:
    """A column of lists of that length as a float64 matrix, with NaN for what is missing."""
    vectors = np.full((table.num_rows, length), np.nan)
    if _kind_in(table, name) == "vector":
        column = _plain(table, name)
        values = column.flatten().cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        vectors[column.is_valid().to_numpy(zero_copy_only=False)] = values.reshape(-1, length)
    vectors[np.isinf(vectors)] = np.nan
    return vectors
