"""Describe the columns, count repeated rows, name leaks, and test the direction without those."""

from dataclasses import replace

from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.health.section import SECTION
from roca.checks.scan import scan_rows, start_study
from roca.health.duplicates import count_duplicates, list_duplicates
from roca.health.result import Health, WithoutLeaks

# The name of the list of rows.
DUPLICATES = "duplicates"


def check_health(context: Context) -> Output[Health | None]:
    subject = context.subject
    scan = context.shared(scan_rows)
    survey = scan.study.survey
    health = Health(
        columns=survey.columns,
        quick_score=scan.study.quick_score,
        duplicates=count_duplicates(scan.by_features),
        near_duplicates=scan.near.summary() if scan.near else None,
        leaks=survey.leaks,
        without_leaks=_test_without(context, survey.leaking_features) if survey.leaking_features else None,
    )
    if not subject.keeps_rows:
        return Output(health)
    duplicates = list_duplicates(scan.by_features, scan.near, scan.scoring.classes, scan.atlas)
    return Output(health, rows={DUPLICATES: duplicates})


def _test_without(context: Context, names: frozenset[str]) -> WithoutLeaks:
    context.executor.say("Testing the direction without the leaks")
    subject = context.subject
    reduced = Context(context.executor, replace(subject, dataset=subject.dataset.without_features(names)))
    test = CALIBRATED.run(reduced).result
    return WithoutLeaks(verdict=test.verdict, p_value=test.p_value)


HEALTH = Check(name="health", run=check_health, prepare=start_study, section=SECTION, needs_classes=True)
