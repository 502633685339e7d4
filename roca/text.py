"""Phrases that pages, artifacts and the terminal share."""

from collections.abc import Sequence

_SMALLEST_P = 1e-4
_LONGEST_NAME = 80
_WHOLE_FROM = 100
_EXPONENT_FROM = 1e15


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


def readable(number: float) -> str:
    """A measurement to three digits, or in whole: 0.0123, 12.3 or 1,420."""
    if _WHOLE_FROM <= abs(number) < _EXPONENT_FROM:
        return f"{number:,.0f}"
    return f"{number:.3g}"
