"""The paper's test: encode blocks, cluster, inject noise into each bootstrap, aggregate."""

from contextlib import ExitStack

from roca.blocks.plan import BlockPlan, is_wide, plan_wide_blocks
from roca.blocks.staging import BlockStager
from roca.checks.base import Check, Context, Output
from roca.checks.paper.bootstraps import cluster_bootstraps
from roca.checks.paper.examples import pick_examples
from roca.checks.paper.result import PaperResult
from roca.checks.paper.section import SECTION
from roca.checks.paper.slopes import measure, measurement_table, t_test
from roca.checks.shared import find_sample, hold_samples, sample_places
from roca.embeddings.settings import require_extra
from roca.table.target import LABELLED


def stage_blocks(context: Context) -> BlockStager:
    executor = context.executor
    subject = context.subject
    dataset = subject.dataset
    if subject.settings.clustering == "spice":
        executor.call("check-spice", require_extra, "SPICE")
    plan = BlockPlan(dataset.encoder, axes=None)
    if is_wide(dataset.encoder):
        plan = executor.call("plan-blocks", plan_wide_blocks, context.shared(hold_samples), subject.settings.seed)
    stager = BlockStager(plan, subject.staging)
    context.shared(_staging_time).callback(stager.clear, executor)
    return stager


def _staging_time(context: Context) -> ExitStack:
    """It ends with the clustering, or with the audit if that fails first."""
    return context.cleanup.enter_context(ExitStack())


def run_paper_test(context: Context) -> Output[PaperResult]:
    executor = context.executor
    subject = context.subject
    dataset = subject.dataset
    settings = subject.settings
    classes = dataset.target.classes
    stager = context.shared(stage_blocks)
    with context.shared(_staging_time):
        staged = context.tally_of(stager)
        executor.say(f"Clustering {settings.bootstraps} resamples of {dataset.encoder.width:,} encoded columns")
        capacity = executor.capacity()
        blocks = stager.handles(staged, dataset.summary.rows, settings, capacity.cache_bytes)
        on_gpus = executor.map_on_gpus if subject.may_use_gpu and capacity.gpu_workers else None
        bootstraps = executor.step("cluster", cluster_bootstraps, blocks, len(classes), settings, executor.map, on_gpus)
        context.occupy_workers()

    executor.say("Injecting noise")
    calls = [(replicate, agreement, len(classes), settings) for replicate, agreement in enumerate(bootstraps.agreement)]
    measurements = executor.fan_out("inject-noise", measure, calls)
    result = executor.step("aggregate", t_test, measurements, bootstraps, classes, settings)

    examples = {}
    if subject.fetch_examples:
        shown = result.clusters.clusters
        examples = executor.step(
            "pick-examples",
            pick_examples,
            dataset,
            sample_places(context),
            stager.plan,
            bootstraps.clusterer,
            shown,
            settings.seed,
            subject.fetch_examples,
        )
    return Output(result, tables={"bootstraps": measurement_table(measurements)}, examples=examples)


PAPER = Check(name="paper", scanners=[stage_blocks, find_sample], run=run_paper_test, section=SECTION, targets=LABELLED)
