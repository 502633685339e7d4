"""A small chart of bars, which pages draw as text and inline SVG. Importable without NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from roca.text import percent, readable

Unit = Literal["share", "count", "number", "points", "gain"]
BOX_KEY = "The mark and the number are the median. The box holds half of the rows, and the line nine in ten."

# Keeps a mark at either end inside its track. In percent of the track.
_MARGIN = 1.0


@dataclass(frozen=True)
class Bar:
    """A bar from zero to its value or, if it has an interval, a line across that with a mark at the value."""

    name: str
    # None where there is nothing to measure.
    value: float | None
    # Whether it is the one to look at, such as the new delivery's.
    stands_out: bool = False
    # Drawn as a second, pale bar.
    usual: float | None = None
    interval: tuple[float, float] | None = None
    # Drawn as a box on the interval's line.
    quartiles: tuple[float, float] | None = None
    # In place of the value's own text.
    text: str | None = None


@dataclass(frozen=True)
class Picture:
    # Users' names stand between backticks.
    title: str
    unit: Unit
    bars: Sequence[Bar]
    # How to read it, where that is not plain.
    key: str = ""

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The values at the two ends of the track."""
        values = [value for bar in self.bars for value in (bar.value, bar.usual, *(bar.interval or ()))]
        known = [value for value in values if value is not None]
        starts_at_zero = any(bar.interval is None and bar.value is not None for bar in self.bars)
        if starts_at_zero or self.unit in ("points", "gain") or not known:
            known.append(0)
        return min(known), max(known)

    def position(self, value: float) -> float:
        """In percent of the track."""
        low, high = self.extent
        # Halved first, so that the difference of huge values does not overflow.
        along = (value / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0
        return round(_MARGIN + (100 - 2 * _MARGIN) * along, 1)

    def text_of(self, bar: Bar) -> str:
        if bar.text is not None:
            return bar.text
        if bar.usual is None:
            return self._text(bar.value)
        return f"{self._text(bar.usual)} → {self._text(bar.value)}"

    def _text(self, value: float | None) -> str:
        if value is None:
            return "none"
        if self.unit == "share":
            return percent(value)
        if self.unit == "count":
            return f"{value:,.0f}"
        if self.unit == "points":
            return f"{100 * value:+.1f}"
        return readable(value)


@dataclass(frozen=True)
class Example:
    """One image or text, as a page shows it."""

    label: str
    thumbnail: str | None = None
    excerpt: str | None = None


@dataclass(frozen=True)
class Pictures:
    """They are for the page alone: no JSON holds them, and `==` ignores them."""

    drawn: Sequence[Picture] = field(default=(), compare=False)
    # Each group is one item, or a copy and its original.
    examples: Sequence[Sequence[Example]] = field(default=(), compare=False)
