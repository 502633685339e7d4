"""The paper's test: encode blocks, cluster, inject noise into each bootstrap, aggregate."""

from roca.blocks.plan import is_wide, plan_blocks
from roca.blocks.staging import staged_blocks
from roca.checks.base import Check, Context, Output
from roca.checks.paper.bootstraps import cluster_bootstraps
from roca.checks.paper.examples import pick_examples
from roca.checks.paper.result import PaperResult
from roca.checks.paper.section import SECTION
from roca.checks.paper.slopes import measure, measurement_table, t_test
from roca.embeddings.settings import require_extra


def run_paper_test(context: Context) -> Output[PaperResult]:
    executor = context.executor
    subject = context.subject
    dataset = subject.dataset
    settings = subject.settings
    classes = dataset.labelling.classes
    if settings.clustering == "spice":
        executor.call("check-spice", require_extra, "SPICE")

    executor.say(f"Encoding {dataset.summary.rows:,} rows as {dataset.encoder.width:,} columns")
    # Only wide rows give a worker something to do, and need the sample sent there.
    run_step = executor.call if is_wide(dataset.encoder) else executor.step
    plan = run_step("plan-blocks", plan_blocks, dataset.labelling, dataset.encoder, dataset.sample, settings.seed)
    with staged_blocks(executor, dataset, plan, settings, subject.staging) as blocks:
        executor.say(f"Clustering {settings.bootstraps} resamples")
        on_gpus = executor.map_on_gpus if subject.may_use_gpu and executor.capacity().gpu_workers else None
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
            plan,
            bootstraps.clusterer,
            shown,
            settings.seed,
            subject.fetch_examples,
        )
    return Output(result, tables={"bootstraps": measurement_table(measurements)}, examples=examples)


PAPER = Check(name="paper", run=run_paper_test, section=SECTION, needs_classes=True)
