"""The decision as a step of the audit. One worker holds the study, and every check's judge runs there."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from roca.checks.base import Check, Context, Output
from roca.checks.change.check import CHANGE
from roca.checks.rules.check import RULES
from roca.checks.shared import count_rows, find_sample, hold_samples, new_batch, sample_places
from roca.checks.verdict.check import VERDICT
from roca.decision.assessment import assess, with_problems
from roca.decision.carrying import identify_as_replaced
from roca.decision.gain import measure_gain
from roca.decision.result import Assessment
from roca.decision.returning import identify_rows, settle
from roca.decision.section import SECTION, describe_scope
from roca.findings.flags import FLAGS, Flagged, located, standing_flags
from roca.returns.identities import IDENTITIES
from roca.returns.reasons import REASONS
from roca.returns.result import Gain
from roca.settings import as_direction
from roca.study.study import Study
from roca.table.dataset import Dataset
from roca.table.places import Atlas

T = TypeVar("T")


def decide(context: Context) -> Output[Assessment | None]:
    subject = context.subject
    earlier = subject.earlier
    if earlier.reference and earlier.reference_batch:
        context.executor.say(f"Comparing with version {earlier.reference.version}")
    offered = [flagged for output in context.outputs.values() for flagged in output.flags]
    checks = [check for check in context.checks if check.judge or check.examine]
    results = {name: output.result for name, output in context.outputs.items()}
    study = _study(context, offered)
    samples = context.shared(hold_samples)
    decided = context.executor.call("decide", _on_sample, assess, study, samples, checks, results, context.problems)
    context.outputs |= {name: Output(result) for name, result in decided.examined.items()}

    assessment = decided.assessment
    scope = describe_scope(subject.dataset.summary, len(assessment.baseline), context.result_of(RULES).columns)
    flags = located(standing_flags([*offered, *decided.flags], assessment.problems), context.scan.atlas)
    lists = {FLAGS: flags} if subject.keeps_rows else {}
    assessment = assessment.model_copy(update={"scope": scope})
    # A comparison has scored no label, and returns no row.
    if not subject.labels_are_due:
        return Output(assessment, problems=assessment.problems, rows=lists)

    def gain_of(is_returned: np.ndarray) -> Gain | None:
        return context.executor.call("measure-gain", _on_sample, measure_gain, study, samples, is_returned)

    settled = settle(context, assessment.problems, [*offered, *decided.flags], gain_of)
    assessment = assessment.model_copy(update={"returns": settled.returns, "redelivery": settled.redelivery})
    assessment = with_problems(assessment, settled.problems, context.result_of(CHANGE))
    if settled.identities:
        lists[IDENTITIES] = settled.identities.as_table()
    return Output(assessment, problems=assessment.problems, rows=lists, tables={REASONS: settled.reasons.as_table()})


def _study(context: Context, offered: Sequence[Flagged]) -> Study:
    subject = context.subject
    earlier = subject.earlier
    # The reference's direction comes before this delivery's, which the change itself may have bent.
    direction = earlier.declared or (earlier.reference and earlier.reference.direction) or None
    if direction is None and VERDICT.name in context.outputs:
        direction = as_direction(context.result_of(VERDICT))
    places = sample_places(context)
    return Study(
        baseline=earlier.baseline,
        # The workers have the new sample already.
        new=replace(context.shared(new_batch), sample=pa.table({})),
        seed=subject.settings.seed,
        reference=earlier.reference_batch,
        direction=direction,
        labels_are_due=subject.labels_are_due,
        atlas=Atlas((), context.scan.atlas.spans),
        places=places,
        flagged=[(each.extent, np.intersect1d(each.cells["place"].to_numpy(), places)) for each in offered],
    )


def _on_sample(work: Callable[..., T], study: Study, samples: Dataset, *arguments: Any) -> T:
    return work(replace(study, new=replace(study.new, sample=samples.sample)), *arguments)


DECISION = Check(
    name="acceptance",
    scanners=[count_rows, find_sample, identify_rows, identify_as_replaced],
    run=decide,
    section=SECTION,
)
