"""Report what reading the delivery found. It needs no pass of its own."""

from collections import defaultdict
from collections.abc import Mapping

from roca.checks.base import Background, Check, Context, Line, Output, Section
from roca.checks.coverage import gates
from roca.checks.inquiry import Inquiry
from roca.errors import quote_names
from roca.findings.problem import Problem
from roca.study.baseline import Baseline
from roca.table.summary import UNREAD, DataSummary
from roca.text import counted, listed

_REASONS_SHOWN = 6
_NAMES_SHOWN = 4


def _describe(context: Context) -> Output[DataSummary]:
    return Output(context.subject.dataset.summary)


def judge_coverage(inquiry: Inquiry) -> list[Problem]:
    """What keeps a delivery from being checked also keeps it from being accepted."""
    return _unread_files(inquiry.study.new.summary) + _no_baseline(inquiry.study.baseline)


def _unread_files(data: DataSummary) -> list[Problem]:
    names = [name for name, reason in data.left_out.files.items() if reason == UNREAD]
    if not names:
        return []
    sentence = f"{listed(names)} may hold rows of the delivery, but could not be read as its other files are."
    return [Problem(kind="unread_files", names=names, sentence=sentence, decision="review")]


def _no_baseline(baseline: Baseline) -> list[Problem]:
    """Earlier deliveries were admitted, but the rows of none can be compared with this one's."""
    if baseline.batches or not baseline.why_unusable:
        return []
    checked = "Only its columns, its classes and its size were" if baseline.described else "Nothing was"
    sentence = f"The earlier deliveries cannot be used, since {baseline.why_unusable}. {checked} held against them."
    return [Problem(kind="no_baseline", names=[], sentence=sentence, decision="review")]


def _summarise(data: DataSummary, background: Background) -> list[Line]:
    text = data.size
    left_out = data.left_out
    counts = {"row": sum(left_out.rows.values()), "column": len(left_out.columns), "file": len(left_out.files)}
    amounts = [counted(count, noun) for noun, count in counts.items() if count]
    if amounts:
        text += f"; left out {', '.join(amounts)}"
    lines = [Line("Data", text)]
    for title, reasons in (("Columns left out", left_out.columns), ("Files left out", left_out.files)):
        if reasons:
            lines.append(Line(title, _with_reasons(reasons)))
    return lines


def _with_reasons(reasons: Mapping[str, str]) -> str:
    names_by_reason = defaultdict(list)
    for name, reason in reasons.items():
        names_by_reason[reason].append(name)
    shown = list(names_by_reason.items())[:_REASONS_SHOWN]
    text = "; ".join(f"{quote_names(names, _NAMES_SHOWN)}: {reason}" for reason, names in shown)
    others = len(reasons) - sum(len(names) for _, names in shown)
    return f"{text}; and {others:,} more" if others else text


COVERAGE = Check(
    name="dataset",
    run=_describe,
    judge=judge_coverage,
    section=Section(rank=90, template="coverage/section.html", summarise=_summarise),
    gates=gates.evaluate,
)
