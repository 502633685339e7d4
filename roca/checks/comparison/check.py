"""Compare the delivery with its reference, where it has one."""

from roca.checks.base import Background, Check, Context, Line, Output, Section
from roca.checks.comparison import gates
from roca.checks.verdict.check import VERDICT
from roca.settings import as_direction
from roca.shift.batch import Batch
from roca.shift.driver import run_comparison
from roca.shift.result import Comparison


def compare_with_reference(context: Context) -> Output[Comparison | None]:
    subject = context.subject
    baseline = subject.baseline
    if baseline is None:
        return Output(None)
    context.executor.say(f"Comparing with version {baseline.reference.version}")
    # The reference's direction comes before this delivery's, which the change itself may have bent.
    direction = baseline.reference.direction or as_direction(context.result_of(VERDICT))
    comparison = run_comparison(
        context.executor,
        baseline.batch,
        Batch.of(subject.dataset, subject.embedded_by),
        declared=baseline.declared,
        infer_direction=lambda: direction,
        seed=subject.settings.seed,
    )
    return Output(comparison)


def _summarise(comparison: Comparison | None, background: Background) -> list[Line]:
    if comparison is None or background.reference is None:
        return []
    return [Line(f"Since version {background.reference.version}", comparison.summary)]


COMPARISON = Check(
    name="comparison",
    run=compare_with_reference,
    section=Section(rank=10, template="comparison/section.html", summarise=_summarise),
    gates=gates.evaluate,
)
