"""The page of one audit: a self-contained file."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from roca.checks.base import Check, Output
from roca.checks.registry import in_page_order
from roca.report.command import reproducing_command
from roca.report.model import Report
from roca.report.templating import render

# Inline SVG, by the check's name and then the figure's.
Figures = Mapping[str, Mapping[str, str]]


def draw_figures(report: Report) -> Figures:
    """Draw apart from the page, because a writer that loses a race for a version number must render that again."""
    figures = {}
    for check in in_page_order(report.background):
        if check.section.draw:
            figures[check.name] = check.section.draw(report.result_of(check), report.background)
    return figures


def report_page(report: Report, figures: Figures, outputs: Mapping[str, Output[Any]], call: str | None = None) -> str:
    """`call` takes the command's place, for an audit in Python."""
    cards: list[Markup] = []
    sections: list[Markup] = []
    for check in in_page_order(report.background):
        place = cards if check.section.is_card else sections
        place.append(_section(check, report, figures.get(check.name, {}), outputs.get(check.name, Output(None))))
    command = call or reproducing_command(report)
    return render("report.html", report=report, cards=cards, sections=sections, command=command)


def _section(check: Check[Any], report: Report, figures: Mapping[str, str], output: Output[Any]) -> Markup:
    if check.section.template is None:
        return Markup()
    result = report.result_of(check)
    variables = check.section.variables(result) if check.section.variables else {}
    svg = {name: Markup(figure) for name, figure in figures.items()}
    shown = {"figures": svg, "examples": output.examples, "rows": output.rows}
    return Markup(render(check.section.template, result=result, report=report, **shown, **variables))
