"""Compare any two sources. Nothing is published, and only images and text use the store, for their embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from data_catalog.catalog.entry import Overrides
from data_catalog.catalog.jobs import Job, find_job
from data_catalog.catalog.secrets import ReadBlock
from data_catalog.sources.reading import Reading
from flows.delivery import check_store
from flows.embedding import embed, embed_dataset
from roca.executor import Executor
from roca.features.parts import Part
from roca.pipeline import compare_with_dataset
from roca.shift.batch import read_new_batch
from roca.shift.result import Comparison


@dataclass(frozen=True)
class Sides:
    reference: Reading
    new: Reading


def job_for_new_side(reference: Job, source: str) -> Job:
    """The other source, under the same flags. If it is an entry, only its place is taken from the catalog."""
    overrides = Overrides.of({"label": reference.entry.label} | reference.request.overrides.given())
    job = find_job(replace(reference.request, source=source, overrides=overrides))
    # Both sides must be read alike.
    place = {"source": job.entry.source, "source_options": job.entry.source_options}
    return replace(job, entry=reference.entry.model_copy(update=place))


def open_sides(reference: Job, new: Job, read_block: ReadBlock | None = None) -> Sides:
    return Sides(
        reference=Reading(reference.open_source(read_block).whole(), reference.entry),
        new=Reading(new.open_source(read_block).whole(), new.entry, needs_label=False),
    )


def compare_sides(executor: Executor, job: Job, sides: Sides, read_block: ReadBlock | None = None) -> Comparison:
    """Read both sides, embed them if they hold images or text, and compare them under the reference's `job`."""
    entry = job.entry
    store = job.open_store(read_block)
    new_head = executor.step("open-new", lambda: sides.new.head)
    dataset = executor.step("stage", sides.reference.dataset, executor.map)
    if sides.reference.head.media or new_head.media:
        executor.step("check-store", check_store, executor, store)
    if sides.reference.head.media:
        dataset, _ = embed_dataset(executor, sides.reference, entry.embedding, store)

    new_parts: Sequence[Part] = executor.step("split-new", sides.new.split, executor.map).parts
    if new_head.media:
        new_parts = executor.step("embed", embed, executor, sides.new, entry.embedding, store).parts
    batch = executor.step(
        "stage-new", read_new_batch, new_parts, new_head.label, entry.columns, entry.test, executor.map, new_head.media
    )
    return compare_with_dataset(executor, dataset, batch, entry.compare.direction, entry.test)
