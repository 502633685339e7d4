"""Report what reading the delivery found. It needs no pass of its own."""

from roca.checks.base import Background, Check, Context, Line, Output, Section
from roca.checks.coverage import gates
from roca.features.summary import DataSummary
from roca.text import counted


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
    if data.cut_sentence:
        lines.append(Line("Label", data.cut_sentence))
    return lines


COVERAGE = Check(
    name="dataset",
    run=_describe,
    section=Section(rank=90, template="coverage/section.html", summarise=_summarise),
    gates=gates.evaluate,
)
