"""The charts of a data set's history. All positions are in percent of a chart, from its top left."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from roca.findings.problem import gravity
from roca.report.model import VersionSummary
from roca.settings import Interval
from roca.text import named, percent, rounded

_MAX_CLASSES = 5
_MAX_COLUMNS = 12
_MAX_DATES = 5
_FEW_DELIVERIES = 20
_LINE_HEIGHT = 80
_ROW_HEIGHT = 22
_DECISIONS = ("reject", "review", "accept")
# This keeps a wiggle of a tenth of a point from filling a chart.
_LEAST_SHARE_RANGE = 0.05


class Tick(NamedTuple):
    position: float
    text: str


class Mark(NamedTuple):
    x: float
    y: float
    # Shown on hovering.
    text: str
    # A decision, which gives it a colour and a sign.
    tone: str | None = None


class Band(NamedTuple):
    x: float
    width: float
    top: float
    height: float


@dataclass(frozen=True)
class Chart:
    # Users' names stand between backticks.
    title: str
    # In pixels.
    height: int
    ticks: list[Tick]
    marks: list[Mark]
    is_line: bool = False
    bands: list[Band] = field(default_factory=list)
    key: str = ""


class Timeline:
    """Each version has an equal slot, oldest first."""

    def __init__(self, versions: Sequence[VersionSummary]) -> None:
        self._versions = versions
        self._slot = 100 / len(versions)
        self._placed = [(round((place + 0.5) * self._slot, 2), version) for place, version in enumerate(versions)]

    def dates(self) -> list[Tick]:
        """The names of the first and the last delivery, and of a few between."""
        count = len(self._placed)
        most_steps = min(_MAX_DATES, count) - 1
        even_steps = [steps for steps in range(2, most_steps + 1) if (count - 1) % steps == 0]
        # Among few deliveries, unequal gaps between the names would show.
        steps = max(even_steps) if even_steps and count <= _FEW_DELIVERIES else most_steps
        places = [round(step * (count - 1) / max(steps, 1)) for step in range(steps + 1)]
        return [Tick(self._placed[place][0], self._versions[place].name) for place in places]

    def charts(self) -> list[Chart]:
        charts = [
            self._decisions(),
            self._accuracy(),
            self._error(),
            self._line("The estimated share of wrong labels", lambda version: version.label_error_rate),
            self._line("The share of wrong labels among checked rows", lambda version: version.checked_error_rate),
            self._line("Rows", lambda version: version.rows, "{:,.0f}".format),
            *([self._median_label()] if any(version.error for version in self._versions) else self._class_shares()),
            self._columns(),
        ]
        return [chart for chart in charts if chart.marks]

    def _decisions(self) -> Chart:
        ticks = _rows([decision.capitalize() for decision in _DECISIONS])
        marks = []
        for x, version in self._placed:
            if version.decision:
                y = ticks[-1 - gravity(version.decision)].position
                marks.append(Mark(x, y, f"{version.name}: {version.decision}", version.decision))
        return Chart("Decisions", _ROW_HEIGHT * len(ticks), ticks, marks)

    def _accuracy(self) -> Chart:
        banded = [(x, version.usual_accuracy) for x, version in self._placed if version.usual_accuracy]
        known = [version.accuracy for version in self._versions if version.accuracy is not None]
        known += [end for _, usual in banded for end in usual]
        high = max(known, default=1)
        axis = _Axis(max(0, min(*known, 1, high - _LEAST_SHARE_RANGE)), high)
        return self._banded("Rows on which the model is right", axis, banded, lambda each: each.accuracy, percent)

    def _error(self) -> Chart:
        banded = [(x, version.error.usual) for x, version in self._placed if version.error and version.error.usual]
        known = [version.error.mean or 0 for version in self._versions if version.error]
        axis = _Axis(0, max([0, *known, *(top for _, (_, top) in banded)]))
        return self._banded(
            "The model's mean error", axis, banded, lambda each: each.error.mean if each.error else None, rounded
        )

    def _banded(
        self,
        title: str,
        axis: "_Axis",
        usual: Sequence[tuple[float, Interval]],
        measure: Callable[[VersionSummary], float | None],
        text: Callable[[float], str],
    ) -> Chart:
        bands = [
            Band(x - self._slot / 2, self._slot, axis.position(top), axis.position(bottom) - axis.position(top))
            for x, (bottom, top) in usual
        ]
        key = "The band is the range that was usual at the time."
        marks = self._marks(axis, measure, text)
        return Chart(title, _LINE_HEIGHT, axis.ticks(text), marks, is_line=True, bands=bands, key=key)

    def _line(
        self, title: str, measure: Callable[[VersionSummary], float | None], text: Callable[[float], str] = percent
    ) -> Chart:
        highest = max(measure(version) or 0 for version in self._versions)
        axis = _Axis(0, max(highest, _LEAST_SHARE_RANGE))
        return Chart(title, _LINE_HEIGHT, axis.ticks(text), self._marks(axis, measure, text), is_line=True)

    def _marks(
        self, axis: "_Axis", measure: Callable[[VersionSummary], float | None], text: Callable[[float], str]
    ) -> list[Mark]:
        values = [(x, version, measure(version)) for x, version in self._placed]
        return [
            Mark(x, axis.position(value), f"{version.name}: {text(value)}")
            for x, version, value in values
            if value is not None
        ]

    def _class_shares(self) -> list[Chart]:
        """Of the largest classes. The smaller of two would only mirror the larger."""
        totals: Counter[str] = Counter()
        for version in self._versions:
            totals.update(version.class_shares)
        shown = 1 if len(totals) == 2 else _MAX_CLASSES
        return [self._class_share(name) for name, _ in totals.most_common(shown)]

    def _class_share(self, name: str) -> Chart:
        return self._line(f"The share of the class {named(name)}", lambda version: version.share_of(name))

    def _median_label(self) -> Chart:
        def median(version: VersionSummary) -> float | None:
            return statistics.median(version.error.new_labels) if version.error and version.error.new_labels else None

        known = [0, *(median(version) or 0 for version in self._versions)]
        axis = _Axis(min(known), max(known))
        return Chart(
            "The median label", _LINE_HEIGHT, axis.ticks(rounded), self._marks(axis, median, rounded), is_line=True
        )

    def _columns(self) -> Chart:
        counts = Counter(name for version in self._versions for name in _changed_columns(version))
        faulty = {name for version in self._versions for name in version.faulty_columns}
        names = sorted(counts, key=lambda name: (name not in faulty, -counts[name]))[:_MAX_COLUMNS]
        ticks = _rows(names)
        marks = []
        for x, version in self._placed:
            for y, name in ticks:
                if name in version.faulty_columns:
                    marks.append(Mark(x, y, f"{version.name}: at fault", version.decision))
                elif name in version.moved_columns:
                    marks.append(Mark(x, y, f"{version.name}: moved"))
        key = "A dot is a move beyond the usual. A sign is a fault, or the suspicion of one."
        if len(names) < len(counts):
            key += f" These are {len(names)} of {len(counts):,}."
        return Chart("Which columns moved when", _ROW_HEIGHT * len(ticks), ticks, marks, key=key)


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float

    def position(self, value: float) -> float:
        return round(100 * (self.high - value) / ((self.high - self.low) or 1), 1)

    def ticks(self, text: Callable[[float], str]) -> list[Tick]:
        return [Tick(self.position(value), text(value)) for value in (self.low, self.high)]


def _rows(names: Sequence[str]) -> list[Tick]:
    return [Tick(round(100 * (place + 0.5) / len(names), 1), name) for place, name in enumerate(names)]


def _changed_columns(version: VersionSummary) -> list[str]:
    return list(dict.fromkeys([*version.faulty_columns, *version.moved_columns]))
