"""The figure of a data set's history."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from roca.plotting import BLUE, DARK_GREY, GREY, ORANGE, RED, new_figure, styled, to_svg
from roca.report.model import VersionSummary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VERDICT_COLOURS = {"anticausal": BLUE, "causal": ORANGE, "inconclusive": GREY, "no_signal": DARK_GREY}
_MAX_CLASSES = 8
_MAX_NAME_LENGTH = 24


@styled()
def history(versions: Sequence[VersionSummary]) -> str:
    figure = new_figure(4.4, right=0.78)
    top, bottom = figure.subplots(2, 1, sharex=True)
    _plot_verdicts(top, versions)
    _plot_class_shares(bottom, versions)
    return to_svg(figure)


def _plot_verdicts(axes: "Axes", versions: Sequence[VersionSummary]) -> None:
    def mark(chosen: list[VersionSummary], marker: str, colour: str, label: str, size: int) -> None:
        if chosen:
            numbers = [version.version for version in chosen]
            shares = [version.cluster_share or 0 for version in chosen]
            axes.plot(numbers, shares, marker, color=colour, label=label, markersize=size, clip_on=False)

    for verdict, colour in _VERDICT_COLOURS.items():
        mark(
            [version for version in versions if version.is_tested and version.verdict == verdict],
            "o",
            colour,
            verdict,
            size=6,
        )
    mark([version for version in versions if not version.passed], "x", RED, "a gate failed", size=12)
    axes.set(ylabel="Cluster share", ylim=(0, 1))
    axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1))


def _plot_class_shares(axes: "Axes", versions: Sequence[VersionSummary]) -> None:
    newest_first = dict.fromkeys(name for version in reversed(versions) for name in version.class_shares)
    classes = list(newest_first)[:_MAX_CLASSES]
    numbers = [version.version for version in versions]
    lines = []
    for name in classes:
        # A delivery without labels leaves a gap.
        shares = [version.class_shares.get(name, 0) if version.class_shares else math.nan for version in versions]
        lines += axes.plot(numbers, shares, ".-")
    # Named here and not when plotted, since matplotlib leaves out a label that starts with an underscore.
    axes.legend(lines, [name[:_MAX_NAME_LENGTH] for name in classes], loc="upper left", bbox_to_anchor=(1.02, 1))
    axes.set(xlabel="Version", ylabel="Class shares", ylim=(0, None), xlim=(numbers[0] - 0.5, numbers[-1] + 0.5))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
