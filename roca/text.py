"""Phrases that pages, artifacts and the terminal share."""

import re
import textwrap
from collections.abc import Sequence
from decimal import Decimal

# The last two ranges turn the direction of the text that follows.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SMALLEST_P = 1e-4
_LONGEST_NAME = 80
_LONGEST_REASON = 500
_EXPONENT_BELOW = 1e-9
_EXPONENT_FROM = 1e15
_FLOAT32_WHOLE = 1e5


def p_text(p_value: float) -> str:
    if p_value < _SMALLEST_P:
        return f"p < {_SMALLEST_P}"
    return f"p = {p_value:.2g}"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def percent(share: float) -> str:
    """A share in whole percent, or with more digits where that would read as none or as all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{share:.0%}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """Users' names within a sentence: "`a`, `b` and 3 more"."""
    quoted = [named(name) for name in names[:most]]
    if len(names) > most:
        quoted.append(f"{len(names) - most:,} more")
    if len(quoted) == 1:
        return quoted[0]
    return f"{', '.join(quoted[:-1])} and {quoted[-1]}"


def named(name: str) -> str:
    """A column, a class or a value within a sentence."""
    if len(name) > _LONGEST_NAME:
        name = name[:_LONGEST_NAME] + "…"
    return f"`{name}`"


def points(share: float) -> str:
    """A difference between two shares: 0.032 is "3.2 points"."""
    return f"{100 * share:.1f} points"


def span(shares: tuple[float, float]) -> str:
    """Such as "81% to 84%", or "100%" where the two read the same."""
    low, high = (percent(share) for share in shares)
    return low if low == high else f"{low} to {high}"


def readable(number: float, digits: int = 3) -> str:
    """A measurement to so many digits, or in whole: 0.0000123, 12.3 or 1,420."""
    rounded = f"{number + 0:.{digits}g}"
    if not _EXPONENT_BELOW <= abs(number) < _EXPONENT_FROM:
        return rounded
    if abs(number) >= 10 ** (digits - 1):
        return f"{number:,.0f}"
    return f"{Decimal(rounded):,f}"


def signed(number: float, digits: int = 3) -> str:
    """As `rounded`, with a plus sign before a positive number."""
    return f"{'+' if number > 0 else ''}{rounded(number, digits)}"


def rounded(number: float, digits: int = 3) -> str:
    """To so many digits, and written out: 1,000 and not 1e+03."""
    return readable(float(f"{number:.{digits}g}"), digits)


def between(ends: tuple[float, float]) -> str:
    """Such as "71.2 to 74", or one number where the two read the same."""
    return " to ".join(dict.fromkeys(map(rounded, ends)))


def in_full(number: float) -> str:
    """A cell's own number, without the digits that only a float32's widening has added."""
    return readable(number, 7 if abs(number) < _FLOAT32_WHOLE else 15)


def printable(text: object, keep: str = "") -> str:
    """Spell out control characters, other than those to `keep`, so that a label cannot steer a terminal."""

    def spelled_out(found: re.Match[str]) -> str:
        return found[0] if found[0] in keep else found[0].encode("unicode_escape").decode()

    return _CONTROL_CHARACTER.sub(spelled_out, str(text))


def one_line(error: Exception) -> str:
    """A library's message, which may run over many lines, as part of one of ours."""
    return textwrap.shorten(str(error), _LONGEST_REASON, placeholder=" …") or type(error).__name__
