"""Compare the delivery with its reference, where it has one."""

from roca.checks.base import Background, Check, Line, Section
from roca.checks.change import gates
from roca.checks.change.comparison import compare_with_reference
from roca.checks.change.result import ChangeResult


def _summarise(comparison: ChangeResult | None, background: Background) -> list[Line]:
    if comparison is None or background.reference is None or background.rejected:
        return []
    return [Line(f"Since version {background.reference.version}", comparison.account)]


CHANGE = Check(
    name="comparison",
    examine=compare_with_reference,
    gates=gates.evaluate,
    section=Section(rank=2, template="change/section.html", summarise=_summarise),
)
