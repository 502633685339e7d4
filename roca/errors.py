"""Errors that a user can act on."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The data or the settings cannot be audited. The message is one line that says why."""


def suggest(wanted: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or else the first few."""
    names = list(known)
    by_lower = {name.lower(): name for name in names}
    if nearest := difflib.get_close_matches(wanted.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[nearest[0]]!r}?"
    return f"There are: {quote_names(names)}." if names else "There are none."


def quote_names(names: Iterable[str], most: int = 8) -> str:
    quoted = [repr(name) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
