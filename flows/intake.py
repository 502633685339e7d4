"""Find what a job has to audit, and what can be known about it before any server starts."""

from collections.abc import Iterator
from dataclasses import dataclass

from data_catalog.catalog.jobs import Job
from data_catalog.catalog.secrets import NeedsBlocks, ReadBlock
from data_catalog.sources.protocol import Arrivals, Manifest, Source
from data_catalog.sources.reading import Reading
from data_catalog.store.history import History, Store
from roca.embeddings.settings import require_extra


@dataclass(frozen=True)
class Intake:
    job: Job
    source: Source
    store: Store
    # The arrivals are what came after this version.
    last: Manifest | None
    arrivals: Arrivals
    # Of the first pending delivery, which the early check may have begun to read.
    first_reading: Reading | None

    @property
    def history(self) -> History:
        return self.store.dataset(self.job.name)

    def readings(self) -> Iterator[Reading]:
        """Yield each pending delivery's reading. They are made one at a time, since each comes to hold a sample."""
        if self.first_reading:
            yield self.first_reading
        for delivery in self.arrivals.pending[1:]:
            yield Reading(delivery, self.job.entry)


def list_deliveries(job: Job, read_block: ReadBlock | None = None, earlier: Intake | None = None) -> Intake:
    """Find the pending deliveries. An `earlier` intake still holds unless a version was published since."""
    store = job.open_store(read_block)
    last = store.dataset(job.name).last_manifest()
    if earlier and earlier.last == last:
        return earlier
    source = job.open_source(read_block)
    settings_changed = last is not None and last.settings != job.entry.digest()
    arrivals = source.find_arrivals(last, again=job.request.force or not job.is_entry or settings_changed)
    first_reading = Reading(arrivals.pending[0], job.entry) if arrivals.pending else None
    return Intake(job, source, store, last, arrivals, first_reading)


def check_early(job: Job) -> Intake | None:
    """Raise what can be known cheaply. Gives what was found, for the audit to go on from, unless it needs a server."""
    try:
        intake = list_deliveries(job)
        # Raises if a pinned version does not exist.
        intake.history.reference(job.entry.compare.reference)
        # Of several deliveries, a bad one must not hold back the rest.
        if intake.first_reading and len(intake.arrivals.pending) == 1:
            media = intake.first_reading.check_early().media
            if media and not job.scheduler:
                require_extra(f"Auditing {media.role} data")
        if intake.arrivals.pending:
            intake.store.probe()
    except (NeedsBlocks, OSError):
        # The flow has the blocks, and retries storage that may recover.
        return None
    return intake
