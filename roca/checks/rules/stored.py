"""One column of some rows, as it was delivered: before any spelling was united, or any number parsed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.rules import whole_cell
from roca.settings import ColumnSettings
from roca.table.flag_list import text_at
from roca.table.from_python import value_text
from roca.table.parts import columns_like
from roca.table.properties import is_numeric_property, properties_of, ruled_properties
from roca.table.scan import Rows
from roca.table.values import as_categories, as_seconds, as_text, column_kind, parse_numbers, plain_array

# YAML reads each of these words as a boolean.
_BOOLEANS = {True: ("true", "yes", "on"), False: ("false", "no", "off")}
_INFINITY = r"(?i)^\s*[+-]?inf(inity)?\s*$"


@dataclass(frozen=True)
class StoredColumn:
    table: pa.Table
    name: str
    # These count as gaps among numbers, as a word such as "n/a" does.
    missing_values: Sequence[str] = ()
    is_numeric: bool = False
    # The rows in which it is the label, and says that there is none.
    is_unlabelled: np.ndarray | bool = False

    @classmethod
    def of(cls, rows: Rows, name: str, columns: ColumnSettings) -> Self:
        summary = rows.summary
        if name not in summary.columns and not columns_like(name, list(summary.columns)):
            # It is a property, which a rule may spell in another case.
            [own, *_] = columns_like(name, ruled_properties(summary))
            return cls(pa.table(properties_of(rows.table, [own], summary)), own, is_numeric=is_numeric_property(own))
        # A duration counts in the unit in which it was read, whatever its file's.
        if rows.stored is None or name in summary.durations:
            return cls(rows.table, name, is_numeric=name in summary.durations)
        own = rows.stored_name(name)
        if name != summary.label:
            return cls(rows.stored, own, columns.missing_values, summary.columns.get(name) == "numeric")
        labels = as_text(rows.table, name)
        is_unlabelled = _as_mask(
            pc.or_kleene(labels.is_null(), pc.is_in(labels, pa.array(columns.missing_labels, pa.string())))
        )
        # A label that came as a list of one class stands for that class.
        is_nested = column_kind(rows.stored, own) in ("vector", "other")
        return (
            cls(rows.table, name, is_unlabelled=is_unlabelled)
            if is_nested
            else cls(rows.stored, own, (), bool(summary.label_cut), is_unlabelled)
        )

    def text(self, chosen: np.ndarray) -> pa.Array:
        text = text_at(self.table, self.name, chosen)
        if not self._is_of(pa.types.is_floating):
            return text
        # Everywhere else, an infinity is a gap.
        cells = plain_array(self.table, self.name).take(chosen)
        return pc.if_else(pc.is_inf(cells), cells.cast(pa.string()), text)

    def is_filled(self) -> np.ndarray:
        """An infinity is no gap here, so that it breaks every bound."""
        if self._is_of(pa.types.is_floating):
            is_filled = ~np.isnan(self.numbers()) | _as_mask(pc.is_inf(plain_array(self.table, self.name)))
        elif self.is_numeric and column_kind(self.table, self.name) in ("text", "untyped"):
            numbers, words = parse_numbers(self.table, self.name, self.missing_values)
            text = as_text(self.table, self.name)
            is_filled = ~np.isnan(numbers) | _as_mask(
                pc.or_(pc.is_in(text, words), pc.match_substring_regex(text, _INFINITY))
            )
        elif self.is_numeric:
            is_filled = ~np.isnan(self.numbers())
        else:
            is_filled = _as_mask(as_text(self.table, self.name).is_valid())
        return is_filled & np.logical_not(self.is_unlabelled)

    def numbers(self) -> np.ndarray:
        numbers = parse_numbers(self.table, self.name, self.missing_values).numbers
        if not self._is_of(pa.types.is_integer):
            return numbers
        # A float64 would round the largest whole numbers.
        whole = plain_array(self.table, self.name).fill_null(0).to_numpy().astype(np.longdouble)
        return np.where(np.isnan(numbers), np.nan, whole)

    def seconds(self) -> np.ndarray:
        return as_seconds(as_categories(self.table, self.name).to_numpy(zero_copy_only=False))

    def amounts_beside(self, other: Self) -> tuple[np.ndarray, np.ndarray]:
        """Both columns' numbers at the precision that they share or, if they hold none, their times."""
        both = (self, other)
        first, second = (each.numbers() for each in both)
        if any(column_kind(each.table, each.name) == "time" for each in both) or np.isnan([first, second]).all():
            return self.seconds(), other.seconds()
        if any(each._is_of(pa.types.is_float32) for each in both):
            return first.astype(np.float32), second.astype(np.float32)
        return first, second

    def at_own_precision(self, number: float) -> np.floating:
        """A float32 that was saved as 0.1 does not exceed a bound of 0.1."""
        return np.float32(number) if self._is_of(pa.types.is_float32) else np.longdouble(number)

    def is_among(self, values: Sequence[object]) -> np.ndarray:
        text = as_categories(self.table, self.name)
        is_allowed = _as_mask(pc.is_in(text, pa.array([value_text(value).strip() for value in values])))
        if words := [word for value in values if isinstance(value, bool) for word in _BOOLEANS[value]]:
            is_allowed |= _as_mask(pc.is_in(pc.utf8_lower(text), pa.array(words)))
        if numbers := [self.at_own_precision(value) for value in values if isinstance(value, int | float)]:
            is_allowed |= np.isin(self.numbers(), numbers)
        return is_allowed

    def matches(self, pattern: str) -> np.ndarray:
        return _as_mask(pc.match_substring_regex(as_text(self.table, self.name), whole_cell(pattern)))

    def _is_of(self, is_type: Callable[[pa.DataType], bool]) -> bool:
        return self.name in self.table.column_names and is_type(self.table[self.name].type)


def _as_mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False).copy()
