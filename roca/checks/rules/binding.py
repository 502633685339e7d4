"""Find the columns that rules name, and refuse a rule that cannot be meant for them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from roca.errors import InputError, suggest
from roca.rules import OtherColumn, Rule, RuleBook
from roca.table.dataset import Dataset
from roca.table.parts import columns_like
from roca.table.screening import TIMESTAMPS
from roca.table.summary import DataSummary
from roca.table.values import column_kind, parse_numbers


@dataclass(frozen=True)
class Uniqueness:
    # Together they must tell each row from the others.
    columns: Sequence[str]
    tolerance: float = 0


@dataclass(frozen=True)
class BoundRules:
    # With each column named as the delivery names it.
    of_cells: list[tuple[str, Rule]]
    unique: list[Uniqueness]
    # Earlier deliveries had these, so their absence is a breach and no mistake.
    gone: list[str]

    @property
    def columns(self) -> list[str]:
        names = [name for name, _ in self.of_cells] + [name for each in self.unique for name in each.columns]
        return list(dict.fromkeys(names))


def check_columns_exist(book: RuleBook, columns: Collection[str]) -> None:
    for name, rules in book.rules.items():
        for wanted in (name, *(other for rule in rules for other in _others(rule))):
            if not columns_like(wanted, list(columns)):
                raise InputError(f"rules.{name}: there is no column {wanted!r}. {suggest(wanted, columns)}")


def bind(book: RuleBook, dataset: Dataset, known: Collection[str]) -> BoundRules:
    """`known` are the columns of earlier deliveries."""
    summary = dataset.summary
    check_columns_exist(book, [*summary.columns, *known])
    bound = BoundRules([], [], [])
    declared_unique = set()
    for wanted, rules in book.rules.items():
        for rule in rules:
            names = [wanted, *_others(rule)]
            if gone := [name for name in names if not columns_like(name, list(summary.columns))]:
                bound.gone.extend(name for name in gone if name not in bound.gone)
                continue
            name = _in_delivery(wanted, summary)
            _check_it_fits(name, rule, dataset, is_new=name not in known)
            if rule.unique is not None:
                declared_unique.add(name)
            if rule.unique:
                bound.unique.append(Uniqueness([name], rule.tolerance))
            if rule.required or rule.bounds or rule.one_of or rule.pattern is not None:
                bound.of_cells.append((name, rule))
    ids = summary.columns_with("id")
    if ids and declared_unique.isdisjoint(ids):
        bound.unique.append(Uniqueness(ids))
    return bound


def _others(rule: Rule) -> list[str]:
    return [bound.column for bound in rule.bounds.values() if isinstance(bound, OtherColumn)]


def _in_delivery(wanted: str, summary: DataSummary) -> str:
    return wanted if wanted in summary.columns else columns_like(wanted, list(summary.columns))[0]


def _check_it_fits(name: str, rule: Rule, dataset: Dataset, is_new: bool) -> None:
    """Once a delivery has had the column, values of another type are the vendor's fault and not the rule's."""
    summary = dataset.summary
    role = summary.columns[name]
    if role in ("image", "text", "vector"):
        raise InputError(f"rules.{name}: no rule can be checked on a column that is read as vectors.")
    constant = [bound for bound in rule.bounds.values() if not isinstance(bound, OtherColumn)]
    if not constant or not is_new:
        return
    if isinstance(constant[0], datetime):
        if role == "numeric":
            raise InputError(f"rules.{name}: its bound is a date, but the column holds numbers.")
    elif column_kind(dataset.training_sample, name) == "text" and _holds_no_number(dataset, name):
        content = "dates" if summary.left_out.columns.get(name) == TIMESTAMPS else "text"
        if not (role == "label" and summary.label_cut):
            raise InputError(f"rules.{name}: its bound is a number, but the column holds {content}.")


def _holds_no_number(dataset: Dataset, name: str) -> bool:
    numbers, words = parse_numbers(dataset.training_sample, name)
    return len(words) > 0 and bool(np.isnan(numbers).all())
