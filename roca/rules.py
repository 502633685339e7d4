"""What a user can declare about a column. Importable without NumPy, as `roca --help` needs."""

import contextlib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    model_validator,
)

from roca.errors import suggest
from roca.settings import Settings

BOUNDS = ("min", "above", "max", "below")


class OtherColumn(Settings):
    column: str


def _as_bound(given: Any) -> "float | datetime | OtherColumn":
    if isinstance(given, Mapping | OtherColumn):
        if isinstance(given, Mapping) and set(given) != {"column"}:
            raise ValueError("another column is named as {column: NAME}")
        return OtherColumn.model_validate(given)
    if not isinstance(given, bool):
        with contextlib.suppress(TypeError, ValueError):
            if math.isfinite(number := float(given)):
                return number
        with contextlib.suppress(TypeError, ValueError):
            moment = datetime.fromisoformat(given.isoformat() if isinstance(given, date) else given)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise ValueError(f"{given!r} is neither a number, a date such as 2026-01-31, nor {{column: NAME}}")


def _as_written(bound: "float | datetime | OtherColumn") -> object:
    if isinstance(bound, OtherColumn):
        return {"column": bound.column}
    return bound.isoformat() if isinstance(bound, datetime) else bound


def _as_values(given: Any) -> tuple[object, ...]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise ValueError(f"it takes a list of values, not {given!r}")
    # NumPy's scalars become Python's.
    values = [value.item() if hasattr(value, "item") else value for value in given if value is not None]
    if any(isinstance(value, Mapping | list | tuple | set) for value in values):
        raise ValueError("each of its values must be a single one")
    if not values:
        raise ValueError("it needs at least one value")
    return tuple(value if isinstance(value, str | int | float) else str(value) for value in values)


def whole_cell(pattern: str) -> str:
    return f"^(?:{pattern})$"


def _compiles(pattern: str) -> str:
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        for form in (pattern, whole_cell(pattern)):
            pc.match_substring_regex(pa.array([""]), form)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{pattern!r} is not a regular expression that RE2 takes: {error}") from None
    return pattern


Bound = Annotated[float | datetime | OtherColumn, PlainValidator(_as_bound), PlainSerializer(_as_written)]


class Rule(Settings):
    """An empty cell breaks only `required`."""

    required: StrictBool = False
    # With None, only an id must be unique.
    unique: StrictBool | None = None
    min: Bound | None = None
    max: Bound | None = None
    above: Bound | None = None
    below: Bound | None = None
    one_of: Annotated[tuple[Any, ...], BeforeValidator(_as_values)] | None = None
    pattern: Annotated[str, AfterValidator(_compiles)] | None = Field(None, description="It must match the whole cell.")
    tolerance: float = Field(0, ge=0, lt=1, description="The share of the rows that may break the rule.")

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, keys: object) -> object:
        if isinstance(keys, Rule):
            return keys
        if not isinstance(keys, Mapping):
            raise ValueError(f"a rule is written as keys with values, such as {{min: 0}}, not as {keys!r}")
        for key in keys.keys() - cls.model_fields.keys():
            raise ValueError(f"a rule has no key {key!r}. {suggest(str(key), cls.model_fields)}")
        if all(value is None for key, value in keys.items() if key != "tolerance"):
            raise ValueError("the rule says nothing about the column")
        return keys

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        constant: dict[str, Any] = {
            key: bound for key, bound in self.bounds.items() if not isinstance(bound, OtherColumn)
        }
        if len({type(bound) for bound in constant.values()}) > 1:
            raise ValueError("its bounds must all be numbers, or all be dates")
        for lower in constant.keys() & {"min", "above"}:
            for upper in constant.keys() & {"max", "below"}:
                may_be_equal = (lower, upper) == ("min", "max")
                if constant[lower] > constant[upper] or (constant[lower] == constant[upper] and not may_be_equal):
                    raise ValueError(f"no value can meet both its {lower} and its {upper}")
        return self

    @property
    def bounds(self) -> dict[str, float | datetime | OtherColumn]:
        return {key: bound for key in BOUNDS if (bound := getattr(self, key)) is not None}


def _not_empty(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    if not rules:
        raise ValueError("the list of rules is empty")
    return rules


def _as_lists(rules: object) -> object:
    """A column has one rule, or a list of them, each with its own tolerance."""
    if not isinstance(rules, Mapping):
        return rules
    return {str(name): own if isinstance(own, list | tuple) else [own] for name, own in rules.items()}


Rules = Annotated[dict[str, Annotated[tuple[Rule, ...], AfterValidator(_not_empty)]], BeforeValidator(_as_lists)]


class RuleSettings(Settings):
    rules: Rules = Field(default_factory=dict)


@dataclass(frozen=True)
class RuleBook:
    rules: Mapping[str, Sequence[Rule]] = field(default_factory=dict)
    # The terms of a data contract that no rule can express.
    unchecked_terms: Sequence[str] = ()
    # Only the contract has rules for these. It was not written for RoCA, so it may describe what RoCA cannot check.
    only_in_contract: Collection[str] = ()
