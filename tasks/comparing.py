"""Compare a delivery with its reference."""

from dataclasses import dataclass

from data_catalog.sources.reading import Source
from data_catalog.store.history import History
from roca.features.dataset import Dataset
from roca.report.gates import Reference
from roca.report.model import Embedding
from roca.settings import Direction, Verdict
from roca.shift.batch import Batch
from roca.shift.comparison import compare_batches
from roca.shift.frames import audited_direction, new_batch
from roca.shift.result import Comparison
from tasks.base import Workspace, say, step


@dataclass(frozen=True)
class Compared:
    reference: Reference | None = None
    comparison: Comparison | None = None
    not_compared: str | None = None


@step
def compare_with_reference(
    work: Workspace, history: History, dataset: Dataset, embedding: Embedding | None, verdict: Verdict
) -> Compared:
    settings = work.entry.compare
    if (version := history.reference(settings.reference)) is None:
        return Compared(not_compared="No earlier version has passed its gates.")
    reference = Reference(version=version.version, direction=version.direction)
    if not settings.keep_sample or (batch := history.batch(version)) is None:
        why = "The reference's sample was pruned, or never kept." if settings.keep_sample else "It was turned off."
        return Compared(reference, not_compared=why)
    say(f"Comparing with version {version.version}")
    # The reference's direction comes before this delivery's, which the change itself may have bent.
    direction = settings.direction or version.direction or (verdict if verdict in ("causal", "anticausal") else None)
    encoders = {e and (e.revision, e.image_size) for e in (embedding, history.report(version).embedding)}
    if len(encoders) > 1 or batch.label != dataset.summary.label:
        difference = "the encoder changed" if len(encoders) > 1 else f"the label column was {batch.label!r}"
        summary = f"The change is undetermined: {difference}."
        comparison = Comparison(
            change="undetermined", direction=direction, summary=summary, column_differences=[difference]
        )
        return Compared(reference, comparison)
    seed = work.entry.test.seed
    return Compared(reference, work.cluster.submit(compare_batches, batch, Batch.of(dataset), direction, seed).result())


@step
def compare_sources(work: Workspace, reference: Dataset, new: Source, direction: Direction | None) -> Comparison:
    entry, cluster = work.entry, work.cluster
    batch = new_batch(new.parts, new.label, entry.columns, entry.test, cluster, new.media)
    if direction is None:
        say("Auditing the reference for its direction")
        direction = cluster.submit(audited_direction, reference, entry.test).result()
    say("Comparing")
    return cluster.submit(compare_batches, Batch.of(reference), batch, direction, entry.test.seed).result()
