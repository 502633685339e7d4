"""Errors that a user can act on."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The data or the settings cannot be audited. The message is one line that says why.

    Examples
    --------
    >>> import roca
    >>> try:
    ...     roca.audit([[0.1], [0.7]] * 5, ["a", "b"] * 5)
    ... except roca.InputError as error:
    ...     print(error)
    Too few rows: 10. An audit needs at least 20.
    """


class Untestable(InputError):
    """The rows can be read, and checked for faults, but they are unfit for the tests of direction."""


class TooFewLabels(Untestable):
    """There are rows enough, but they have next to no labels, or a single class."""


class Unavailable(OSError):
    """Storage, a server or time failed the work, and not the input. The message is one line that says which."""


class OutOfTime(Unavailable):
    """The work was given up, and some of it may still be running."""


def suggest(wanted: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or else the first few."""
    names = list(known)
    if not names:
        return "There are none."
    by_lower_case = {name.lower(): name for name in names}
    matches = difflib.get_close_matches(wanted.lower(), by_lower_case, n=1)
    if matches:
        nearest = by_lower_case[matches[0]]
        return f"Did you mean {nearest!r}?"
    return f"There are: {quote_names(names)}."


def quote_names(names: Iterable[str], most: int = 8) -> str:
    """List the first few names for a message, and count the rest: "'a', 'b' and 3 more"."""
    quoted = [repr(name) for name in names]
    listed = ", ".join(quoted[:most])
    if len(quoted) > most:
        return f"{listed} and {len(quoted) - most:,} more"
    return listed
