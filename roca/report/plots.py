"""The report's figures, as inline SVG."""

import contextlib
import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from roca.checks.calibrated.result import CalibratedResult
from roca.checks.paper.result import PaperResult
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.report.model import VersionSummary
from roca.report.wording import STATISTIC_NAMES, p_text

BLUE, ORANGE, GREY = "#1f66a8", "#c8540a", "#9aa5b1"
VERDICT_COLOURS = {"anticausal": BLUE, "causal": ORANGE, "inconclusive": GREY, "no_signal": "#444444"}
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "roca",
    # A label such as $x$ is text.
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
# matplotlib's settings are global.
_drawing = threading.Lock()


@contextlib.contextmanager
def styled() -> Iterator[None]:
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _figure(height: float, **margins: float) -> Figure:
    """Fixed margins: a layout engine would draw everything twice."""
    figure = Figure(figsize=(8.4, height))
    figure.subplots_adjust(**{"left": 0.09, "right": 0.98, "bottom": 0.48 / height, "top": 1 - 0.15 / height} | margins)
    return figure


def to_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]


@styled()
def noise_curve(paper: PaperResult, classes: int) -> str:
    figure = _figure(2.7, wspace=0.3)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    level, realised, mean, spread = np.array(
        [(p.level, p.realised, p.disagreement, p.deviation) for p in paper.curve]
    ).T
    left.fill_between(level, mean - spread, mean + spread, color=BLUE, alpha=0.18, lw=0, label="± 1 standard deviation")
    left.plot(level, mean, "o-", color=BLUE, markersize=3, label="mean of the resamples")
    left.axhline(1 - 1 / classes, color=GREY, linestyle="--", label="clusters that only guess")
    low, high = left.get_ylim()
    left.set(
        xlabel="Nominal noise level", ylabel="Disagreement with the clusters", ylim=(low, high + 0.3 * (high - low))
    )
    left.legend(loc="upper left", ncols=2, fontsize=8)
    right.plot(level, realised, "o-", color=ORANGE, markersize=3)
    right.set(xlabel="Nominal noise level", ylabel="Labels really flipped", ylim=(0, 0.6))
    right.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return to_svg(figure)


@styled()
def surrogate_histograms(calibrated: CalibratedResult) -> str:
    figure = _figure(3.5, left=0.03, bottom=0.08, top=0.87, hspace=0.85, wspace=0.12)
    *panels, key = figure.subplots(2, 3).flat
    for axes, (name, statistic) in zip(panels, calibrated.statistics.items(), strict=True):
        low, high = min(*statistic.null, statistic.value), max(*statistic.null, statistic.value)
        counts, edges = np.histogram(statistic.null, 30, (low - 1e-6, high + 1e-6))
        axes.stairs(counts, edges, fill=True, color=GREY, label="Labels from arbitrary rules")
        axes.axvline(statistic.value, color=BLUE, linewidth=2.5, label="Your labels")
        axes.set(title=f"{STATISTIC_NAMES[name]}\n{name}, {p_text(statistic.p_value)}", yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.spines["left"].set_visible(False)
    key.axis("off")
    key.legend(*panels[0].get_legend_handles_labels(), loc="center", title="Further right: a stronger trace")
    return to_svg(figure)


@styled()
def unlabelled_gain(check: SemiSupervisedResult) -> str:
    figure = _figure(2.2)
    axes = figure.subplots()
    gain, high = 100 * np.array([(budget.gain, budget.interval[1]) for budget in check.budgets]).T
    names = [f"{budget.labels} labels ({budget.supervised:.0%} right without)" for budget in check.budgets]
    axes.axhline(0, color=GREY, linestyle="--")
    axes.errorbar(names, gain, high - gain, fmt="o", color=BLUE, capsize=4)
    axes.set(xlabel="Labels kept", ylabel="Gain in accuracy, points", xlim=(-0.5, len(names) - 0.5))
    return to_svg(figure)


@styled()
def history(versions: Sequence[VersionSummary]) -> str:
    figure = _figure(4.4, right=0.78)
    top, bottom = figure.subplots(2, 1, sharex=True)
    for verdict, colour in VERDICT_COLOURS.items():
        if points := [(v.version, v.cluster_share or 0) for v in versions if v.verdict == verdict]:
            top.plot(*zip(*points, strict=True), "o", color=colour, label=verdict, clip_on=False)
    if failed := [(v.version, v.cluster_share or 0) for v in versions if not v.passed]:
        top.plot(*zip(*failed, strict=True), "x", color="#b3261e", markersize=12, label="a gate failed", clip_on=False)
    top.set(ylabel="Cluster share", ylim=(0, 1))
    top.legend(loc="upper left", bbox_to_anchor=(1.02, 1))
    classes = list(dict.fromkeys(name for version in reversed(versions) for name in version.class_shares))[:8]
    numbers = [version.version for version in versions]
    lines = [bottom.plot(numbers, [v.class_shares.get(name, 0) for v in versions], ".-")[0] for name in classes]
    bottom.legend(lines, [name[:24] for name in classes], loc="upper left", bbox_to_anchor=(1.02, 1))
    bottom.set(xlabel="Version", ylabel="Class shares", ylim=(0, None), xlim=(numbers[0] - 0.5, numbers[-1] + 0.5))
    bottom.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return to_svg(figure)
