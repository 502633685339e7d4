"""The decision as a step of the audit. One worker holds the study, and every check's judge runs there."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from roca.checks.base import Check, Context, Output
from roca.checks.rules.check import RULES
from roca.checks.shared import count_rows, find_sample, hold_samples, new_batch, sample_places
from roca.checks.verdict.check import VERDICT
from roca.decision.assessment import Decided, assess
from roca.decision.result import Assessment
from roca.decision.section import SECTION, describe_scope
from roca.findings.flags import FLAGS, Flagged, located, standing_flags
from roca.settings import as_direction
from roca.study.study import Study
from roca.table.dataset import Dataset
from roca.table.places import Atlas


def decide(context: Context) -> Output[Assessment | None]:
    subject = context.subject
    earlier = subject.earlier
    if earlier.reference and earlier.reference_batch:
        context.executor.say(f"Comparing with version {earlier.reference.version}")
    offered = [flagged for output in context.outputs.values() for flagged in output.flags]
    checks = [check for check in context.checks if check.judge or check.examine]
    results = {name: output.result for name, output in context.outputs.items()}
    decided = context.executor.call(
        "decide", _assess, _study(context, offered), context.shared(hold_samples), checks, results, context.problems
    )
    context.outputs |= {name: Output(result) for name, result in decided.examined.items()}

    assessment = decided.assessment
    scope = describe_scope(subject.dataset.summary, len(assessment.baseline), context.result_of(RULES).columns)
    flags = located(standing_flags([*offered, *decided.flags], assessment.problems), context.scan.atlas)
    lists = {FLAGS: flags} if subject.keeps_rows else {}
    return Output(assessment.model_copy(update={"scope": scope}), problems=assessment.problems, rows=lists)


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


def _assess(study: Study, samples: Dataset, *arguments: Any) -> Decided:
    return assess(replace(study, new=replace(study.new, sample=samples.sample)), *arguments)


DECISION = Check(name="acceptance", scanners=[count_rows, find_sample], run=decide, section=SECTION)
