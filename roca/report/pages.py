"""The page of one audit: a self-contained file."""

from collections.abc import Mapping

import pyarrow as pa
from markupsafe import Markup

from roca.findings.picture import Example
from roca.report.command import reproducing_command
from roca.report.model import Report
from roca.report.templating import render

# Inline SVG, by the check's name and then the figure's.
Figures = Mapping[str, Mapping[str, str]]
# By the check's name, and then in the groups that it numbers.
Examples = Mapping[str, Mapping[int, list[Example]]]


def draw_figures(report: Report) -> Figures:
    """Draw apart from the page, because a writer that loses a race for a version number must render that again."""
    return {
        name: section.draw(getattr(report, name), report.background)
        for name, section in report.sections().items()
        if section.draw
    }


def report_page(
    report: Report, figures: Figures, rows: Mapping[str, pa.Table], examples: Examples, call: str | None = None
) -> str:
    """`call` takes the command's place, for an audit in Python."""
    cards: list[Markup] = []
    sections: list[Markup] = []
    for name, section in report.sections().items():
        if section.template is None:
            continue
        result = getattr(report, name)
        variables = section.variables(result) if section.variables else {}
        svg = {title: Markup(figure) for title, figure in figures.get(name, {}).items()}
        shown = {"figures": svg, "examples": examples.get(name, {}), "rows": rows}
        place = cards if section.is_card else sections
        place.append(Markup(render(section.template, result=result, report=report, **shown, **variables)))
    command = call or reproducing_command(report)
    return render("report.html", report=report, cards=cards, sections=sections, command=command)
