"""How the calibrated test is shown."""

import math

from roca.checks.base import Background, Line, Section
from roca.checks.calibrated.result import CalibratedResult
from roca.checks.calibrated.statistics import STATISTICS
from roca.findings.picture import Bar, Picture
from roca.text import p_text

_CHANCE_RANK = 0.5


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


def _ranks(calibrated: CalibratedResult) -> Picture:
    titles = {statistic.name: statistic.title for statistic in STATISTICS}
    bars = [Bar(titles[name], 1 - each.p_value, stands_out=True) for name, each in calibrated.statistics.items()]
    chance = Bar("Arbitrary labels, on average", _CHANCE_RANK)
    return Picture("The share of the labellings that yours beat", "share", [*bars, chance])


def _variables(calibrated: CalibratedResult) -> dict[str, object]:
    return {"exp": math.exp, "ranks": _ranks(calibrated)}


SECTION = Section(rank=20, template="calibrated/section.html", summarise=_summarise, variables=_variables)
