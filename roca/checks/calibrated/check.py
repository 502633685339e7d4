"""The calibrated test: observe the sample, draw surrogates, conclude."""

import numpy as np

from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.evidence import gather_evidence
from roca.checks.calibrated.result import CalibratedResult
from roca.checks.calibrated.section import SECTION
from roca.checks.calibrated.surrogates import Observed, batches, observe, surrogate_traces
from roca.checks.calibrated.verdict import NO_SURROGATES, conclude, surrogates_wanted
from roca.checks.subject import Subject
from roca.executor import Executor, Kept


def observe_sample(executor: Executor, subject: Subject) -> Kept[Observed]:
    """Find the sample's geometry. It is large, so it stays with the workers."""
    dataset = subject.dataset
    seed = subject.settings.seed
    return executor.keep("observe-sample", observe, dataset.sample, dataset.labelling, dataset.encoder, seed)


def run_calibrated_test(context: Context) -> Output[CalibratedResult]:
    executor = context.executor
    settings = context.subject.settings
    executor.say("Labelling the sample by arbitrary rules")
    observed = context.prepared(observe_sample)
    evidence = executor.call("gather-evidence", gather_evidence, observed)
    null = NO_SURROGATES
    while numbers := surrogates_wanted(evidence, null, settings):
        calls = [(observed, batch, settings.seed) for batch in batches(numbers)]
        null = np.vstack([null, *executor.fan_out("draw-surrogates", surrogate_traces, calls)])
    return Output(conclude(evidence, null, settings), warnings=evidence.warnings)


CALIBRATED = Check(
    name="calibrated", run=run_calibrated_test, prepare=observe_sample, section=SECTION, needs_classes=True
)
