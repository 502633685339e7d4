"""Find the cells that break a rule. They are judged as they were delivered, before any spelling was united."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from roca.checks.rules.stored import StoredColumn
from roca.rules import OtherColumn, Rule
from roca.settings import ColumnSettings
from roca.table.flag_list import FlagList, FlagScanner
from roca.table.from_python import value_text
from roca.table.scan import Rows
from roca.text import named, readable

_HOLDS = {"min": operator.ge, "above": operator.gt, "max": operator.le, "below": operator.lt}
_WORDS = {"min": "at least", "above": "above", "max": "at most", "below": "below"}
_VALUES_SHOWN = 8


@dataclass(frozen=True)
class RuleScanner(FlagScanner):
    rules: Sequence[tuple[str, Rule]]
    columns: ColumnSettings

    def add(self, tally: FlagList, rows: Rows) -> None:
        """A cell is listed under the first key of its rule that it breaks."""
        for number, (name, rule) in enumerate(self.rules):
            column = StoredColumn.of(rows, name, self.columns)
            is_listed = np.zeros(len(rows.y), bool)
            for key, is_broken in self._breaches(rule, column, rows):
                chosen = np.flatnonzero(is_broken & ~is_listed)
                is_listed |= is_broken
                expected = demand(rule, key).replace("`", "")
                tally.add((name, str(number)), rows, chosen, column.text(chosen), expected, f"breaks its rule ({key})")

    def _breaches(self, rule: Rule, column: StoredColumn, rows: Rows) -> Iterator[tuple[str, np.ndarray]]:
        is_filled = column.is_filled()
        if rule.required:
            yield "required", ~is_filled
        for key, bound in rule.bounds.items():
            if isinstance(bound, OtherColumn):
                other = StoredColumn.of(rows, bound.column, self.columns)
                yield key, is_filled & other.is_filled() & ~_HOLDS[key](*column.amounts_beside(other))
            elif isinstance(bound, datetime):
                yield key, is_filled & ~_HOLDS[key](column.seconds(), bound.timestamp())
            else:
                yield key, is_filled & ~_HOLDS[key](column.numbers(), column.at_own_precision(bound))
        if rule.one_of:
            yield "one_of", is_filled & ~column.is_among(rule.one_of)
        if rule.pattern is not None:
            yield "pattern", is_filled & ~column.matches(rule.pattern)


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
