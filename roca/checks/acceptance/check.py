"""Decide on the delivery. Where it was compared with a reference, the comparison has done so already."""

import functools

from roca.acceptance.amending import with_problems
from roca.acceptance.assessment import assess
from roca.acceptance.detectors.unchecked import unpredictable_labels, unread_files
from roca.checks.acceptance.section import SECTION
from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.comparison.check import COMPARISON
from roca.checks.health.check import HEALTH
from roca.checks.label_errors.check import LABEL_ERRORS
from roca.decision import Assessment


def decide(context: Context) -> Output[Assessment | None]:
    comparison = context.result_of(COMPARISON)
    assessment = _assess(context) if comparison is None else Assessment.model_validate(comparison, from_attributes=True)
    subject = context.subject
    health = context.result_of(HEALTH)
    problems = unread_files(subject.dataset.summary)
    if health and not assessment.is_at_fault:
        has_signal = context.result_of(CALIBRATED).verdict != "no_signal"
        problems += unpredictable_labels(subject.earlier.baseline, health.quick_score, has_signal)
    return Output(with_problems(assessment, [*assessment.problems, *problems], comparison))


def _assess(context: Context) -> Assessment:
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
    return context.executor.call("decide", judge, subject.earlier.baseline, subject.batch)


ACCEPTANCE = Check(name="acceptance", run=decide, section=SECTION)
