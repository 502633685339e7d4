"""Recognise, from sampled values, columns that only pass for features: identifiers, dates, prose, label copies."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.features.column_profile import ColumnProfile
from roca.spelling import spelt

# Fewer values than this may all differ by chance.
_MIN_VALUES = 10
# With a larger share of different values, a column names rows more than it groups them.
_MOSTLY_DISTINCT = 0.5
# Row numbers span the count of rows, or a little more where some rows were dropped.
_ROW_NUMBER_SPAN = 1.05
_MOSTLY_DATES = 0.9
# Text with this many spaces a cell, on average, is prose.
_PROSE_SPACES = 2
# A column with more values than this for each class is too fine to be a copy of the label.
_MAX_LEVELS_PER_CLASS = 2

# Such as "id", "user_key" or "customerID".
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|idx|index)\s*$)|[a-z](Id|ID)$")
_DATE = (
    r"^\s*("
    r"\d{4}[-/]\d{1,2}[-/]\d{1,2}"  # 2020-12-31
    r"|\d{1,2}[-/.]\d{1,2}[-/.]\d{4}"  # 31.12.2020
    r"|\d{1,2}/\d{1,2}/\d\d"  # 12/31/20
    r")([T ]\d{1,2}:\d\d.*)?\s*$"  # and perhaps a time of day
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
    return "an identifier" if _is_numeric_identifier(name, column, present, rows) else None


def _is_numeric_identifier(name: str, column: ColumnProfile, present: pa.Array, rows: int) -> bool:
    """Whether these are whole numbers that number the rows, or that mostly differ under a name such as "id"."""
    has_fractions = (present.to_numpy() % 1).any()
    if has_fractions:
        return False
    distinct_share = _distinct_share(present)
    span = column.numbers.high - column.numbers.low
    if distinct_share == 1 and span < _ROW_NUMBER_SPAN * rows:
        return True
    return distinct_share > _MOSTLY_DISTINCT and _ID_NAME.search(name) is not None


def _why_text_is_not_a_feature(column: ColumnProfile, present: pa.Array) -> str | None:
    if pc.mean(pc.match_substring_regex(present, _DATE)).as_py() > _MOSTLY_DATES:
        return "timestamps"
    # A sample overstates how many values are unique, so the whole column's counts have the last word.
    repeats_in_whole_column = column.counts_complete and len(column.counts) < _MOSTLY_DISTINCT * column.present
    if repeats_in_whole_column or _distinct_share(present) <= _MOSTLY_DISTINCT:
        return None
    if pc.mean(pc.count_substring(present, " ")).as_py() >= _PROSE_SPACES:
        return spelt(
            flag="free text (audit it with --text)", python="free text (the command `roca audit` can embed it)"
        )
    return "an identifier: nearly every value is different"


def _distinct_share(values: pa.Array) -> float:
    return len(values.unique()) / len(values)


def holds_amounts(text: pa.Array) -> bool:
    """Whether every cell that is present is a number with a unit or a currency."""
    share = pc.mean(pc.match_substring_regex(text, _AMOUNT)).as_py()
    return share == 1


def label_association(values: pa.Array, y: np.ndarray) -> float:
    """1 if the column and the label determine each other, and about 0 if neither says anything of the other."""
    encoded = values.dictionary_encode(null_encoding="encode")
    levels = len(encoded.dictionary)
    classes = int(y.max()) + 1
    if not 1 < levels <= _MAX_LEVELS_PER_CLASS * classes or len(np.unique(y)) < 2:
        return 0.0
    cells = encoded.indices.to_numpy() * classes + y
    contingency = np.bincount(cells, minlength=levels * classes).reshape(levels, classes)
    return min(_goodman_kruskal_lambda(contingency), _goodman_kruskal_lambda(contingency.T))


def _goodman_kruskal_lambda(contingency: np.ndarray) -> float:
    """The share of wrong guesses at a cell's column that knowing its row avoids.

    It is measured against always guessing the commonest, so that a large majority class earns nothing.
    """
    right_without_row = contingency.sum(axis=0).max()
    right_with_row = contingency.max(axis=1).sum()
    return float((right_with_row - right_without_row) / (contingency.sum() - right_without_row))
