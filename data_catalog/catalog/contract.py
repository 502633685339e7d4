"""Read the rules of a file in the Open Data Contract Standard, version 3, and name the terms that give no rule."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import yaml
from pydantic import ValidationError

from data_catalog.storage.locations import Location
from roca.errors import InputError, suggest
from roca.rules import Rule, RuleBook, RuleSettings
from roca.settings import first_problem
from roca.text import named

if TYPE_CHECKING:
    from open_data_contract_standard.model import DataQuality, OpenDataContractStandard, SchemaObject, SchemaProperty

_BOUNDS = {"minimum": "min", "maximum": "max", "exclusiveMinimum": "above", "exclusiveMaximum": "below"}
_PATTERNS_OF_TYPES = {
    "integer": r"\s*[+-]?\d+(\.0*)?(e\+?\d+)?\s*",
    "number": r"(?i)\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*",
}
# RE2 repeats nothing more often.
_LONGEST_LENGTH = 1000
# It lies between any two shares of real row counts, and so turns "less than" into "at most".
_JUST_UNDER = 1 - 1e-6

_Keys = dict[str, Any]


def read_contract(file: Location, table: str) -> RuleBook:
    """A contract may describe several tables. Then the one with this name is taken."""
    contract = _parsed(file)
    schema = _schema_of(contract, table, file)
    rules: dict[str, list[_Keys]] = {}
    unchecked = [f"the table's quality check {named(_title(check))}" for check in schema.quality or ()]
    unchecked += ["the table's relationships"] if schema.relationships else []
    unchecked += [f"the service level {named(str(level.property))}" for level in contract.slaProperties or ()]
    key = [each for each in schema.properties or () if each.primaryKey]
    if len(key) > 1:
        unchecked.append("the primary key of several columns, unless each has the role id")
    for column in schema.properties or ():
        name = column.physicalName or column.name or ""
        # A rule that asks for nothing still needs its column.
        rules[name] = [{"required": False}]
        for term, keys in _terms(column, is_whole_key=key == [column]):
            if keys is None:
                unchecked.append(f"{term} of {named(name)}")
            else:
                rules[name].append(keys)
    try:
        return RuleBook(RuleSettings.model_validate({"rules": rules}).rules, unchecked)
    except ValidationError as error:
        raise InputError(f"The contract {file} holds a mistaken rule: {first_problem(error)}") from None


def _parsed(file: Location) -> "OpenDataContractStandard":
    try:
        from open_data_contract_standard.model import OpenDataContractStandard
    except ImportError:
        raise InputError('Reading a data contract needs an extra: pip install "roca[contracts]"') from None
    content = file.read_if_present()
    if content is None:
        raise InputError(f"There is no contract at {file}.")
    try:
        return OpenDataContractStandard.from_string(content.decode("utf-8-sig"))
    except ValidationError as error:
        reason = first_problem(error)
    except (yaml.YAMLError, UnicodeError, TypeError, ValueError, RecursionError):
        reason = "it is no YAML file of keys and values"
    raise InputError(f"{file} does not follow the Open Data Contract Standard: {reason}")


def _schema_of(contract: "OpenDataContractStandard", table: str, file: Location) -> "SchemaObject":
    schemas = contract.schema_ or []
    if not schemas:
        raise InputError(f"The contract {file} has no schema, and so no rules.")
    fitting = schemas if len(schemas) == 1 else [each for each in schemas if table in (each.name, each.physicalName)]
    if not fitting:
        names = [str(each.name) for each in schemas]
        raise InputError(
            f"The contract {file} describes several tables, but none named {table!r}. {suggest(table, names)}"
        )
    return fitting[0]


def _terms(column: "SchemaProperty", is_whole_key: bool) -> Iterator[tuple[str, _Keys | None]]:
    """Each term of the column, with the keys of its rule, or None if no rule can express it."""
    if column.required or column.primaryKey:
        yield "required", {"required": True}
    if column.unique or is_whole_key:
        yield "unique", {"unique": True}
    if column.enum:
        yield "enum", {"one_of": [each.value for each in column.enum]}
    if column.logicalType in _PATTERNS_OF_TYPES:
        yield "the type", {"pattern": _PATTERNS_OF_TYPES[column.logicalType]}
    elif column.logicalType not in (None, "string"):
        yield f"the type {column.logicalType}", None
    options = column.logicalTypeOptions or {}
    for option, value in options.items():
        yield option, _option_keys(option, value, options, column.logicalType)
    for check in column.quality or ():
        yield f"the quality check {named(_title(check))}", _quality_keys(check)
    for term in ("relationships", "properties", "items"):
        if getattr(column, term):
            yield f"the {term}", None


def _option_keys(option: str, value: Any, options: _Keys, logical_type: str | None) -> _Keys | None:
    if option in _BOUNDS and logical_type != "time":
        # Before version 3.1, an exclusive bound was a flag beside the inclusive one.
        if isinstance(value, bool):
            inclusive = options.get(option.removeprefix("exclusive").lower())
            return {_BOUNDS[option]: inclusive} if value and inclusive is not None else {"required": False}
        return {_BOUNDS[option]: value}
    if option == "pattern":
        return _anywhere(value)
    if option in ("minLength", "maxLength") and isinstance(value, int) and value <= _LONGEST_LENGTH:
        return {"pattern": f"(?s).{{{value},}}" if option == "minLength" else f"(?s).{{0,{value}}}"}
    return None


def _anywhere(pattern: object) -> _Keys | None:
    """The standard's patterns may match any part of a cell. They may also look around or back, which RE2 cannot."""
    keys = {"pattern": f"(?s:.*)(?:{pattern})(?s:.*)"}
    try:
        Rule.model_validate(keys)
    except ValidationError:
        return None
    return keys


def _quality_keys(check: "DataQuality") -> _Keys | None:
    tolerance = _tolerance(check)
    arguments = check.arguments or {}
    metric = check.metric or check.rule
    keys: _Keys | None = None
    if metric in ("nullValues", "missingValues") and all(
        each in (None, "") for each in arguments.get("missingValues") or ()
    ):
        keys = {"required": True}
    elif metric == "duplicateValues" and not arguments:
        keys = {"unique": True}
    elif metric == "invalidValues" and arguments.keys() == {"validValues"}:
        keys = {"one_of": arguments["validValues"]}
    elif metric == "invalidValues" and arguments.keys() == {"pattern"}:
        keys = _anywhere(arguments["pattern"])
    return None if keys is None or tolerance is None else keys | {"tolerance": min(tolerance, _JUST_UNDER)}


def _tolerance(check: "DataQuality") -> float | None:
    """A tolerance is a share, so of the limits in rows it can only express none at all."""
    if check.mustBe == 0 or check.mustBeLessOrEqualTo == 0 or (check.unit != "percent" and check.mustBeLessThan == 1):
        return 0.0
    if check.unit != "percent":
        return None
    if check.mustBeLessThan is not None:
        return _JUST_UNDER * check.mustBeLessThan / 100
    return None if check.mustBeLessOrEqualTo is None else check.mustBeLessOrEqualTo / 100


def _title(check: "DataQuality") -> str:
    return check.name or check.metric or check.rule or check.description or check.type or "without a name"
