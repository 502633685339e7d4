"""The scorecard as counts, as Markdown and as a picture."""

from typing import TYPE_CHECKING

import numpy as np

from roca.scorecard import sections
from roca.scorecard.cases import BASELINES, CLEAN, NOISY, PAPER, RESEEDED
from roca.scorecard.tally import OUTCOMES, TEST_TITLES, OutcomeCounts, Scored, by_group, tally

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH_INCHES = 10
# The height is that of the titles and the legend, and of a bar for each group.
_MARGIN_INCHES = 1
_BAR_INCHES = 0.28


def counts(scored: Scored) -> dict[str, dict[str, OutcomeCounts]]:
    """Count the right, wrong and undecided verdicts by group, then by test. The baselines are left out."""
    tallies = {}
    for name, group in by_group(scored).items():
        if name != BASELINES:
            tallies[name] = {test: tally(group, test) for test in TEST_TITLES}
    return tallies


def markdown(scored: Scored) -> str:
    """Write the scorecard's page, with the sections whose cases were run."""
    groups = by_group(scored)
    blocks = sections.overview(groups)
    if CLEAN in groups:
        blocks += sections.real_sets(groups[CLEAN], groups[NOISY])
        if RESEEDED in groups:
            blocks += sections.seed_stability(groups[CLEAN], groups[RESEEDED])
    if any(score.gain is not None for _, score in scored):
        blocks += sections.gains(groups)
    if PAPER in groups:
        blocks += sections.paper_grid(groups[PAPER])
    if BASELINES in groups:
        blocks += sections.baselines(groups[BASELINES])
    return "\n\n".join(blocks) + "\n"


def picture(scored: Scored) -> str:
    """Draw the counts as SVG: a panel for each test, with a stacked bar for each group."""
    # Matplotlib is slow to import, and only the picture needs it.
    from matplotlib.figure import Figure

    from roca.findings.plotting import BLUE, GREY, ORANGE, styled, to_svg

    colours = {"right": BLUE, "wrong": ORANGE, "undecided": GREY}
    groups = counts(scored)
    with styled():
        height = _MARGIN_INCHES + _BAR_INCHES * len(groups)
        figure = Figure(figsize=(_WIDTH_INCHES, height), layout="constrained")
        panels = figure.subplots(1, len(TEST_TITLES), sharey=True)
        for axes, (test, title) in zip(panels, TEST_TITLES.items(), strict=True):
            tallies = {name: by_test[test] for name, by_test in groups.items()}
            _draw_stacked_bars(axes, tallies, colours)
            axes.set_title(title)
        # The panels have the same entries, so one panel's will do.
        handles, labels = panels[-1].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower right", ncols=len(OUTCOMES))
        return to_svg(figure)


def _draw_stacked_bars(axes: "Axes", tallies: dict[str, OutcomeCounts], colours: dict[str, str]) -> None:
    """Draw a bar for each group, divided by the shares of the outcomes and labelled with their counts."""
    groups = list(tallies)
    totals = np.array([sum(tallies[group].values()) for group in groups])
    left_edges = np.zeros(len(groups))
    for outcome in OUTCOMES:
        numbers = [tallies[group][outcome] for group in groups]
        shares = np.array(numbers) / totals
        bars = axes.barh(groups, shares, left=left_edges, color=colours[outcome], label=outcome)
        labels = [str(number) if number else "" for number in numbers]
        axes.bar_label(bars, labels, label_type="center", color="white", fontsize=8)
        left_edges = left_edges + shares
    # The y axis runs downwards, so that the first group is at the top.
    axes.set(xticks=[], xlim=(0, 1), ylim=(len(groups) - 0.5, -0.5))
