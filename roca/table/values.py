"""Read one Arrow column as numbers or text, whatever type it was saved with.

A column that the table lacks reads as all missing, since shards may differ in their columns.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# How a column was saved. "untyped" is text from a format without types, and "image" is any bytes.
Kind = Literal["empty", "number", "text", "untyped", "boolean", "time", "vector", "image", "other"]

# A format without types, such as CSV, gives strings and notes its decimal mark under this key of the field.
# Whether they are numbers is decided once, when every shard has been seen.
DECIMAL_MARK = b"roca.decimal"
# Where a file gave no sign of its mark, both are read as decimal marks, and neither as a thousands separator.
EITHER_MARK = ".,"
# A column of embeddings notes a digest of what was embedded under this key.
CONTENT_DIGEST = b"roca.content"
# Among numbers, these mean "missing", in any case.
MISSING_TOKENS = ("", "?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "#div/0!")

PLAIN_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_CURRENCY = "(?:us|ca|au|r)?[$]|[€£¥₹₩₽]|usd|eur|gbp|chf|jpy|cad|aud|cny|inr"
# A currency before or after a number, or a percent sign after it. It is matched against lower case.
_UNIT_BEFORE = rf"^([+(-]?)(?:{_CURRENCY}) *([+-]?[\d.])"
_UNIT_AFTER = rf"(\d) ?(?:{_CURRENCY}|%)(\)?)$"
# Excel's accounting format writes zero so.
_DASH_FOR_ZERO = rf"^((?:{_CURRENCY}) *-|- *(?:{_CURRENCY}))$"
_UNIT = rf"(?P<unit>{_CURRENCY}|%)"
# For each decimal mark, what may separate the thousands.
_THOUSANDS_SEPARATORS = {".": "[, ']", ",": "[. ']"}
_NO_BREAK_SPACES = "[\u00a0\u202f]"
_MINUS_SIGN = "\u2212"
_CAPITALISED_BOOLEANS = pa.array(["True", "False", "TRUE", "FALSE"])
_NULL_TEXT = pa.scalar(None, pa.string())
# A parsed label keeps the units that it was written with under this key of its field.
UNITS_KEY = b"units"


class ParsedNumbers(NamedTuple):
    """A column, read as numbers."""

    # float64, with NaN for what is missing, infinite or no number: (rows,).
    numbers: np.ndarray
    # The text of the cells that are neither a number nor missing.
    non_numbers: pa.Array


def untyped_field(name: str, decimal: str = ".") -> pa.Field:
    """The field for a column from a format without types, with the decimal mark that its file uses."""
    return pa.field(name, pa.string(), metadata={DECIMAL_MARK: decimal})


def kind_of(field: pa.Field) -> Kind:
    """Sort Arrow's many types into the few kinds that are read differently."""
    if DECIMAL_MARK in (field.metadata or {}):
        return "untyped"
    saved = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if pa.types.is_null(saved):
        return "empty"
    if pa.types.is_boolean(saved):
        return "boolean"
    if _is_number(saved) or pa.types.is_duration(saved):
        return "number"
    if pa.types.is_string(saved) or pa.types.is_large_string(saved):
        return "text"
    if pa.types.is_temporal(saved):
        return "time"
    if is_list(saved):
        return "vector" if _is_number(saved.value_type) else "other"
    return "image" if is_bytes(saved) or _is_image_struct(saved) else "other"


def _is_number(saved: pa.DataType) -> bool:
    return bool(pa.types.is_integer(saved) or pa.types.is_floating(saved) or pa.types.is_decimal(saved))


def is_list(saved: pa.DataType) -> bool:
    return bool(pa.types.is_list(saved) or pa.types.is_large_list(saved) or pa.types.is_fixed_size_list(saved))


def is_bytes(saved: pa.DataType) -> bool:
    return bool(pa.types.is_binary(saved) or pa.types.is_large_binary(saved))


def _is_image_struct(saved: pa.DataType) -> bool:
    """Whether this is an image as Hugging Face saves one. Its "bytes" are null where it only has a path."""
    if not pa.types.is_struct(saved) or "bytes" not in saved.names:
        return False
    content = saved["bytes"].type
    path = saved["path"].type if "path" in saved.names else pa.null()
    is_path = pa.types.is_string(path) or pa.types.is_large_string(path) or pa.types.is_null(path)
    return bool(is_path and (is_bytes(content) or pa.types.is_null(content)))


def column_kind(table: pa.Table, name: str) -> Kind:
    is_present = table.schema.get_field_index(name) >= 0
    return kind_of(table.field(name)) if is_present else "empty"


def plain_array(table: pa.Table, name: str) -> pa.Array:
    """The column in one chunk, without dictionary encoding."""
    column = table.column(name)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _decimal_mark(table: pa.Table, name: str) -> str:
    metadata = table.field(name).metadata or {}
    return str(metadata.get(DECIMAL_MARK, b".").decode())


def parse_numbers(table: pa.Table, name: str, missing: Sequence[str] = ()) -> ParsedNumbers:
    """Read the column as numbers. `missing` lists words or numbers that mean "missing", beside the usual ones."""
    kind = column_kind(table, name)
    non_numbers = pa.array([], pa.string())
    if kind == "empty":
        return ParsedNumbers(np.full(table.num_rows, np.nan), non_numbers)
    column = plain_array(table, name)
    if kind in ("text", "untyped"):
        column, non_numbers = _parse_text(column.cast(pa.string()), _decimal_mark(table, name), missing)
    elif pa.types.is_temporal(column.type):
        # Times and durations count ticks of their own unit.
        column = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
    elif pa.types.is_decimal(column.type):
        # Arrow's direct cast is off by one unit in the last place, which would tell a decimal from its float.
        column = column.cast(pa.string())
    if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        column = column.cast(pa.float64(), safe=False)
    # NumPy widens numbers faster than Arrow does.
    numbers = column.to_numpy(zero_copy_only=False).astype(float, copy=False)
    return ParsedNumbers(_with_nan_for_gaps(numbers, missing), non_numbers)


def parse_either_way(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The numbers with a decimal point, and with a decimal comma, for text whose file is not known."""
    with_point, with_comma = (_parse_text(text, mark, ())[0].to_numpy(zero_copy_only=False) for mark in ".,")
    return _with_nan_for_gaps(with_point, ()), _with_nan_for_gaps(with_comma, ())


def _with_nan_for_gaps(numbers: np.ndarray, missing: Sequence[str]) -> np.ndarray:
    """Put NaN for infinities, and for numbers that stand for "missing", such as -999."""
    is_finite = np.isfinite(numbers)
    if not missing and is_finite.all():
        return numbers
    absent = ~is_finite
    if missing:
        missing_numbers, _ = _parse_text(pa.array(missing, pa.string()), mark=".", missing=())
        absent |= np.isin(numbers, missing_numbers.drop_null().to_numpy())
    return np.where(absent, np.nan, numbers) if absent.any() else numbers


def _parse_text(cells: pa.Array, mark: str, missing: Sequence[str]) -> tuple[pa.Array, pa.Array]:
    """The cells as float64 with null where there is no number, and those of them that are not missing either."""
    if mark != ",":
        # Most columns hold nothing but plain numbers, which Arrow casts far faster.
        try:
            return cells.cast(pa.float64()), cells[:0]
        except pa.ArrowInvalid:
            pass
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    missing_tokens = [*MISSING_TOKENS, *(token.strip().lower() for token in missing)]
    is_missing = pc.is_in(text, pa.array(missing_tokens))
    is_percentage = pc.ends_with(text, "%")
    text = _in_plain_notation(text, mark)
    is_number = pc.match_substring_regex(text, PLAIN_NUMBER)
    numbers = pc.if_else(is_number, text, _NULL_TEXT).cast(pa.float64())
    if is_percentage.true_count:
        numbers = pc.if_else(is_percentage, pc.divide(numbers, 100), numbers)
    non_numbers = cells.filter(pc.invert(pc.or_(is_number, is_missing)))
    return numbers, non_numbers


def _in_plain_notation(text: pa.Array, mark: str) -> pa.Array:
    """Respell numbers with an ASCII minus, a decimal point and no thousands separator: "1.234,5" is "1234.5"."""
    text = without_units(text)
    if mark != EITHER_MARK:
        separator = _THOUSANDS_SEPARATORS[mark]
        grouped_in_threes = rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{mark}]\d*)?$"
        ungrouped = pc.replace_substring_regex(text, separator, "")
        text = pc.if_else(pc.match_substring_regex(text, grouped_in_threes), ungrouped, text)
    if mark != ".":
        text = pc.replace_substring(text, ",", ".")
    return text


def without_units(text: pa.Array) -> pa.Array:
    """Take currencies and percent signs off numbers in lower case. An accountant's "($5)" becomes "-5"."""
    text = pc.replace_substring_regex(text, _NO_BREAK_SPACES, " ")
    text = pc.replace_substring(text, _MINUS_SIGN, "-")
    if not pc.any(pc.match_substring_regex(text, _UNIT)).as_py():
        return text
    bare = pc.replace_substring_regex(text, _DASH_FOR_ZERO, "0")
    bare = pc.replace_substring_regex(bare, _UNIT_BEFORE, r"\1\2")
    bare = pc.replace_substring_regex(bare, _UNIT_AFTER, r"\1\2")
    signed = pc.replace_substring_regex(bare, r"^\((.*)\)$", r"-\1")
    return pc.if_else(pc.equal(bare, text), text, signed)


def units_of(text: pa.Array) -> set[str]:
    """The currencies, and the percent sign, that a column of numbers is written with."""
    # Every unit has a byte above the digits, or is "$" or "%". Plain numbers are spared the search.
    content = np.frombuffer(text.buffers()[2] or b"", np.uint8)
    if not ((content > ord("9")) | (content == ord("$")) | (content == ord("%"))).any():
        return set()
    found = pc.extract_regex(pc.utf8_lower(text), _UNIT)
    units = set(pc.unique(pc.struct_field(found, "unit")).drop_null().to_pylist())
    # 32.5 beside 50% could be a percentage too, or a share.
    if "%" in units and pc.any(pc.match_substring_regex(text, r"^[^%]*[1-9][^%]*$")).as_py():
        units.add("none")
    return units


def ambiguous_amount(table: pa.Table, name: str) -> str | None:
    """An amount such as "2.942 €" beside whole ones, in a column where no other shows that the point is decimal."""
    if _decimal_mark(table, name) != ".":
        return None
    cells = plain_array(table, name).drop_null()
    bare = without_units(pc.utf8_lower(pc.utf8_trim_whitespace(cells)))
    is_grouped = pc.match_substring_regex(bare, r"^-?[1-9]\d{0,2}\.\d{3}$")
    shows_the_mark = pc.and_not(pc.match_substring_regex(bare, r"\d[.,]\d"), is_grouped)
    has_whole = pc.match_substring_regex(bare, r"^-?\d+$").true_count > 0
    if is_grouped.true_count and has_whole and not shows_the_mark.true_count:
        return str(cells.filter(is_grouped)[0].as_py())
    return None


def as_text(table: pa.Table, name: str) -> pa.Array:
    """The column as text, with null for what is missing. Equal numbers get the same text: 1.0 is "1"."""
    kind = column_kind(table, name)
    if kind == "empty":
        return pa.nulls(table.num_rows, pa.string())
    column = plain_array(table, name)
    if pa.types.is_floating(column.type):
        # Adding zero turns -0.0 into 0.0.
        without_negative_zero = pc.add(column, pa.scalar(0, column.type))
        column = pc.if_else(pc.is_finite(column), without_negative_zero, None)
    text = column.cast(pa.string())
    if pa.types.is_integer(column.type):
        return text
    if kind in ("number", "untyped"):
        text = _without_zero_fraction(text, _decimal_mark(table, name))
    if kind == "untyped":
        # As Arrow spells a boolean, so that a shard without types agrees with one that has them.
        text = pc.if_else(pc.is_in(text, _CAPITALISED_BOOLEANS), pc.utf8_lower(text), text)
    is_blank = pc.equal(pc.utf8_trim_whitespace(text), "")
    return pc.if_else(is_blank, _NULL_TEXT, text)


def _without_zero_fraction(text: pa.Array, mark: str) -> pa.Array:
    """Turn "12.00" into "12"."""
    # Where the mark is unknown, "12.000" may be twelve thousand, and stays.
    zero_fraction = "[.,]00?" if mark == EITHER_MARK else f"[{mark}]0+"
    return pc.replace_substring_regex(text, rf"^(-?(?:0|[1-9]\d*)){zero_fraction}$", r"\1")


def as_categories(table: pa.Table, name: str) -> pa.Array:
    """The column as text without padding. A label's is part of its spelling, which earlier deliveries may have set."""
    return pc.utf8_trim_whitespace(as_text(table, name))


def as_moments(text: np.ndarray) -> np.ndarray:
    """A column of times, as numbers in their order. It may hold numbers or dates, and what is neither becomes NaN."""
    numbers = pd.to_numeric(pd.Series(text), errors="coerce")
    if numbers.notna().any():
        return numbers.to_numpy(float, na_value=np.nan)
    return as_seconds(text, "mixed")


def as_seconds(text: np.ndarray, form: str = "ISO8601") -> np.ndarray:
    """Dates and times as seconds since 1970, or NaN. One without a zone counts as UTC."""
    times = pd.to_datetime(pd.Series(text, dtype=object), errors="coerce", utc=True, format=form)
    return (times - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy()


def codes_of(text: pa.Array, vocabulary: Sequence[str | None]) -> np.ndarray:
    """Each cell's place in the vocabulary, or -1: (rows,)."""
    places = pc.index_in(text, value_set=pa.array(vocabulary, pa.string()))
    return places.fill_null(-1).to_numpy()


def respelt(text: pa.Array, spellings: Mapping[str, str | None]) -> pa.Array:
    """Put each of these values' new spelling in its place."""
    places = pc.index_in(text, value_set=pa.array(list(spellings), pa.string()))
    return pc.if_else(places.is_valid(), pa.array(list(spellings.values()), pa.string()).take(places), text)
