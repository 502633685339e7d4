"""Describe the columns, and tell whether the features predict the labels at all."""

from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.health.columns import describe_columns
from roca.checks.health.result import Health
from roca.checks.health.section import SECTION
from roca.checks.inquiry import Inquiry
from roca.checks.labels.check import score_rows
from roca.checks.leaks.check import LEAKS
from roca.checks.rows.check import ROWS
from roca.checks.shared import count_rows, new_batch
from roca.findings.problem import Problem
from roca.learning.label_noise.quick_score import LEAST_USEFUL_AUC
from roca.table.target import LABELLED
from roca.text import percent, rounded


def measure_health(context: Context) -> Output[Health | None]:
    survey = context.result_of(LEAKS)
    repeats = context.result_of(ROWS)
    health = Health(
        columns=describe_columns(context.subject.dataset, context.shared(new_batch).census, survey.associations),
        quick_score=context.shared(score_rows).quick_score,
        duplicates=repeats.duplicates,
        near_duplicates=repeats.near_duplicates,
        leaks=survey.leaks,
        without_leaks=survey.without_leaks,
    )
    return Output(health)


def judge_predictability(inquiry: Inquiry) -> list[Problem]:
    """Shuffled labels cannot be predicted. That is news in a first delivery, and then until someone accepts it."""
    health = HEALTH.result_in(inquiry)
    calibrated = CALIBRATED.result_in(inquiry)
    if health is None or calibrated is None:
        return []
    score = health.quick_score
    if score.beats_chance or (calibrated.verdict != "no_signal" and score.auc >= LEAST_USEFUL_AUC):
        return []
    baseline = inquiry.study.baseline
    if baseline.batches:
        suspicions = baseline.suspicions.get(baseline.batches[-1].name, ())
        if all(problem.kind != "unpredictable_labels" for problem in suspicions):
            return []
    figures = (
        f"a model is right on {percent(score.accuracy)} of the rows, and "
        f"always guessing the largest class on {percent(score.largest_class)} (AUC {score.auc:.2f})"
    )
    if score.error is not None and score.error_without_features is not None:
        without_features = rounded(score.error_without_features)
        figures = f"a model is off by {rounded(score.error)} on average, and the median by {without_features}"
    sentence = (
        f"The features hardly predict the labels: {figures}. Were the labels shuffled, or joined to the wrong rows?"
    )
    return [Problem(kind="unpredictable_labels", names=[], sentence=sentence, decision="review")]


HEALTH: Check[Health | None] = Check(
    name="health",
    targets=LABELLED,
    scanners=[count_rows],
    run=measure_health,
    judge=judge_predictability,
    section=SECTION,
)
