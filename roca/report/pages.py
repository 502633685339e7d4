"""Self-contained HTML pages. Jinja escapes all but the figures. matplotlib is imported only to draw."""

import functools
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from roca.report import wording
from roca.report.model import Example, Report, VersionSummary
from roca.result import AuditResult

_HISTORY_PLOTTED = 365


@functools.cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("roca.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["wording"] = wording
    environment.filters |= {"number": "{:,}".format, "percent": "{:.1%}".format, "time": "{:%Y-%m-%d %H:%M} UTC".format}
    return environment


def draw_figures(result: AuditResult) -> dict[str, str]:
    """Apart from the page, because a writer that loses a race for a version number must render that again."""
    from roca.report import plots

    figures = {
        "noise": plots.noise_curve(result.paper, len(result.dataset.classes)),
        "surrogates": plots.surrogate_histograms(result.calibrated),
    }
    if result.semi_supervised.budgets:
        figures["gain"] = plots.unlabelled_gain(result.semi_supervised)
    return figures


def report_page(report: Report, figures: Mapping[str, str], examples: Mapping[int, list[Example]]) -> str:
    svg = {name: Markup(figure) for name, figure in figures.items()}
    return _templates().get_template("report.html").render(r=report, figures=svg, examples=examples)


def history_page(name: str, versions: Sequence[VersionSummary]) -> str:
    from roca.report import plots

    figure = Markup(plots.history(versions[-_HISTORY_PLOTTED:]))
    return _templates().get_template("history.html").render(name=name, versions=versions, figure=figure)


def index_page(latest: Mapping[str, VersionSummary]) -> str:
    return _templates().get_template("index.html").render(latest=latest)
