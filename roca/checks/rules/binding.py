"""Find the columns that rules name, and refuse a rule that cannot be meant for them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from roca.errors import InputError, suggest
from roca.rules import OtherColumn, Rule, RuleBook
from roca.table.dataset import Dataset
from roca.table.parts import columns_like
from roca.table.precedent import Precedent
from roca.table.properties import is_numeric_property, property_name, property_roles, ruled_properties
from roca.table.roles import NESTED, UNEQUAL_LISTS
from roca.table.screening import TIMESTAMPS
from roca.table.summary import DataSummary
from roca.table.values import as_seconds, column_kind, parse_numbers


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
    # The contract's terms for these cannot be checked.
    unreadable: list[str]

    @property
    def columns(self) -> list[str]:
        names = [name for name, _ in self.of_cells] + [name for each in self.unique for name in each.columns]
        return list(dict.fromkeys(names))


def _check_columns_exist(book: RuleBook, columns: Collection[str]) -> None:
    for name, rules in book.rules.items():
        for wanted in (name, *(other for rule in rules for other in _others(rule))):
            if not columns_like(wanted, list(columns)):
                raise InputError(f"rules.{name}: there is no column {wanted!r}. {suggest(wanted, columns)}")


def bind(book: RuleBook, dataset: Dataset, precedent: Precedent) -> BoundRules:
    summary = dataset.summary
    properties = ruled_properties(summary) if book.rules else []
    known = [*summary.columns, *properties]
    of_absent_texts = property_roles(dict.fromkeys(precedent.columns - summary.columns.keys(), "text"))
    _check_columns_exist(book, [*known, *precedent.columns, *of_absent_texts])
    bound = BoundRules([], [], [], [])
    declared_unique = set()
    for wanted, rules in book.rules.items():
        for rule in rules:
            names = [wanted, *_others(rule)]
            if gone := [name for name in names if not columns_like(name, known)]:
                bound.gone.extend(name for name in gone if name not in bound.gone)
                continue
            name = _in_delivery(wanted, known)
            if name in summary.columns and not _has_single_values(name, summary):
                if wanted not in book.only_in_contract:
                    raise InputError(f"rules.{wanted}: {_why_no_rules(name, summary)}")
                bound.unreadable.append(name)
                continue
            _check_its_bounds_fit(name, rule, dataset, precedent, known)
            if rule.unique and name not in summary.columns:
                raise InputError(f"rules.{wanted}: a property cannot be required to be unique.")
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


def _in_delivery(wanted: str, known: Sequence[str]) -> str:
    return wanted if wanted in known else columns_like(wanted, known)[0]


def _why_no_rules(name: str, summary: DataSummary) -> str:
    example = {"image": "width", "text": "length"}.get(summary.columns[name])
    if example:
        return f"give the rule to one of its properties, such as {property_name(name, example)}."
    return "no rule can be checked on vectors, bytes or nested values."


def _has_single_values(name: str, summary: DataSummary) -> bool:
    is_left_out = summary.left_out.columns.get(name) in (NESTED, UNEQUAL_LISTS)
    return summary.columns[name] not in ("image", "text", "vector") and not is_left_out


def _check_its_bounds_fit(name: str, rule: Rule, dataset: Dataset, precedent: Precedent, known: Sequence[str]) -> None:
    """Where earlier deliveries held what the bound needs, anything else is the vendor's fault and not the rule's."""
    content = _content_of(name, dataset)
    before = {"numbers": precedent.roles.get(name) == "numeric", "dates": precedent.left_out.get(name) == TIMESTAMPS}
    for bound in rule.bounds.values():
        if isinstance(bound, OtherColumn):
            needed = _content_of(_in_delivery(bound.column, known), dataset)
            said = f"{bound.column!r} holds {needed}"
        else:
            needed = "dates" if isinstance(bound, datetime) else "numbers"
            said = f"its bound is a {needed.removesuffix('s')}"
        if content and needed and (content != needed or content == "text") and not before.get(needed):
            raise InputError(f"rules.{name}: {said}, but the column holds {content}.")


def _content_of(name: str, dataset: Dataset) -> str | None:
    """What the sampled cells are, or None if there are none to tell by."""
    summary = dataset.summary
    sample = dataset.training_sample
    if name not in summary.columns:
        return "numbers" if is_numeric_property(name) else "text"
    if column_kind(sample, name) == "number":
        return "numbers" if sample[name].null_count < sample.num_rows else None
    numbers, words = parse_numbers(sample, name)
    if not np.isnan(numbers).all():
        return "numbers"
    if not len(words):
        return None
    return "text" if np.isnan(as_seconds(words.to_numpy(zero_copy_only=False))).all() else "dates"
