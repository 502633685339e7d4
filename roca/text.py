"""Phrases that pages, artifacts and the terminal share."""

_SMALLEST_P = 1e-4


def p_text(p_value: float) -> str:
    if p_value < _SMALLEST_P:
        return f"p < {_SMALLEST_P}"
    return f"p = {p_value:.2g}"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
