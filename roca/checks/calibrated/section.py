"""How the calibrated test is shown."""

import math

import numpy as np

from roca.checks.base import Background, Line, Section
from roca.checks.calibrated.result import CalibratedResult
from roca.checks.calibrated.statistics import STATISTICS
from roca.plotting import BLUE, GREY, new_figure, styled, to_svg
from roca.text import listed, p_text

_PANELS_PER_ROW = 3
_ROW_INCHES = 1.75
_BINS = 30
# Gives the histogram a width even where all values are equal.
_PADDING = 1e-6


def _summarise(calibrated: CalibratedResult, background: Background) -> list[Line]:
    figures = p_text(calibrated.p_value)
    if calibrated.cluster_share is not None:
        figures += f", cluster share {calibrated.cluster_share:.2f}"
    text = f"{calibrated.verdict} ({figures})"
    if calibrated.leaning:
        text += f", leans {calibrated.leaning}"
    if calibrated.borderline:
        text += ", borderline"
    lines = [Line("Calibrated test", text)]
    if calibrated.anticausal_probability is not None:
        lines.append(Line("Why", calibrated.reason))
    return lines


@styled()
def _draw(calibrated: CalibratedResult, background: Background) -> dict[str, str]:
    """A histogram of the surrogates for each statistic, and one more panel for the key."""
    titles = {statistic.name: statistic.title for statistic in STATISTICS}
    count = len(calibrated.statistics)
    rows = math.ceil((count + 1) / _PANELS_PER_ROW)
    figure = new_figure(rows * _ROW_INCHES, left=0.03, bottom=0.08, top=0.87, hspace=0.85, wspace=0.12)
    panels = list(figure.subplots(rows, _PANELS_PER_ROW).flat)
    for axes, (name, statistic) in zip(panels, calibrated.statistics.items(), strict=False):
        values = [*statistic.null, statistic.value]
        counts, edges = np.histogram(statistic.null, _BINS, (min(values) - _PADDING, max(values) + _PADDING))
        axes.stairs(counts, edges, fill=True, color=GREY, label="Labels from arbitrary rules")
        axes.axvline(statistic.value, color=BLUE, linewidth=2.5, label="Your labels")
        axes.set(title=f"{titles[name]}\n{name}, {p_text(statistic.p_value)}", yticks=[])
        axes.locator_params(axis="x", nbins=3, steps=None)
        axes.spines["left"].set_visible(False)
    for spare in panels[count:]:
        spare.axis("off")
    panels[count].legend(*panels[0].get_legend_handles_labels(), loc="center", title="Further right: a stronger trace")
    return {"surrogates": to_svg(figure)}


def _variables(calibrated: CalibratedResult) -> dict[str, object]:
    return {"exp": math.exp, "listed": listed}


SECTION = Section(rank=20, template="calibrated/section.html", summarise=_summarise, draw=_draw, variables=_variables)
