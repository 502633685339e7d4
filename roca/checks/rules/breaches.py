"""Find the cells that break a rule. They are judged as they were delivered, before any spelling was united."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.rules import OtherColumn, Rule
from roca.table.flag_list import FlagList, text_at
from roca.table.from_python import value_text
from roca.table.parts import columns_like
from roca.table.scan import Rows, Scanner
from roca.table.values import as_categories, as_seconds, as_text, column_kind, parse_numbers
from roca.text import named, readable

_HOLDS = {"min": operator.ge, "above": operator.gt, "max": operator.le, "below": operator.lt}
_WORDS = {"min": "at least", "above": "above", "max": "at most", "below": "below"}
_VALUES_SHOWN = 8
# YAML reads each of these words as a boolean.
_BOOLEANS = {True: ("true", "yes", "on"), False: ("false", "no", "off")}


@dataclass(frozen=True)
class RuleScanner(Scanner[FlagList]):
    rules: Sequence[tuple[str, Rule]]
    missing_values: Sequence[str]
    most_flags: int | None
    context: Sequence[str]
    reads_unlabelled: ClassVar[bool] = True

    def start(self) -> FlagList:
        return FlagList(self.most_flags, self.context)

    def add(self, tally: FlagList, rows: Rows) -> None:
        """A cell is listed under the first key of its rule that it breaks."""
        for number, (name, rule) in enumerate(self.rules):
            column = StoredColumn.of(rows, name, self.missing_values)
            is_listed = np.zeros(len(rows.y), bool)
            for key, is_broken in self._breaches(rule, column, rows):
                chosen = np.flatnonzero(is_broken & ~is_listed)
                is_listed |= is_broken
                expected = demand(rule, key).replace("`", "")
                tally.add((name, str(number)), rows, chosen, column.text(chosen), expected, f"breaks {key}")

    def _breaches(self, rule: Rule, column: "StoredColumn", rows: Rows) -> Iterator[tuple[str, np.ndarray]]:
        is_filled = column.is_filled()
        if rule.required:
            yield "required", ~is_filled
        for key, bound in rule.bounds.items():
            if isinstance(bound, OtherColumn):
                other = StoredColumn.of(rows, bound.column, self.missing_values)
                yield key, is_filled & other.is_filled() & ~_HOLDS[key](column.amounts(), other.amounts())
            elif isinstance(bound, datetime):
                yield key, is_filled & ~_HOLDS[key](column.seconds(), bound.timestamp())
            else:
                yield key, is_filled & ~_HOLDS[key](column.numbers(), column.at_own_precision(bound))
        if rule.one_of:
            yield "one_of", is_filled & ~column.is_among(rule.one_of)
        if rule.pattern is not None:
            matches = pc.match_substring_regex(as_text(column.table, column.name), f"^(?:{rule.pattern})$")
            yield "pattern", is_filled & ~_as_mask(matches)


@dataclass(frozen=True)
class StoredColumn:
    table: pa.Table
    name: str
    missing_values: Sequence[str]
    # Among numbers, a word such as "n/a" is a gap.
    is_numeric: bool

    @classmethod
    def of(cls, rows: Rows, name: str, missing_values: Sequence[str] = ()) -> "StoredColumn":
        stored = rows.table if rows.stored is None else rows.stored
        summary = rows.summary
        own = name if name in stored.column_names else next(iter(columns_like(name, stored.column_names)), name)
        is_numeric = summary.columns.get(name) == "numeric" or (name == summary.label and summary.label_cut is not None)
        # A duration counts in the unit in which it was read, whatever its file's.
        return (
            cls(rows.table, name, (), True)
            if name in summary.durations
            else cls(stored, own, missing_values, is_numeric)
        )

    def text(self, chosen: np.ndarray) -> pa.Array:
        return text_at(self.table, self.name, chosen)

    def is_filled(self) -> np.ndarray:
        if not self.is_numeric:
            return _as_mask(as_text(self.table, self.name).is_valid())
        numbers, words = parse_numbers(self.table, self.name, self.missing_values)
        is_filled = ~np.isnan(numbers)
        return is_filled | _as_mask(pc.is_in(as_text(self.table, self.name), words)) if len(words) else is_filled

    def numbers(self) -> np.ndarray:
        return parse_numbers(self.table, self.name, self.missing_values).numbers

    def seconds(self) -> np.ndarray:
        return as_seconds(as_categories(self.table, self.name).to_numpy(zero_copy_only=False))

    def amounts(self) -> np.ndarray:
        """Its numbers or, if it has none, its times."""
        numbers = self.numbers()
        return self.seconds() if column_kind(self.table, self.name) == "time" or np.isnan(numbers).all() else numbers

    def at_own_precision(self, number: float) -> float:
        """A float32 that was saved as 0.1 does not exceed a bound of 0.1."""
        is_narrow = column_kind(self.table, self.name) == "number" and self.table[self.name].type == pa.float32()
        return float(np.float32(number)) if is_narrow else number

    def is_among(self, values: Sequence[object]) -> np.ndarray:
        text = as_categories(self.table, self.name)
        is_allowed = _as_mask(pc.is_in(text, pa.array([value_text(value).strip() for value in values])))
        if words := [word for value in values if isinstance(value, bool) for word in _BOOLEANS[value]]:
            is_allowed |= _as_mask(pc.is_in(pc.utf8_lower(text), pa.array(words)))
        if numbers := [self.at_own_precision(value) for value in values if isinstance(value, int | float)]:
            is_allowed |= np.isin(self.numbers(), numbers)
        return is_allowed


def demand(rule: Rule, key: str) -> str:
    """What one key of the rule asks for, such as "at least 1"."""
    if key == "required":
        return "filled"
    if key == "pattern":
        return f"of the form {named(str(rule.pattern))}"
    if key == "one_of":
        values = [named(value_text(value)) for value in rule.one_of or ()]
        return f"one of {', '.join(values)}" if len(values) <= _VALUES_SHOWN else f"one of {len(values):,} values"
    bound = rule.bounds[key]
    if isinstance(bound, OtherColumn):
        return f"{_WORDS[key]} {named(bound.column)}"
    if isinstance(bound, datetime):
        return f"{_WORDS[key]} {bound.isoformat(' ').removesuffix('+00:00').removesuffix(' 00:00:00')}"
    return f"{_WORDS[key]} {readable(bound, 12)}"


def demands(rule: Rule) -> str:
    keys = ["required"] * rule.required + list(rule.bounds)
    keys += [key for key in ("one_of", "pattern") if getattr(rule, key) is not None]
    return " and ".join(demand(rule, key) for key in keys)


def _as_mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False).copy()
