"""Recognise, from sampled values, columns that only pass for features: identifiers, dates and prose."""

import pyarrow as pa
import pyarrow.compute as pc

from roca.spelling import spelt
from roca.table.column_names import (
    ends_like_a_serial_number,
    names_a_date,
    names_a_serial_number,
    names_a_time,
    names_an_id,
)
from roca.table.column_profile import ColumnProfile

IDENTIFIER = "an identifier"
TIMESTAMPS = "timestamps"
# The reason for leaving out prose starts so.
FREE_TEXT = "free text"

# Fewer values than this may all differ by chance.
_MIN_VALUES = 10
# With a larger share of different values, a column names rows more than it groups them.
_MOSTLY_DISTINCT = 0.5
# Row numbers span the count of rows, or a little more where some rows were dropped.
_ROW_NUMBER_SPAN = 1.05
_MOSTLY_DATES = 0.9
# Text with this many spaces a cell, on average, is prose.
_PROSE_SPACES = 2

# Beyond this share of different values, whole numbers under a name such as "order_no" are serial numbers.
_NEARLY_ALL_DISTINCT = 0.9
# Unix time is counted in seconds, or in thousandths, millionths or billionths of them.
_TICKS_A_SECOND = (1, 1e3, 1e6, 1e9)
_SECONDS_A_YEAR = 365.25 * 86400
# In years since 1970: what passes for a time under a name such as "created_at", and under any name.
_POSSIBLE_YEARS = (10, 130)
_LIKELY_YEARS = (31, 70)
_LIKELY_SPAN_YEARS = 10
# A spreadsheet counts days from 1900. These are the years 1927 to 2100.
_SERIAL_DAYS = (10_000, 73_000)
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{6})?$"

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"\d{1,2}(st|nd|rd|th|\.)?"
_DATE = (
    r"(?i)^\s*((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?("
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"  # 2020-12-31
    r"|(19|20)\d\d[-/](0[1-9]|1[0-2])"  # 2020-12
    r"|\d{1,2}[-/.]\d{1,2}[-/.]\d{4}"  # 31.12.2020
    r"|\d{1,2}/\d{1,2}/\d\d"  # 12/31/20
    rf"|({_DAY}[-/ ]?)?{_MONTH},?[-/ ]?(\d\d|\d{{4}})"  # 31-Dec-20, 31DEC2020 or Dec 2020
    rf"|{_MONTH}[-/ ]+{_DAY}(,?[-/ ](\d\d|\d{{4}}))?"  # Dec 31, 2020
    rf"|\d{{4}}[-/ ]{_MONTH}([-/ ]{_DAY})?"  # 2020-Dec-31
    r")(([T:]|,? +(at )?)\d{1,2}:\d\d.*)?\s*$"  # and perhaps a time of day
)
_AMOUNT = (
    r"^-?("
    r"[$€£¥] ?-?\d[\d., ]*"  # $12.50
    r"|[A-Z]{3} \d[\d., ]*"  # EUR 12,50
    r"|\d[\d., ]*([$€£¥%]| [\pL°/]{1,5})"  # 12% or 12 km/h
    r")$"
)


def why_not_a_feature(name: str, column: ColumnProfile, values: pa.Array, rows: int) -> str | None:
    """The reason to leave out an identifier, dates or prose, or None for any other column.

    `values` are the column's numbers or text in the sample, and `rows` counts the whole data set.
    """
    present = values.drop_null()
    if len(present) < _MIN_VALUES:
        return None
    if pa.types.is_string(present.type):
        return _why_text_is_not_a_feature(column, present)
    if _are_times(name, column, present):
        return TIMESTAMPS
    return IDENTIFIER if _is_numeric_identifier(name, column, present, rows) else None


def _are_times(name: str, column: ColumnProfile, present: pa.Array) -> bool:
    """Whether these are Unix times, or dates such as 20201231 or 44196. Under another name, they must fit better."""
    if names_a_date(name) and _SERIAL_DAYS[0] <= column.numbers.low and column.numbers.high <= _SERIAL_DAYS[1]:
        return True
    is_named_so = names_a_time(name)
    is_whole = not (present.to_numpy() % 1).any()
    for ticks in _TICKS_A_SECOND:
        first = column.numbers.low / ticks / _SECONDS_A_YEAR
        last = column.numbers.high / ticks / _SECONDS_A_YEAR
        earliest, latest = _POSSIBLE_YEARS if is_named_so else _LIKELY_YEARS
        if earliest <= first and last <= latest and (is_named_so or (is_whole and last - first < _LIKELY_SPAN_YEARS)):
            return True
    if not is_whole:
        return False
    digits = present.cast(pa.int64(), safe=False).cast(pa.string())
    return bool(pc.all(pc.match_substring_regex(digits, _COMPACT_DATE)).as_py())


def _is_numeric_identifier(name: str, column: ColumnProfile, present: pa.Array, rows: int) -> bool:
    """Whether these are whole numbers that number the rows, or that mostly differ under a name such as "id"."""
    has_fractions = (present.to_numpy() % 1).any()
    if has_fractions:
        return False
    distinct_share = _distinct_share(present)
    span = column.numbers.high - column.numbers.low
    if distinct_share == 1 and span < _ROW_NUMBER_SPAN * rows:
        return True
    if names_an_id(name):
        return distinct_share > _MOSTLY_DISTINCT
    return distinct_share > _NEARLY_ALL_DISTINCT and names_a_serial_number(name)


def may_be_identifier(name: str, numbers: pa.Array) -> bool:
    """Whether these are whole numbers that all differ, under a name that only hints at an identifier."""
    present = numbers.drop_null()
    if not ends_like_a_serial_number(name) or len(present) < _MIN_VALUES:
        return False
    return _distinct_share(present) == 1 and not (present.to_numpy() % 1).any()


def _why_text_is_not_a_feature(column: ColumnProfile, present: pa.Array) -> str | None:
    if pc.mean(pc.match_substring_regex(present, _DATE)).as_py() > _MOSTLY_DATES:
        return TIMESTAMPS
    # A sample overstates how many values are unique, so the whole column's counts have the last word.
    repeats_in_whole_column = column.counts_complete and len(column.counts) < _MOSTLY_DISTINCT * column.present
    if repeats_in_whole_column or _distinct_share(present) <= _MOSTLY_DISTINCT:
        return None
    if pc.mean(pc.count_substring(present, " ")).as_py() >= _PROSE_SPACES:
        return spelt(
            flag=f"{FREE_TEXT} (audit it with --text)", python=f"{FREE_TEXT} (the command `roca audit` can embed it)"
        )
    return f"{IDENTIFIER}: nearly every value is different"


def _distinct_share(values: pa.Array) -> float:
    return len(values.unique()) / len(values)


def holds_amounts(text: pa.Array) -> bool:
    """Whether every cell that is present is a number with a unit or a currency."""
    share = pc.mean(pc.match_substring_regex(text.unique(), _AMOUNT)).as_py()
    return share == 1
