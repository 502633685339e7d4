"""The one way into a comparison: for an audit and its baseline, for `roca compare`, and for `roca.compare`."""

from roca.acceptance.assessment import assess
from roca.acceptance.baseline import Baseline
from roca.decision import Assessment
from roca.runtime.executor import Executor
from roca.settings import Direction
from roca.shift.batch import Batch
from roca.shift.comparison import compare_batches
from roca.shift.result import Comparison

_VOID_READING = "The delivery is at fault, so this reading says nothing of the world."


def run_comparison(
    executor: Executor,
    reference: Batch,
    baseline: Baseline,
    new: Batch,
    *,
    direction: Direction | None,
    seed: int,
    labels_are_due: bool,
) -> Comparison:
    """Name what changed since the reference, and decide on the delivery against the whole baseline."""
    comparison = executor.call("compare", compare_batches, reference, new, direction, seed)
    assessment = executor.call("decide", assess, baseline, new, comparison, seed, labels_are_due)
    return _with_assessment(comparison, assessment)


def _with_assessment(comparison: Comparison, assessment: Assessment) -> Comparison:
    """Add the decision, and end each account of what changed with the advice."""

    def ended(account: str) -> str:
        return f"{account} {assessment.advice}" if assessment.advice else account

    if assessment.decision == "reject":
        summary = ended(" ".join(problem.sentence for problem in assessment.causes))
        readings = [reading.model_copy(update={"advice": _VOID_READING}) for reading in comparison.readings]
    else:
        summary = ended(comparison.summary)
        readings = [reading.model_copy(update={"advice": ended(reading.advice)}) for reading in comparison.readings]
    return comparison.model_copy(update=dict(assessment) | {"summary": summary, "readings": readings})
