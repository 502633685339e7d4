"""Name the leaks, test the direction without them, and tell a new leak from one that the baseline had too."""

from dataclasses import replace

from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.check import run_calibrated_test
from roca.checks.inquiry import Inquiry, pictured_columns
from roca.checks.leaks.against_baseline import new_leaks
from roca.checks.leaks.association import LabelledSample
from roca.checks.leaks.result import WithoutLeaks
from roca.checks.leaks.shortcuts import shortcut_picture
from roca.checks.leaks.survey import Survey, survey_columns
from roca.checks.shared import hold_samples
from roca.findings.picture import Picture
from roca.findings.problem import Problem
from roca.runtime.executor import Kept
from roca.study.batch import Batch
from roca.study.pictures import by_delivery
from roca.table.roles import COPIES_LABEL
from roca.table.target import LABELLED
from roca.text import named


def start_survey(context: Context) -> Kept[Survey]:
    samples = context.shared(hold_samples)
    return context.executor.keep("survey-columns", survey_columns, samples, context.subject.settings.seed)


def measure_leaks(context: Context) -> Output[Survey]:
    survey = context.executor.fetch(context.shared(start_survey))
    if not survey.leaking_features:
        return Output(survey)
    context.executor.say("Testing the direction without the leaks")
    subject = context.subject
    reduced = replace(subject.dataset, encoder=subject.dataset.encoder.without(survey.leaking_features))
    test = run_calibrated_test(Context(context.executor, replace(subject, dataset=reduced))).result
    return Output(replace(survey, without_leaks=WithoutLeaks(verdict=test.verdict, p_value=test.p_value)))


def judge_leaks(inquiry: Inquiry) -> list[Problem]:
    leaks = inquiry.attempt("leaks", new_leaks, LEAKS.result_in(inquiry))
    if all(problem.kind != "missing_class" for problem in inquiry.problems):
        return leaks
    # With fewer classes, a known feature tells more of those that are left.
    known = {name for batch in inquiry.study.baseline.batches for name in batch.features}
    return [leak for leak in leaks if known.isdisjoint(leak.names)]


def _draw_leaks(inquiry: Inquiry, problem: Problem) -> list[Picture]:
    new = inquiry.study.new
    names = pictured_columns(problem)
    return [shortcut_picture(new, name) if name in new.properties else _leak_picture(inquiry, name) for name in names]


def _leak_picture(inquiry: Inquiry, name: str) -> Picture:
    survey = LEAKS.result_in(inquiry)

    def strength(batch: Batch) -> float | None:
        if batch.summary.left_out.columns.get(name) == COPIES_LABEL:
            return 1.0
        if survey and batch is inquiry.study.new:
            association = survey.associations.get(name)
        else:
            sample = LabelledSample.of(batch.sample, batch.summary)
            association = sample.association(name) if sample.can_show_leaks else None
        return max(association.values, association.gaps) if association else None

    return by_delivery(inquiry.study, f"How much of the label {named(name)} gives away", "share", strength)


LEAKS: Check[Survey] = Check(
    name="leaks",
    targets=LABELLED,
    prepare=start_survey,
    run=measure_leaks,
    judge=judge_leaks,
    pictures={"leak": _draw_leaks},
)
