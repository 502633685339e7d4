"""Tell a label that is a number from one that holds classes, ids or codes, and read it as one."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.settings import ColumnSettings
from roca.table.column_profile import ColumnProfile
from roca.table.labels import MANY_VALUES, are_scattered, has_fractions, is_numeric
from roca.table.precedent import Precedent
from roca.table.values import UNITS_KEY, as_text, column_kind, parse_either_way, parse_numbers, plain_array, units_of

_NAME_OF_A_CODE = re.compile(r"(^|[^a-z])(id|key|code|zip|zipcode|postcode|class|sku)$", re.IGNORECASE)
_CAMEL_CASE_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Numbered classes start at 0 or 1, and take at least this share of the numbers up to their highest.
_DENSE = 0.5
# Evenly spread numbers have a mean in the middle of their range, and a deviation of 1/√12 of it, within this share.
_EVEN_TOLERANCE = 0.04
# A long tail has this share of the rows, takes up the second share of the range, and fills at most the third of that.
_TAIL_ROWS = 0.1
_TAIL_LENGTH = 0.2
_TAIL_FILLED = 0.6
# Numbers below zero that are this many are no marks for "no label".
_SEVERAL_NEGATIVES = 4
_MOSTLY = 0.8
_INFINITE = r"(?i)^\s*[+-]?inf(inity)?\s*$"


def is_a_number(label: str, column: ColumnProfile, columns: ColumnSettings, precedent: Precedent) -> bool:
    """A label keeps the kind that it had in earlier deliveries, unless the user gives it a role."""
    role = columns.roles.get(label)
    if role == "categorical":
        return False
    if precedent.cuts.get(label):
        return True
    if role == "numeric":
        return len(_counted_numbers(column)[0]) > 1
    if _NAME_OF_A_CODE.search(_CAMEL_CASE_HUMP.sub("_", label)) or _has_known_classes(label, column, precedent):
        return False
    values, counts = _counted_numbers(column)
    if len(values) <= MANY_VALUES:
        return False
    if not is_numeric(column):
        # Raters can answer with a word, such as "skip".
        is_rated = "item" in columns.roles.values()
        return is_rated and counts.sum() >= _MOSTLY * sum(column.counts.values()) and bool((values % 1).any())
    if has_fractions(column):
        return True
    if np.count_nonzero(values < 0) >= _SEVERAL_NEGATIVES or _thins_out(values, counts):
        return True
    return are_scattered(column) and not _look_like_codes(column)


def _has_known_classes(label: str, column: ColumnProfile, precedent: Precedent) -> bool:
    """Whether earlier deliveries had classes, which most of these rows have too."""
    if label not in precedent.cuts:
        return False
    known = precedent.values.get(label)
    return not known or 2 * sum(column.counts[name] for name in known) >= sum(column.counts.values())


def _counted_numbers(column: ColumnProfile) -> tuple[np.ndarray, np.ndarray]:
    """The distinct numbers, rising, and the rows of each."""
    with_point, with_comma = parse_either_way(pa.array(list(column.counts), pa.string()))
    numbers = np.where(np.isnan(with_point), with_comma, with_point)
    order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    return numbers[order], np.array(list(column.counts.values()))[order]


def _thins_out(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether they are dense in the middle, and ever rarer in a long tail. Classes are not, unless sorted by size."""
    shares = np.cumsum(counts) / counts.sum()
    lower, upper, start = np.searchsorted(shares, [0.25, 0.75, 1 - _TAIL_ROWS])
    if lower == upper:
        return False
    length = values[-1] - values[start]
    is_dense = upper - lower >= _DENSE * (values[upper] - values[lower])
    is_thin = len(values) - start <= _TAIL_FILLED * length and counts[start:].mean() < counts[lower:upper].mean() / 2
    return bool(is_dense and is_thin and length >= _TAIL_LENGTH * np.ptp(values) and counts.argmax() > 1)


def _look_like_codes(column: ColumnProfile) -> bool:
    """Ids and numbered classes fill their range, or lie evenly in it. Quantities thin out towards its ends."""
    numbers = column.numbers
    width = numbers.high - numbers.low
    if numbers.low in (0, 1) and len(column.counts) >= _DENSE * width:
        return True
    off_centre = abs((numbers.mean - numbers.low) / width - 1 / 2)
    off_even = abs(numbers.deviation / width - 1 / math.sqrt(12))
    return max(off_centre, off_even) < _EVEN_TOLERANCE


@dataclass(frozen=True)
class LabelNumbers:
    """A rewrite that parses a numeric label, and puts null where a row has none."""

    # The label, and any column that predicts it or holds its true value.
    names: Sequence[str]
    missing_labels: Sequence[str]

    def apply(self, table: pa.Table) -> pa.Table:
        for name in self.names:
            if name in table.column_names and column_kind(table, name) not in ("vector", "image", "other"):
                parsed = self._parsed(table, name)
                is_text = column_kind(table, name) in ("text", "untyped")
                units = units_of(plain_array(table, name).cast(pa.string())) if is_text else ()
                field = pa.field(name, parsed.type, metadata={UNITS_KEY: " ".join(units)} if units else None)
                table = table.set_column(table.column_names.index(name), field, parsed)
        return table

    def _parsed(self, table: pa.Table, name: str) -> pa.Array:
        """A word among the numbers stays, so that it can be named."""
        numbers, words = parse_numbers(table, name, self.missing_labels)
        parsed = pa.array(numbers, from_pandas=True)
        if pa.types.is_float32(plain_array(table, name).type):
            # Its shortest decimal is the number that was meant, and the one that a CSV file would hold.
            parsed = parsed.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
        if parsed.null_count == table[name].null_count:
            return parsed
        text = plain_array(table, name).cast(pa.string())
        is_infinite = pc.match_substring_regex(text, _INFINITE).fill_null(False)
        if not len(words) and not is_infinite.true_count:
            return parsed
        text = as_text(table, name)
        return pc.if_else(is_infinite, "infinite", pc.if_else(pc.is_in(text, words), text, parsed.cast(pa.string())))
