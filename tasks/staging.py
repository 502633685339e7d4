"""Read a delivery: understand its columns, and stage its rows as blocks."""

import contextlib
import uuid
from collections.abc import Iterator

from data_catalog.catalog.jobs import Job
from data_catalog.locations import Location
from data_catalog.sources.files import Arrivals, Delivery, find_arrivals, last_manifest
from data_catalog.sources.reading import Source, open_source
from data_catalog.store.history import Store
from data_catalog.store.staging import stage_part
from roca.blocks.handles import BlockHandle, Keeping, assemble, forget_blocks
from roca.blocks.plan import BlockPlan, plan_blocks
from roca.checks.paper.bootstraps import cluster_count
from roca.features.dataset import Dataset
from tasks.base import Workspace, say, step


@step
def list_deliveries(job: Job, source: Location, store: Store, force: bool) -> Arrivals:
    return find_arrivals(source, job.entry, last_manifest(store.dataset(job.name)), force or not job.is_entry)


@step
def check_store(work: Workspace) -> None:
    work.cluster.refresh()
    work.store.probe(work.cluster.check_reach)


@step
def open_shards(work: Workspace, delivery: Delivery, needs_label: bool = True) -> Source:
    return open_source(delivery.root, delivery.shards, work.entry, work.cluster, needs_label)


@step
def understand_columns(work: Workspace, source: Source) -> Dataset:
    dataset = source.understand(work.entry, work.cluster)
    cluster_count(len(dataset.labelling.classes), dataset.summary.rows, work.entry.test)
    return dataset


@contextlib.contextmanager
def staging_area(work: Workspace) -> Iterator[str]:
    """Names a run's staged blocks, and removes them from the store and the workers afterwards."""
    run = uuid.uuid4().hex
    try:
        yield run
    finally:
        # What a failure here leaves behind is for `roca prune`, and must not hide the run's own outcome.
        with contextlib.suppress(OSError, ValueError):
            work.cluster.client.run(forget_blocks, run, on_error="ignore")
        with contextlib.suppress(OSError, ValueError):
            (work.store.staging / run).remove()


@step
def stage_blocks(work: Workspace, dataset: Dataset, run: str) -> tuple[BlockPlan, list[BlockHandle]]:
    settings, rows = work.entry.test, dataset.summary.rows
    say(f"Encoding {rows:,} rows as {dataset.encoder.width:,} columns")
    plan = work.cluster.submit(plan_blocks, dataset.labelling, dataset.encoder, dataset.sample, settings.seed).result()
    placed = list(zip(dataset.parts, dataset.offsets.tolist(), strict=False))
    pieces = [piece for staged in work.cluster(stage_part, placed, plan, work.store.staging / run) for piece in staged]
    return plan, assemble(pieces, rows, plan, settings, Keeping(run, work.cluster.kept_bytes))
