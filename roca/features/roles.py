"""Decide what each column is, and say why when it is left out."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.errors import InputError
from roca.features.profile import ColumnProfile, Profile
from roca.features.values import Kind, as_categories, parse_numbers
from roca.settings import ColumnSettings, Role

CONSTANT, ALL_MISSING = "constant", "every value is missing"
# Such a column tells nothing in this delivery, but may in the next.
UNINFORMATIVE = (CONSTANT, ALL_MISSING)

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|idx|index)\s*$)|[a-z](Id|ID)$")
_INDEX_NAME = re.compile(r"^(__index_level_\d+__|Unnamed: 0(\.\d+)?)$")
_DATE = r"^\s*(\d{4}[-/]\d{1,2}[-/]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{4}|\d{1,2}/\d{1,2}/\d\d)([T ]\d{1,2}:\d\d.*)?\s*$"
_AMOUNT = r"^-?([$€£¥] ?-?\d[\d., ]*|[A-Z]{3} \d[\d., ]*|\d[\d., ]*([$€£¥%]| [\pL°/]{1,5}))$"
_ROLE_KINDS = {
    "numeric": {"number", "untyped", "text", "boolean", "time"},
    "categorical": {"number", "untyped", "text", "boolean", "time"},
    "vector": {"vector"},
}


@dataclass(frozen=True)
class Decision:
    role: Role
    reason: str | None = None
    warning: str | None = None


def decide(name: str, profile: Profile, sample: pa.Table, y: np.ndarray | None, settings: ColumnSettings) -> Decision:
    column, role = profile.columns[name], settings.roles.get(name)
    if role == "ignored":
        return Decision("ignored", "left out on request")
    if not column.present:
        return Decision("ignored", ALL_MISSING)
    chosen = role is not None
    if role is None:
        if name in profile.saved_index or _INDEX_NAME.match(name):
            return Decision("ignored", "a saved pandas index")
        decision = _by_kind(name, column, column.kind(name))
        if decision.role == "ignored":
            return decision
    else:
        _check_override(name, column, role)
        decision = Decision(role)
    if decision.role == "vector":
        return decision
    if decision.role == "numeric" and not column.numbers.count:
        return Decision("ignored", ALL_MISSING)
    if _is_constant(column, decision.role, profile.rows):
        return Decision("ignored", CONSTANT)
    values = _comparable(sample, name, decision.role, settings)
    reason = None if chosen else _not_a_feature(name, column, values, profile.rows)
    if (
        not chosen
        and decision.role == "categorical"
        and pc.mean(pc.match_substring_regex(values, _AMOUNT)).as_py() == 1
    ):
        example = values.drop_null()[0].as_py()
        warning = f"Column {name!r} holds text such as {example!r}. Remove the unit to use it as numbers."
        return (
            Decision("ignored", "numbers with a unit", warning) if reason else Decision("categorical", warning=warning)
        )
    if reason:
        return Decision("ignored", reason)
    likeness = _likeness(values, y) if y is not None else 0.0
    if likeness >= 0.99 and not chosen:
        return Decision("ignored", "copies the label")
    if likeness >= 0.85:
        return Decision(
            decision.role,
            warning=f"Column {name!r} nearly copies the label. If it was derived from the label, it alone can make "
            f"the data look anticausal: leave it out with --role {name}=ignored.",
        )
    return decision


def _by_kind(name: str, column: ColumnProfile, kind: Kind) -> Decision:
    if kind == "vector":
        equal = len(column.lengths) == 1 and 0 not in column.lengths
        return Decision("vector") if equal else Decision("ignored", "lists of unequal length")
    if kind == "time":
        return Decision("ignored", "timestamps")
    if kind in ("image", "other"):
        return Decision("ignored", "bytes or nested values")
    if column.all_numbers:
        return Decision("numeric")
    if kind == "boolean" or not column.first_non_number:
        return Decision("categorical")
    many_values = not column.counts_complete or len(column.counts) > 20
    if kind == "number" or (many_values and column.numbers.count > column.non_numbers):
        value, part = column.first_non_number
        raise InputError(
            f"Column {name!r} holds numbers, but also {value[:40]!r} in {part}. If that means 'missing', say so with "
            f"--missing-value; otherwise use --role {name}=categorical or =ignored."
        )
    return Decision("categorical")


def _check_override(name: str, column: ColumnProfile, role: str) -> None:
    if column.kinds.keys() - _ROLE_KINDS[role] or len(column.lengths) > 1:
        raise InputError(f"Column {name!r} cannot be read as {role}.")
    if role == "numeric" and column.first_non_number:
        value, part = column.first_non_number
        raise InputError(
            f"Column {name!r} is to be numeric, but holds {value[:40]!r} in {part}. "
            "If that means 'missing', say so with --missing-value."
        )


def _is_constant(column: ColumnProfile, role: Role, rows: int) -> bool:
    if role == "numeric":
        return column.numbers.low == column.numbers.high
    return column.counts_complete and len(column.counts) == 1 and column.present == rows


def _comparable(sample: pa.Table, name: str, role: Role, settings: ColumnSettings) -> pa.Array:
    if role == "numeric":
        return pa.array(parse_numbers(sample, name, settings.missing_values)[0], from_pandas=True)
    return as_categories(sample, name)


def _not_a_feature(name: str, column: ColumnProfile, values: pa.Array, rows: int) -> str | None:
    present = values.drop_null()
    if len(present) < 10:
        return None
    is_text = pa.types.is_string(present.type)
    if not is_text and (present.to_numpy() % 1).any():
        return None
    distinct = len(present.unique()) / len(present)
    if not is_text:
        numbered = distinct == 1 and column.numbers.high - column.numbers.low < 1.05 * rows
        return "an identifier" if numbered or (distinct > 0.5 and _ID_NAME.search(name)) else None
    if pc.mean(pc.match_substring_regex(present, _DATE)).as_py() > 0.9:
        return "timestamps"
    # A sample overstates how many values are unique, so the whole column's counts have the last word.
    if distinct > 0.5 and not (column.counts_complete and len(column.counts) < 0.5 * column.present):
        prose = pc.mean(pc.count_substring(present, " ")).as_py() >= 2
        return "free text (audit it with --text)" if prose else "an identifier: nearly every value is different"
    return None


def _likeness(values: pa.Array, y: np.ndarray) -> float:
    """1 if the column and the label determine each other, and about 0 if neither says anything of the other."""
    coded = values.dictionary_encode(null_encoding="encode")
    levels, classes = len(coded.dictionary), int(y.max()) + 1
    if not 1 < levels <= 2 * classes or len(np.unique(y)) < 2:
        return 0.0
    table = np.bincount(coded.indices.to_numpy() * classes + y, minlength=levels * classes).reshape(levels, classes)
    # Goodman and Kruskal's lambda in both directions, so that a large majority class earns nothing.
    modes = [(table.max(axis).sum(), table.sum(1 - axis).max()) for axis in (0, 1)]
    return float(min((within - overall) / (len(y) - overall) for within, overall in modes))
