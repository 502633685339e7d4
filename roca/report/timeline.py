"""The charts of a data set's history. All positions are in percent of a chart, from its top left."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from roca.findings.problem import Kind, gravity
from roca.report.model import VersionSummary
from roca.settings import Interval
from roca.text import named, percent, rounded

_MAX_CLASSES = 5
_MAX_COLUMNS = 12
_MAX_LABELLERS = 8
_MAX_DATES = 5
_FEW_DELIVERIES = 24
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
    version: int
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
        """The name of every delivery or, of many, of the first, the last and a few between."""
        count = len(self._placed)
        steps = count - 1 if count <= _FEW_DELIVERIES else _MAX_DATES - 1
        placed = [self._placed[round(step * (count - 1) / steps)] for step in range(steps + 1)]
        return [Tick(x, _short_name(version)) for x, version in placed]

    def charts(self) -> list[Chart]:
        charts = [
            self._decisions(),
            self._problems(),
            self._accuracy(),
            self._error(),
            self._line("The estimated share of wrong labels", lambda version: version.label_error_rate),
            self._line("The share of wrong labels among checked rows", lambda version: version.checked_error_rate),
            *self._labellers(),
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
                marks.append(Mark(x, y, version.version, f"{version.name}: {version.decision}", version.decision))
        return Chart("Decisions", _ROW_HEIGHT * len(ticks), ticks, marks)

    def _problems(self) -> Chart:
        kinds = [kind for kind in get_args(Kind) if any(kind in version.problem_kinds for version in self._versions)]
        ticks = _rows([kind.replace("_", " ").capitalize() for kind in kinds])
        marks = []
        for x, version in self._placed:
            for kind, (y, name) in zip(kinds, ticks, strict=True):
                if decision := version.problem_kinds.get(kind):
                    tone = None if decision == "accept" else decision
                    marks.append(
                        Mark(x, y, version.version, f"{version.name}: {name.lower()}, {tone or 'a note'}", tone)
                    )
        key = "A dot is a note. A sign is a fault, or the suspicion of one."
        return Chart("Which problems came when", _ROW_HEIGHT * len(ticks), ticks, marks, key=key)

    def _labellers(self) -> list[Chart]:
        """Those who ever stood out come first, and all share one scale."""
        worst: dict[str, tuple[bool, float]] = {}
        for name, mark in (item for version in self._versions for item in version.labellers.items()):
            worst[name] = max(worst.get(name, (False, 0)), (mark.stands_out, mark.rate))
        names = sorted(worst, key=lambda name: worst[name], reverse=True)[:_MAX_LABELLERS]
        axis = _Axis(0, max([_LEAST_SHARE_RANGE, *(worst[name][1] for name in names)]))
        charts: list[Chart] = []
        for name in names:
            own = [(x, version, version.labellers[name]) for x, version in self._placed if name in version.labellers]
            marks = [
                Mark(
                    x,
                    axis.position(mark.rate),
                    version.version,
                    f"{version.name}: {percent(mark.rate)}",
                    "review" if mark.stands_out else None,
                )
                for x, version, mark in own
            ]
            key = "" if charts else "A sign marks where a labeller stood out."
            if not charts and len(names) < len(worst):
                key += f" These are the worst {len(names)} of {len(worst):,}."
            title = f"The wrong or surprising labels of {named(name)}"
            charts.append(Chart(title, _LINE_HEIGHT // 2, axis.ticks(percent), marks, is_line=True, key=key))
        return charts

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
            Mark(x, axis.position(value), version.version, f"{version.name}: {text(value)}")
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
                    marks.append(Mark(x, y, version.version, f"{version.name}: at fault", version.decision))
                elif name in version.moved_columns:
                    marks.append(Mark(x, y, version.version, f"{version.name}: moved"))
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


def _short_name(version: VersionSummary) -> str:
    if version.delivery is None:
        return f"v{version.version}"
    return version.delivery.rpartition("=")[2] + (" again" if version.redelivery else "")


def _rows(names: Sequence[str]) -> list[Tick]:
    return [Tick(round(100 * (place + 0.5) / len(names), 1), name) for place, name in enumerate(names)]


def _changed_columns(version: VersionSummary) -> list[str]:
    return list(dict.fromkeys([*version.faulty_columns, *version.moved_columns]))
