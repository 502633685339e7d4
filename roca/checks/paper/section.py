"""How the paper's test is shown."""

import numpy as np

from roca.checks.base import Background, Line, Section
from roca.checks.paper.result import PaperResult
from roca.findings.plotting import GREY, INK, new_panel, styled, to_inline_svg
from roca.text import p_text

# The share of the plot's height that is added on top for the legend.
_LEGEND_ROOM = 0.4


def _summarise(paper: PaperResult, background: Background) -> list[Line]:
    return [Line("Paper's test", f"{paper.verdict} ({p_text(paper.p_value)}, slope {paper.slope:.4f})")]


@styled()
def _draw(paper: PaperResult, background: Background) -> dict[str, str]:
    """The paper's Figure 4, and beside it the share of labels that each noise level really flips."""
    level = np.array([point.level for point in paper.curve])
    mean = np.array([point.disagreement for point in paper.curve])
    spread = np.array([point.deviation for point in paper.curve])
    guessing = 1 - 1 / len(background.dataset.classes)

    figure, axes = new_panel()
    axes.fill_between(level, mean - spread, mean + spread, color=GREY, alpha=0.4, lw=0, label="± 1 standard deviation")
    axes.plot(level, mean, "o-", color=INK, markersize=3, label="mean of the resamples")
    axes.axhline(guessing, color=GREY, linestyle="--", label="clusters that only guess")
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + _LEGEND_ROOM * (high - low))
    axes.set(xlabel="Nominal noise level", ylabel="Disagreement with the clusters")
    axes.legend(loc="upper left", fontsize=8)
    noise = to_inline_svg(figure, f"Disagreement goes from {mean[0]:.1%} to {mean[-1]:.1%} as the noise grows.")

    flipped = [point.realised for point in paper.curve]
    figure, axes = new_panel()
    axes.plot(level, flipped, "o-", color=INK, markersize=3)
    axes.set(xlabel="Nominal noise level", ylabel="Labels really flipped", ylim=(0, 0.6))
    axes.yaxis.set_major_formatter("{x:.0%}")
    description = f"From {flipped[0]:.0%} to {flipped[-1]:.0%} of the labels are really flipped."
    return {"noise": noise, "flipped": to_inline_svg(figure, description)}


SECTION = Section(rank=30, template="paper/section.html", summarise=_summarise, draw=_draw)
