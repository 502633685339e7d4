"""Self-contained HTML pages. Jinja escapes all but the figures."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from roca.checks.base import Check, Output
from roca.checks.registry import in_page_order
from roca.report import plots
from roca.report.command import reproducing_command
from roca.report.model import Report, VersionSummary
from roca.text import p_text

# Inline SVG, by the check's name and then the figure's.
Figures = Mapping[str, Mapping[str, str]]
_MAX_VERSIONS_PLOTTED = 365
_NAME = re.compile("`([^`]+)`")


@functools.cache
def _templates() -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader("roca.report"), PackageLoader("roca", "checks")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["time"] = "{:%Y-%m-%d %H:%M} UTC".format
    environment.filters["p_text"] = p_text
    environment.filters["names_in_bold"] = _names_in_bold
    return environment


def _names_in_bold(sentence: str) -> Markup:
    """Sentences put users' names between backticks. The text is escaped first, so it stays text."""
    return Markup(_NAME.sub(r"<b>\1</b>", str(escape(sentence))))


def draw_figures(report: Report) -> Figures:
    """Draw apart from the page, because a writer that loses a race for a version number must render that again."""
    figures = {}
    for check in in_page_order(report.background):
        if check.section.draw:
            figures[check.name] = check.section.draw(report.result_of(check), report.background)
    return figures


def report_page(report: Report, figures: Figures, outputs: Mapping[str, Output[Any]]) -> str:
    sections = [
        _section(check, report, figures.get(check.name, {}), outputs[check.name])
        for check in in_page_order(report.background)
    ]
    template = _templates().get_template("report.html")
    return template.render(report=report, sections=sections, command=reproducing_command(report))


def _section(check: Check[Any], report: Report, figures: Mapping[str, str], output: Output[Any]) -> Markup:
    result = report.result_of(check)
    variables = check.section.variables(result) if check.section.variables else {}
    svg = {name: Markup(figure) for name, figure in figures.items()}
    template = _templates().get_template(check.section.template)
    shown = {"figures": svg, "examples": output.examples, "rows": output.rows}
    return Markup(template.render(result=result, report=report, **shown, **variables))


def history_page(name: str, versions: Sequence[VersionSummary]) -> str:
    figure = Markup(plots.history(versions[-_MAX_VERSIONS_PLOTTED:]))
    return _templates().get_template("history.html").render(name=name, versions=versions, figure=figure)


def index_page(latest: Mapping[str, VersionSummary]) -> str:
    return _templates().get_template("index.html").render(latest=latest)
