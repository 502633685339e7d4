"""Compare the delivery with its reference, where it has one."""

from roca.acceptance.driver import run_comparison
from roca.checks.base import Background, Check, Context, Line, Output, Section
from roca.checks.comparison import gates
from roca.checks.verdict.check import VERDICT
from roca.settings import as_direction
from roca.shift.result import Comparison


def compare_with_reference(context: Context) -> Output[Comparison | None]:
    subject = context.subject
    earlier = subject.earlier
    if earlier.reference is None or earlier.reference_batch is None:
        return Output(None)
    context.executor.say(f"Comparing with version {earlier.reference.version}")
    # The reference's direction comes before this delivery's, which the change itself may have bent.
    direction = earlier.declared or earlier.reference.direction or as_direction(context.result_of(VERDICT))
    comparison = run_comparison(
        context.executor,
        earlier.reference_batch,
        earlier.baseline,
        subject.batch,
        direction=direction,
        seed=subject.settings.seed,
        labels_are_due=True,
    )
    return Output(comparison)


def _summarise(comparison: Comparison | None, background: Background) -> list[Line]:
    if comparison is None or background.reference is None or background.rejected:
        return []
    return [Line(f"Since version {background.reference.version}", comparison.account)]


COMPARISON = Check(
    name="comparison",
    run=compare_with_reference,
    section=Section(rank=2, template="comparison/section.html", summarise=_summarise),
    gates=gates.evaluate,
)
