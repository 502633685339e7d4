"""What the user should know of the way that the columns were understood."""

from roca.errors import quote_names
from roca.table.encoding import MAX_CATEGORIES, CategoricalColumn, Encoder
from roca.table.exports import BOOKKEEPING
from roca.table.profile import Profile
from roca.table.roles import COPIES_LABEL, NOT_NAMED, ON_REQUEST, SAVED_INDEX, UNINFORMATIVE, Decision
from roca.table.screening import IDENTIFIER, TIMESTAMPS

# A table can have thousands of columns with the same problem.
_MAX_COLUMN_WARNINGS = 10
_NO_LOSS = (*UNINFORMATIVE, COPIES_LABEL, NOT_NAMED, ON_REQUEST, SAVED_INDEX, BOOKKEEPING)
_BYTES_A_VALUE = 8
_LONGEST_IDENTIFIER = 80
# What an identifier or a date counts for. Most tables have a few, and lose nothing with them.
_SHARE_OF_A_VALUE = 0.25


def column_warnings(profile: Profile, decisions: dict[str, Decision], encoder: Encoder) -> list[str]:
    warnings = [decision.warning for decision in decisions.values() if decision.warning]
    warnings = warnings[:_MAX_COLUMN_WARNINGS]
    capped = [column.name for column in encoder.columns if isinstance(column, CategoricalColumn) and column.capped]
    if capped:
        warnings.append(f"In {quote_names(capped)}, all but the {MAX_CATEGORIES - 1} commonest values count as one.")
    return warnings + _warning_on_what_is_left_out(profile, decisions)


def _warning_on_what_is_left_out(profile: Profile, decisions: dict[str, Decision]) -> list[str]:
    """Warn if the columns that could not be used hold more values than the features do."""
    used = 0.0
    unused = {}
    for name, decision in decisions.items():
        column = profile.columns[name]
        size = column.size / profile.rows
        if decision.role in ("numeric", "categorical", "vector"):
            used += max(column.lengths, default=1) if decision.role == "vector" else 1
        elif decision.reason and decision.reason.startswith((IDENTIFIER, TIMESTAMPS)) and size < _LONGEST_IDENTIFIER:
            unused[name] = _SHARE_OF_A_VALUE
        elif decision.reason and not decision.reason.startswith(_NO_LOSS):
            unused[name] = max(1, size / _BYTES_A_VALUE)
    if not used or sum(unused.values()) <= used or any(each.role in ("image", "text") for each in decisions.values()):
        return []
    largest = sorted(unused, key=lambda name: -unused[name])
    return [
        f"Most of the information is in columns that were left out: {quote_names(largest, most=4)}. "
        f"The verdict says nothing of them. {largest[0]!r} is left out as {decisions[largest[0]].reason}."
    ]
