"""Decide what each column is, and say why when it is left out."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.errors import quote_names
from roca.settings import ANNOTATIONS, ColumnSettings, Role, RoleOverride
from roca.spelling import role_setting, spelt
from roca.table.column_names import names_a_code
from roca.table.column_profile import MIN_CODES, ColumnProfile, UnreadableColumn
from roca.table.label_copies import label_association
from roca.table.profile import Profile
from roca.table.screening import TIMESTAMPS, holds_amounts, may_be_identifier, why_not_a_feature
from roca.table.values import as_categories, parse_numbers
from roca.table.vectors import may_spell_lists, parse_lists

CONSTANT = "constant"
ALL_MISSING = "every value is missing"
# Such a column tells nothing in this delivery, but may in the next.
UNINFORMATIVE = (CONSTANT, ALL_MISSING)
COPIES_LABEL = "copies the label"
ON_REQUEST = "left out on request"
NOT_NAMED = "not named as a feature"
NESTED = "bytes or nested values"
UNEQUAL_LISTS = "lists of unequal length"
SAVED_INDEX = "a saved pandas index"

# From these associations with the label on, a column is left out, or kept with a warning.
_COPY_ASSOCIATION = 0.99
_NEAR_COPY_ASSOCIATION = 0.85
# Beside so many different numbers, a word or two more likely stand for "missing" than make them all categories.
_MIN_QUANTITY_VALUES = 6
_MAX_MISSING_WORDS = 2
_QUOTED_CHARACTERS = 40
# The names that pandas gives an index, in Parquet and after a round trip through CSV.
_INDEX_NAME = re.compile(r"^(__index_level_\d+__|Unnamed: 0(\.\d+)?)$")
# As NumPy prints a long array.
_SHORTENED_LIST = r"^\[[-+\d.e,\s]+\.\.\.[-+\d.e,\s]+\]$"
_SINGLE_VALUE_KINDS = {"number", "untyped", "text", "boolean", "time"}


@dataclass(frozen=True)
class Decision:
    """A column's role, with what the user should be told of it."""

    role: Role
    # Why the column is ignored, if it is.
    reason: str | None = None
    warning: str | None = None

    @classmethod
    def ignored(cls, reason: str, warning: str | None = None) -> "Decision":
        return cls("ignored", reason=reason, warning=warning)


def decide(
    name: str,
    profile: Profile,
    sample: pa.Table,
    y: np.ndarray | None,
    settings: ColumnSettings,
    inherited: RoleOverride | None = None,
) -> Decision:
    """Decide a column's role, first from its profile and then from its values in the sample.

    `y` holds the class of each sampled row, if there is a label. A role that the user gave is never second-guessed,
    unless the column is constant or empty. One `inherited` from earlier deliveries also yields to a copy of the label.
    """
    override = settings.roles.get(name)
    decision = _decide_from_profile(name, profile, override or inherited)
    if decision.role not in ("numeric", "categorical"):
        return decision

    column = profile.columns[name]
    role = decision.role
    if reason := _why_uninformative(column, role, profile.rows):
        return Decision.ignored(reason)

    values = _sampled_values(sample, name, role, settings)
    if override is None:
        reason = None if inherited else why_not_a_feature(name, column, values, profile.rows)
        if role == "categorical" and (column.has_unclear_amounts or holds_amounts(values)):
            return _decide_for_amounts(name, column, values, usable_as_categories=reason is None)
        if role == "categorical":
            decision = Decision(role, warning=_warning_on_text(name, column, values))
        elif not reason and not inherited and may_be_identifier(name, values):
            advice = f"If it is an identifier, use {role_setting(name, 'id')}."
            decision = Decision(role, warning=f"Column {name!r} is a feature, though its values all differ. {advice}")
        if reason:
            return Decision.ignored(reason, decision.warning)

    if y is None:
        return decision
    return _decide_against_label(name, decision, label_association(values, y), overridden=override is not None)


def fits_role(column: ColumnProfile, role: RoleOverride) -> bool:
    """Whether every cell of the column can be read in this role."""
    return _kinds_fit(column, role) and not (role == "numeric" and column.non_numbers)


def _kinds_fit(column: ColumnProfile, role: RoleOverride) -> bool:
    if role != "vector":
        return column.kinds.keys() <= _SINGLE_VALUE_KINDS
    return (column.kinds.keys() <= {"vector"} or column.spells_lists) and len(column.lengths) == 1


def _decide_from_profile(name: str, profile: Profile, override: RoleOverride | None) -> Decision:
    """The role that the user asked for, or else the one that the column's type suggests."""
    column = profile.columns[name]
    if override == "ignored":
        return Decision.ignored(ON_REQUEST)
    if not column.present and override not in ANNOTATIONS:
        return Decision.ignored(ALL_MISSING)
    if override is not None:
        _check_override(name, column, override)
        return Decision(override)
    if name in profile.saved_index or _INDEX_NAME.match(name):
        return Decision.ignored(SAVED_INDEX)
    return _decide_from_kind(name, column, profile.rows)


def _check_override(name: str, column: ColumnProfile, role: RoleOverride) -> None:
    if not _kinds_fit(column, role):
        raise UnreadableColumn(f"Column {name!r} cannot be read as {role}.", "values of another type")
    stray = column.first_non_number
    if role == "numeric" and stray:
        text = stray.text[:_QUOTED_CHARACTERS]
        raise UnreadableColumn(
            f"Column {name!r} is to be numeric, but holds {text!r} in {stray.part}. {_if_missing()}.",
            f"text such as {text!r}",
        )


def _if_missing() -> str:
    return f"If that means 'missing', say so with {spelt(flag='--missing-value', python='missing_values=')}"


def _decide_from_kind(name: str, column: ColumnProfile, rows: int) -> Decision:
    kind = column.kind(name)
    if kind == "vector" or column.spells_vectors:
        if not column.lengths:
            return Decision.ignored(ALL_MISSING)
        return Decision("vector") if len(column.lengths) == 1 else Decision.ignored(UNEQUAL_LISTS)
    if kind == "time":
        return Decision.ignored(TIMESTAMPS)
    if kind in ("image", "other"):
        return Decision.ignored(NESTED)
    if column.is_numeric(rows):
        return Decision("numeric")
    stray = column.first_non_number
    if kind == "boolean" or stray is None:
        return Decision("categorical")
    # Measurements with a stray word among them would make nonsense as categories, so the user must choose.
    mostly_numbers = column.numbers.count > column.non_numbers
    are_codes = names_a_code(name) or (len(column.codes) >= MIN_CODES and not column.has_fractions)
    if kind == "number" or (column.has_many_values and mostly_numbers and not are_codes):
        text = stray.text[:_QUOTED_CHARACTERS]
        raise UnreadableColumn(
            f"Column {name!r} holds numbers, but also {text!r} in {stray.part}. "
            f"{_if_missing()}; otherwise use {role_setting(name, 'categorical')}, or the role ignored.",
            f"text such as {text!r}",
        )
    return Decision("categorical")


def _why_uninformative(column: ColumnProfile, role: Role, rows: int) -> str | None:
    """One of `UNINFORMATIVE`, or None if the column varies."""
    if role == "numeric":
        if not column.numbers.count:
            return ALL_MISSING
        is_constant = column.numbers.low == column.numbers.high
    else:
        # Among categories, a gap is a value of its own.
        is_constant = column.counts_complete and len(column.counts) == 1 and column.present == rows
    return CONSTANT if is_constant else None


def _sampled_values(sample: pa.Table, name: str, role: Role, settings: ColumnSettings) -> pa.Array:
    """The column as float64 if it is numeric, or else as text. Gaps are null."""
    if role == "numeric":
        return pa.array(parse_numbers(sample, name, settings.missing_values).numbers, from_pandas=True)
    return as_categories(sample, name)


def _warning_on_text(name: str, column: ColumnProfile, values: pa.Array) -> str | None:
    """Warn of text that was meant as numbers or as vectors."""
    if not column.non_numbers and column.has_many_values and column.is_numbered and not column.may_be_codes:
        setting = role_setting(name, "numeric")
        return f"Column {name!r} holds whole numbers as text, taken for codes. If they are not, use {setting}."
    distinct = values.drop_null().unique()
    if len(distinct) < _MIN_QUANTITY_VALUES:
        return None
    if pc.any(pc.match_substring_regex(distinct, _SHORTENED_LIST)).as_py():
        return f"Column {name!r} holds lists that were cut short with '...' when they were saved. Save it as Parquet."
    if (
        may_spell_lists(pa.chunked_array([distinct]))
        and 0 < len(distinct) - parse_lists(distinct)[1] < len(distinct) / 2
    ):
        return f"Column {name!r} holds lists of numbers, but also other text, so it was not read as vectors."
    numbers, words = parse_numbers(pa.table({name: distinct}), name)
    is_quantity = np.count_nonzero(~np.isnan(numbers)) >= _MIN_QUANTITY_VALUES and not names_a_code(name)
    if not is_quantity or not 0 < len(words) <= _MAX_MISSING_WORDS:
        return None
    quoted = quote_names(word[:_QUOTED_CHARACTERS] for word in words.to_pylist())
    return f"Column {name!r} was not read as numbers, since it also holds {quoted}. {_if_missing()}."


def _decide_for_amounts(name: str, column: ColumnProfile, values: pa.Array, usable_as_categories: bool) -> Decision:
    """Say how to make numbers of text such as "12 kg". Until then, it is categories at best."""
    example = values.drop_null()[0].as_py()
    warning = f"Column {name!r} holds text such as {example!r}. Remove the unit to use it as numbers."
    if len(column.units) > 1:
        warning = f"Column {name!r} mixes the units {quote_names(sorted(column.units))}. Convert it to one."
    elif column.ambiguous_amount:
        warning = (
            f"The point of {column.ambiguous_amount!r} in column {name!r} could separate thousands. "
            f"If it does, remove it. If it is a decimal mark, use {role_setting(name, 'numeric')}."
        )
    if usable_as_categories:
        return Decision("categorical", warning=warning)
    return Decision.ignored("numbers with a unit", warning)


def _decide_against_label(name: str, decision: Decision, association: float, overridden: bool) -> Decision:
    """Leave out a copy of the label, and warn of a near copy."""
    if association >= _COPY_ASSOCIATION and not overridden:
        return Decision.ignored(COPIES_LABEL)
    if association >= _NEAR_COPY_ASSOCIATION:
        return Decision(
            decision.role,
            warning=f"Column {name!r} nearly copies the label. If it was derived from the label, it alone can make "
            f"the data look anticausal: leave it out with {role_setting(name, 'ignored')}.",
        )
    return decision
