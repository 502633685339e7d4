"""What the user should know of the way that the columns were understood."""

from collections import Counter

from roca.errors import quote_names
from roca.features.encoding import MAX_CATEGORIES, CategoricalColumn, Encoder
from roca.features.parts import normalise_name
from roca.features.profile import Profile
from roca.features.roles import Decision

# A table can have thousands of columns with the same problem.
_MAX_COLUMN_WARNINGS = 10


def column_warnings(profile: Profile, decisions: dict[str, Decision], encoder: Encoder) -> list[str]:
    warnings = [decision.warning for decision in decisions.values() if decision.warning]
    warnings = warnings[:_MAX_COLUMN_WARNINGS]
    respelled = _respelled_columns(profile)
    if respelled:
        warnings.append(
            f"The columns {quote_names(respelled)} look like one that shards spell differently. They are kept apart."
        )
    capped = [column.name for column in encoder.columns if isinstance(column, CategoricalColumn) and column.capped]
    if capped:
        warnings.append(f"In {quote_names(capped)}, all but the {MAX_CATEGORIES - 1} commonest values count as one.")
    return warnings


def _respelled_columns(profile: Profile) -> list[str]:
    """The columns with gaps whose names differ only in case, padding or Unicode form."""
    with_gaps = [name for name, column in profile.columns.items() if column.present < profile.rows]
    spellings = Counter(normalise_name(name) for name in with_gaps)
    return [name for name in with_gaps if spellings[normalise_name(name)] > 1]
