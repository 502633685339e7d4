"""A report in a few lines, for the terminal and for Prefect's artifact."""

import html
import re

from roca.checks.base import Line
from roca.decision.section import cause
from roca.recheck.wording import recheck_sentence, verdict_sentence
from roca.report.model import Report
from roca.text import printable

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]$~|#@]")


def lead(report: Report) -> str:
    """The delivery's name, the decision and its cause: the first line of the terminal, the artifact and the alert."""
    title = report.title
    if report.acceptance is None:
        return f"{title}."
    decision = report.acceptance.decision
    overruled = " (accepted since)" if report.accepted else ""
    return f"{title}: {decision}{overruled}. {cause(report.acceptance)}"


def summary_lines(report: Report) -> list[Line]:
    lines = []
    if report.accepted:
        lines.append(Line(f"Accepted on {report.accepted.accepted_at:%Y-%m-%d}", report.accepted.reason))
    if report.recheck:
        lines.append(Line("Re-check", f"{recheck_sentence(report.recheck)} {verdict_sentence(report.recheck)}"))
    for name, section in report.sections().items():
        lines += section.summarise(getattr(report, name), report.background)
    return lines + [Line("Warning", warning) for warning in report.warnings]


def markdown(report: Report) -> str:
    gates = [Line(f"Gate {gate.name}", f"{gate.status}. {gate.detail}") for gate in report.gates]
    items = [f"- **{_escaped(line.title)}:** {_escaped(line.text)}" for line in summary_lines(report) + gates]
    paragraphs = [
        f"**{_escaped(lead(report))}**",
        "\n".join(items),
        f"Report: {_as_code(report.location)}",
    ]
    return "\n\n".join(paragraphs)


def _escaped(text: str) -> str:
    """Keep users' text from being read as Markdown or HTML."""
    one_line = printable(" ".join(text.splitlines()))
    return html.escape(_MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line), quote=False)


def _as_code(text: str) -> str:
    longest_run = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * (longest_run + 1)
    return f"{fence} {printable(text)} {fence}"
