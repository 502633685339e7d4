"""How the paper's test is shown."""

import numpy as np

from roca.checks.base import Background, Line, Section
from roca.checks.paper.result import PaperResult
from roca.plotting import BLUE, GREY, ORANGE, new_figure, styled, to_svg
from roca.text import p_text

# The share of the plot's height that is added on top for the legend.
_LEGEND_ROOM = 0.3


def _summarise(paper: PaperResult, background: Background) -> list[Line]:
    return [Line("Paper's test", f"{paper.verdict} ({p_text(paper.p_value)}, slope {paper.slope:.4f})")]


@styled()
def _draw(paper: PaperResult, background: Background) -> dict[str, str]:
    """The paper's Figure 4, and beside it the share of labels that each noise level really flips."""
    level = np.array([point.level for point in paper.curve])
    mean = np.array([point.disagreement for point in paper.curve])
    spread = np.array([point.deviation for point in paper.curve])
    guessing = 1 - 1 / len(background.dataset.classes)

    figure = new_figure(2.7, wspace=0.3)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    left.fill_between(level, mean - spread, mean + spread, color=BLUE, alpha=0.18, lw=0, label="± 1 standard deviation")
    left.plot(level, mean, "o-", color=BLUE, markersize=3, label="mean of the resamples")
    left.axhline(guessing, color=GREY, linestyle="--", label="clusters that only guess")
    low, high = left.get_ylim()
    left.set_ylim(low, high + _LEGEND_ROOM * (high - low))
    left.set(xlabel="Nominal noise level", ylabel="Disagreement with the clusters")
    left.legend(loc="upper left", ncols=2, fontsize=8)

    right.plot(level, [point.realised for point in paper.curve], "o-", color=ORANGE, markersize=3)
    right.set(xlabel="Nominal noise level", ylabel="Labels really flipped", ylim=(0, 0.6))
    right.yaxis.set_major_formatter("{x:.0%}")
    return {"noise": to_svg(figure)}


SECTION = Section(rank=30, template="paper/section.html", summarise=_summarise, draw=_draw)
