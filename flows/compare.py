"""The flow that compares any two sources."""

from typing import Any

from prefect import flow

from data_catalog.catalog.jobs import find_job, open_store
from data_catalog.sources.files import whole_source
from flows.delivery import read_delivery, unwalked
from roca.shift.result import Comparison
from tasks.base import Workspace, read_block
from tasks.cluster import holding_cluster
from tasks.comparing import compare_sources
from tasks.embedding import embed
from tasks.staging import check_store, open_shards


@flow(name="roca-compare", persist_result=False)
def compare_flow(
    reference: str,
    new: str,
    overrides: dict[str, Any],
    catalog: str | None = None,
    store: str | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Publishes nothing. Only images and text use the store, for their embeddings."""
    old_job = find_job(reference, catalog, None, overrides)
    new_job = find_job(new, catalog, None, {"label": old_job.entry.label} | overrides)
    with holding_cluster(scheduler or old_job.catalog.scheduler) as starting:
        work = Workspace(starting.result(), open_store(store, old_job.catalog, read_block), old_job.entry)
        arrived = open_shards(work, unwalked(whole_source(new_job.source(read_block))), needs_label=False)
        if arrived.media:
            check_store(work)
        dataset, _ = read_delivery(work, whole_source(old_job.source(read_block)))
        if arrived.media:
            arrived = embed(work, unwalked(arrived)).source
        return compare_sources(work, unwalked(dataset), unwalked(arrived), old_job.entry.compare.direction)
