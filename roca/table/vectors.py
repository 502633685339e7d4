"""Read a column as vectors, whether it holds lists or text that spells them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.table.values import MISSING_TOKENS, PLAIN_NUMBER, column_kind, plain_array

VECTOR_TYPE = pa.list_(pa.float64())
# As JSON, NumPy, PostgreSQL, a tuple and a printed tensor write them.
_OPENING = r"^\s*((array|tensor)\()?[\[{(]+\s*"
_CLOSING = r"[\s,]*[\]})]+(,\s*(dtype|device|grad_fn)=.*\))?\s*$"
# Without brackets, only so many numbers are surely a vector.
_BARE = r"^\s*[-+\d.e]+([\s,;]+[-+\d.e]+){7,}\s*$"
_STARTS_A_VECTOR = _OPENING + r"([-+.\d\]}]|nan|np\.)|" + _BARE
_SEPARATORS = r"[\s,;]+"
_CELLS_TRIED = 8


def as_lists(table: pa.Table, name: str) -> pa.Array:
    """The column as lists of float64. An empty list is null, and so is text that spells no list."""
    kind = column_kind(table, name)
    if kind in ("text", "untyped"):
        lists, _ = parse_lists(plain_array(table, name))
    elif kind == "vector":
        lists = plain_array(table, name).cast(VECTOR_TYPE, safe=False)
    else:
        return pa.nulls(table.num_rows, VECTOR_TYPE)
    is_empty = pc.equal(pc.list_value_length(lists), 0)
    return pc.if_else(is_empty, pa.scalar(None, VECTOR_TYPE), lists) if is_empty.true_count else lists


def may_spell_lists(text: pa.ChunkedArray) -> bool:
    """A cheap test on the first cells, which spares most text the parsing."""
    if text.null_count:
        text = text.drop_null()
    return bool(pc.any(pc.match_substring_regex(text[:_CELLS_TRIED].cast(pa.string()), _STARTS_A_VECTOR)).as_py())


def parse_lists(text: pa.Array) -> tuple[pa.Array, int]:
    """Give the lists, with null for any other cell, and count the cells that are a list or stand for "missing"."""
    text = pc.utf8_lower(text.cast(pa.string()))
    text = pc.replace_substring_regex(text, r"np\.float\d+\(([^)]*)\)", r"\1")
    inner = pc.replace_substring_regex(text, rf"{_OPENING}|{_CLOSING}|^\s+|\s+$", "")
    is_enclosed = pc.match_substring_regex(text, f"(?s){_OPENING}.*{_CLOSING}|{_BARE}").fill_null(False)
    is_empty = pc.and_(is_enclosed, pc.equal(inner, "").fill_null(False))
    words = pc.split_pattern_regex(pc.if_else(is_enclosed, inner, "0"), _SEPARATORS)
    flat = words.flatten()
    is_number = pc.match_substring_regex(flat, PLAIN_NUMBER)
    is_sound = pc.or_(is_number, pc.is_in(flat, pa.array(["nan", "null", "none"])))

    is_list = is_enclosed.to_numpy(zero_copy_only=False).copy()
    is_list[pc.list_parent_indices(words).filter(pc.invert(is_sound)).to_numpy()] = False
    numbers = pc.if_else(is_number, flat, "nan").cast(pa.float64())
    lists = pa.ListArray.from_arrays(words.offsets, numbers, mask=pa.array(~is_list))
    # A blank cell is not among those present, so it does not count.
    missing_tokens = pa.array([token for token in MISSING_TOKENS if token])
    is_missing = pc.is_in(pc.utf8_trim_whitespace(text), missing_tokens)
    return lists, int(is_list.sum()) + is_empty.true_count + is_missing.true_count


def as_vectors(table: pa.Table, name: str, length: int | None = None) -> np.ndarray:
    """A column of lists as float64: (rows, length). What is missing, infinite or of another length is NaN.

    By default, the length is that of the longest list.
    """
    column = plain_array(table, name) if column_kind(table, name) == "vector" else as_lists(table, name)
    length = length or pc.max(pc.list_value_length(column)).as_py() or 1
    vectors = np.full((table.num_rows, length), np.nan)
    has_list = pc.equal(pc.list_value_length(column), length).fill_null(False).to_numpy(zero_copy_only=False)
    if not has_list.all():
        column = column.filter(has_list)
    values = column.flatten().cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    vectors[has_list] = values.reshape(-1, length)
    vectors[np.isinf(vectors)] = np.nan
    return vectors
