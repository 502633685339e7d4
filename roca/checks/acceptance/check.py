"""Decide on the delivery. Where it was compared with a reference, the comparison has done so already."""

import functools

from roca.acceptance.assessment import assess
from roca.checks.acceptance import gates
from roca.checks.acceptance.section import SECTION
from roca.checks.base import Check, Context, Output
from roca.checks.comparison.check import COMPARISON
from roca.checks.health.check import HEALTH
from roca.checks.label_errors.check import LABEL_ERRORS
from roca.decision import Assessment


def decide(context: Context) -> Output[Assessment | None]:
    comparison = context.result_of(COMPARISON)
    if comparison is not None:
        return Output(Assessment.model_validate(comparison, from_attributes=True))
    subject = context.subject
    health = context.result_of(HEALTH)
    judge = functools.partial(
        assess,
        comparison=None,
        seed=subject.settings.seed,
        labels_are_due=True,
        leaks=health.leaks if health else [],
        label_errors=context.result_of(LABEL_ERRORS),
    )
    return Output(context.executor.call("decide", judge, subject.earlier.baseline, subject.batch))


ACCEPTANCE = Check(name="acceptance", run=decide, section=SECTION, gates=gates.evaluate)
