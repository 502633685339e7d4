"""Report what reading the delivery found. It needs no pass of its own."""

from collections import defaultdict
from collections.abc import Mapping

from roca.checks.base import Background, Check, Context, Line, Output, Section
from roca.checks.coverage import gates
from roca.errors import quote_names
from roca.table.summary import DataSummary
from roca.text import counted

_REASONS_SHOWN = 6
_NAMES_SHOWN = 4


def _describe(context: Context) -> Output[DataSummary]:
    return Output(context.subject.dataset.summary)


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
    if data.cut_sentence:
        lines.append(Line("Label", data.cut_sentence))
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
    section=Section(rank=90, template="coverage/section.html", summarise=_summarise),
    gates=gates.evaluate,
)
