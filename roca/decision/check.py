"""The decision as a step of the audit. One worker holds the study, and every check's judge runs there."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from roca.checks.base import Check, Context, Output
from roca.checks.shared import count_rows, hold_samples, new_batch
from roca.checks.verdict.check import VERDICT
from roca.decision.assessment import Decided, assess
from roca.decision.result import Assessment
from roca.decision.section import SECTION
from roca.settings import as_direction
from roca.study.study import Study
from roca.table.dataset import Dataset


def decide(context: Context) -> Output[Assessment | None]:
    earlier = context.subject.earlier
    reference = earlier.reference
    if reference and earlier.reference_batch:
        context.executor.say(f"Comparing with version {reference.version}")
    # The reference's direction comes before this delivery's, which the change itself may have bent.
    direction = earlier.declared or (reference and reference.direction) or as_direction(context.result_of(VERDICT))
    # The workers have the new sample already.
    new = replace(context.shared(new_batch), sample=pa.table({}))
    study = Study(earlier.baseline, new, context.subject.settings.seed, earlier.reference_batch, direction)
    checks = [check for check in context.checks if check.judge or check.examine]
    results = {name: output.result for name, output in context.outputs.items()}
    decided = context.executor.call(
        "decide", _assess, study, context.shared(hold_samples), checks, results, context.problems
    )
    context.outputs |= {name: Output(result) for name, result in decided.examined.items()}
    return Output(decided.assessment, problems=decided.assessment.problems)


def _assess(study: Study, samples: Dataset, *arguments: Any) -> Decided:
    return assess(replace(study, new=replace(study.new, sample=samples.sample)), *arguments)


DECISION = Check(name="acceptance", scanners=[count_rows], run=decide, section=SECTION)
