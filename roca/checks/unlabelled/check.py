"""The trial of unlabelled data, on the sample as the calibrated test observed it."""

from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.check import observe_sample
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.checks.unlabelled.section import SECTION
from roca.checks.unlabelled.trial import check_unlabelled_data


def run_trial(context: Context) -> Output[SemiSupervisedResult]:
    observed = context.prepared(observe_sample)
    settings = context.subject.settings
    return Output(context.executor.call("try-unlabelled-data", check_unlabelled_data, observed, settings))


UNLABELLED = Check(name="semi_supervised", run=run_trial, prepare=observe_sample, section=SECTION, needs_classes=True)
