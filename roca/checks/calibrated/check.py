"""The calibrated test: observe the sample, draw surrogates, conclude."""

from roca.checks.base import Check, Context, Output
from roca.checks.calibrated.draws import Figures, draw_figures, draws_wanted
from roca.checks.calibrated.evidence import Evidence, gather_evidence
from roca.checks.calibrated.figures import measure_figures
from roca.checks.calibrated.result import CalibratedResult
from roca.checks.calibrated.section import SECTION
from roca.checks.calibrated.surrogates import (
    SURROGATES_FOR_THE_MODEL,
    Null,
    Observed,
    batches,
    measure_surrogates,
    observe,
)
from roca.checks.calibrated.verdict import conclude, surrogates_wanted
from roca.checks.shared import hold_samples
from roca.checks.subject import Subject
from roca.learning.direction_model import shipped_model
from roca.runtime.executor import Executor, Kept
from roca.table.target import LABELLED


def observe_sample(context: Context) -> Kept[Observed]:
    """Find the sample's geometry. It is large, so it stays with the workers."""
    samples = context.shared(hold_samples)
    return context.executor.keep("observe-sample", observe, samples, context.subject.settings.seed)


def run_calibrated_test(context: Context) -> Output[CalibratedResult]:
    executor = context.executor
    settings = context.subject.settings
    executor.say("Labelling the sample by arbitrary rules")
    observed = context.shared(observe_sample)
    evidence = executor.call("gather-evidence", gather_evidence, observed, settings.seed)
    null = Null()
    while numbers := surrogates_wanted(evidence, null, settings):
        null += _draw(executor, observed, numbers, settings.seed)
    return Output(_steady_result(context, evidence, null), warnings=evidence.warnings)


def measure_for_the_model(context: Context) -> tuple[Evidence, Null]:
    """All that one draw of the probability needs. More surrogates would only sharpen the p-value."""
    seed = context.subject.settings.seed
    observed = context.shared(observe_sample)
    evidence = context.executor.call("gather-evidence", gather_evidence, observed, seed)
    return evidence, _draw(context.executor, observed, range(SURROGATES_FOR_THE_MODEL), seed)


def find_probability(executor: Executor, subject: Subject) -> CalibratedResult:
    """The result of an audit, but for a coarser p-value."""
    context = Context(executor, subject)
    return _steady_result(context, *measure_for_the_model(context))


def _steady_result(context: Context, evidence: Evidence, null: Null) -> CalibratedResult:
    settings = context.subject.settings
    model = context.subject.direction_model or shipped_model()
    draws: list[Figures] = [measure_figures(evidence, null)]
    while numbers := draws_wanted(draws, evidence.reach, model, settings.draws):
        calls = [(context.shared(hold_samples), settings.seed, number) for number in numbers]
        draws += context.executor.fan_out("draw-again", draw_figures, calls)
    return conclude(evidence, null, draws, model, settings)


def _draw(executor: Executor, observed: Kept[Observed], numbers: range, seed: int) -> Null:
    calls = [(observed, batch, seed) for batch in batches(numbers)]
    return sum(executor.fan_out("draw-surrogates", measure_surrogates, calls), Null())


CALIBRATED = Check(
    name="calibrated", run=run_calibrated_test, prepare=observe_sample, section=SECTION, targets=LABELLED
)
