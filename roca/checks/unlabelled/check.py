"""The trial of unlabelled data, on the sample as the calibrated test observed it."""

from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.check import observe_sample
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.checks.unlabelled.section import SECTION
from roca.checks.unlabelled.trial import check_unlabelled_data
from roca.runtime.executor import Kept
from roca.table.target import LABELLED


def start_trial(context: Context) -> Kept[SemiSupervisedResult]:
    observed = context.shared(observe_sample)
    return context.executor.keep("try-unlabelled-data", check_unlabelled_data, observed, context.subject.settings)


def run_trial(context: Context) -> Output[SemiSupervisedResult]:
    return Output(context.executor.fetch(context.shared(start_trial)))


UNLABELLED = Check(name="semi_supervised", run=run_trial, meanwhile=start_trial, section=SECTION, targets=LABELLED)
