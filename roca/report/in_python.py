"""The summary and the page of each result that the public functions give."""

import functools
import textwrap
from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd

from roca.checks.acceptance.section import cause, details
from roca.checks.base import Line, Output
from roca.checks.label_errors.section import label_lines
from roca.checks.verdict.section import BOTH_STORIES, STORIES
from roca.decision import Decision
from roca.label_errors.found import LabelErrors
from roca.report.model import UNSTORED, Report, ReportedData, package_versions
from roca.report.pages import draw_figures, report_page
from roca.report.summary import summary_lines
from roca.report.templating import render
from roca.result import AuditResult
from roca.shift.result import Comparison
from roca.text import listed, printable

_WIDTH = 100
_ROWS_ON_THE_PAGE = 50
_ROWS_IN_THE_SUMMARY = 5
# Each shows on a light and on a dark notebook.
_COLOURS = {"accept": "#2e9150", "review": "#c79200", "reject": "#d0453c", None: "#98a3b0"}


@dataclass(frozen=True)
class Summary:
    lead: str
    lines: list[Line]
    decision: Decision | None = None

    def as_text(self) -> str:
        paragraphs = [textwrap.fill(printable(self.lead), _WIDTH)]
        indent = max((len(line.title) for line in self.lines), default=0) + 2
        for line in self.lines:
            title = line.title.ljust(indent)
            text = printable(line.text)
            paragraphs.append(textwrap.fill(text, _WIDTH, initial_indent=title, subsequent_indent=" " * indent))
        return "\n".join(paragraphs)

    def as_html(self) -> str:
        return render("notebook.html", summary=self, colour=_COLOURS[self.decision])


@functools.singledispatch
def summary_of(result: object) -> Summary:
    raise TypeError(f"{type(result).__name__} has no summary.")


@functools.singledispatch
def page_of(result: object) -> str:
    raise TypeError(f"{type(result).__name__} has no page.")


@summary_of.register
def _audit_summary(result: AuditResult) -> Summary:
    lines = summary_lines(_as_report(result))
    if result.acceptance is None:
        return Summary("The audit has no decision.", lines)
    return Summary(f"Decision: {result.decision}. {cause(result.acceptance)}", lines, result.decision)


@page_of.register
def _audit_page(result: AuditResult) -> str:
    report = _as_report(result)
    extras = result._for_the_page
    outputs = {name: Output(None, rows=rows) for name, rows in extras.rows.items()}
    return report_page(report, draw_figures(report), outputs, extras.call)


def _as_report(result: AuditResult) -> Report:
    data = ReportedData(**dict(result.dataset), name="", source="", delivery=None, shards=0)
    circumstances = {
        "version": UNSTORED,
        "location": "",
        "created_at": datetime.now(UTC),
        "dataset": data,
        "settings": result.settings.model_dump(),
        "seed": result.settings.seed,
        "gates": [],
        "entry": {},
        "packages": package_versions(embedded=False),
    }
    absent = dict.fromkeys(("embedding", "reference", "change", "comparison", "not_compared"))
    return Report.model_validate(dict(result) | circumstances | absent)


@summary_of.register
def _comparison_summary(comparison: Comparison) -> Summary:
    if comparison.decision is None:
        return Summary(comparison.summary, [])
    lines = details(comparison)
    if comparison.decision != "reject":
        has_advice = any(line.title == "Advice" for line in lines)
        lines.append(Line("Change", comparison.account if has_advice else comparison.summary))
    lines.append(Line("Direction", comparison.direction or "undecided"))
    return Summary(f"Decision: {comparison.decision}. {cause(comparison)}", lines, comparison.decision)


@page_of.register
def _comparison_page(comparison: Comparison) -> str:
    return render("comparison.html", comparison=comparison, story=STORIES.get(comparison.direction or "", BOTH_STORIES))


@summary_of.register
def _label_errors_summary(errors: LabelErrors) -> Summary:
    lead, *lines = label_lines(errors)
    worst = [str(index) for index in _worst_rows(errors, _ROWS_IN_THE_SUMMARY).index]
    if worst:
        title = "Most surprising" if errors.rate is None else "Worst rows"
        lines.append(Line(title, f"{listed(worst, _ROWS_IN_THE_SUMMARY)}, by their index in .rows"))
    return Summary(lead.text, lines)


@page_of.register
def _label_errors_page(errors: LabelErrors) -> str:
    return render("label_errors.html", errors=errors, worst=list(_worst_rows(errors, _ROWS_ON_THE_PAGE).itertuples()))


def _worst_rows(errors: LabelErrors, count: int) -> pd.DataFrame:
    """The suspects or, without a rate, the rows whose label is not the suggested one."""
    rows = errors.rows[errors.rows["error_probability"].notna().to_numpy()]
    is_listed = rows["label"] != rows["suggested"] if errors.rate is None else rows["suspect"]
    return rows[is_listed.to_numpy(bool)].nlargest(count, "error_probability")
