"""Find what a job has to audit, and what can be known about it before any server starts."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from data_catalog.catalog.jobs import Job
from data_catalog.catalog.secrets import NeedsBlocks, ReadBlock
from data_catalog.sources.protocol import Arrivals, Delivery, Manifest, Source
from data_catalog.sources.reading import Needs, Reading
from data_catalog.store.admission import Identity
from data_catalog.store.baseline import BaselineChoice, choose_baseline
from data_catalog.store.history import History, Store
from roca.embeddings.settings import require_extra


@dataclass(frozen=True)
class Pending:
    """A delivery that is due, with the baseline by whose roles it is read."""

    reading: Reading
    choice: BaselineChoice


@dataclass(frozen=True)
class Intake:
    job: Job
    source: Source
    store: Store
    # The arrivals are what came after this version.
    last: Manifest | None
    arrivals: Arrivals

    @property
    def history(self) -> History:
        return self.store.dataset(self.job.name)

    @property
    def last_delivered(self) -> datetime | None:
        if self.arrivals.newest:
            return self.arrivals.newest
        # While a snapshot is being replaced, its age is that of the last one audited.
        latest = self.history.latest()
        return latest.created_at if latest else None

    @functools.cached_property
    def first(self) -> Pending:
        """The first pending delivery, which the early check may have begun to read."""
        return self._prepare(self.arrivals.pending[0])

    def pending(self) -> Iterator[Pending]:
        """Yield them one at a time, since each comes to hold a sample, and may join the next one's baseline."""
        if self.arrivals.pending:
            yield self.first
        for delivery in self.arrivals.pending[1:]:
            yield self._prepare(delivery)

    def _prepare(self, delivery: Delivery) -> Pending:
        entry = self.job.entry
        identity = Identity(entry.delivery.kind)
        # A one-off command that leaves a gate out has not relaxed it.
        gates = entry.gates if self.job.is_entry else None
        choice = choose_baseline(
            self.history, identity, identity.of(delivery.name, delivery.stamps), entry.compare.reference, gates
        )
        # Without a gate on the decision, a fault that was an error must stay one, or it would pass unnoticed.
        precedent = choice.precedent(tolerates_faults=entry.gates.fail_on is not None)
        return Pending(Reading(delivery, entry, precedent, self._needs()), choice)

    def _needs(self) -> Needs:
        """Until a version has shown that the label is the right one, its absence is more likely a mistake."""
        latest = self.history.latest()
        if latest and self.history.report(latest).entry.get("label") == self.job.entry.label:
            return "nothing"
        return "label_column" if self.job.is_entry else "classes"


def list_deliveries(job: Job, read_block: ReadBlock | None = None, earlier: Intake | None = None) -> Intake:
    """Find the pending deliveries. An `earlier` intake still holds unless a version was published since."""
    store = job.open_store(read_block)
    last = store.dataset(job.name).last_manifest()
    if earlier and earlier.last == last:
        return earlier
    source = job.open_source(read_block)
    settings_changed = last is not None and last.settings != job.entry.digest()
    arrivals = source.find_arrivals(last, again=job.request.force or not job.is_entry or settings_changed)
    return Intake(job, source, store, last, arrivals)


def check_early(job: Job) -> Intake | None:
    """Raise what can be known cheaply. Gives what was found, for the audit to go on from, unless it needs a server."""
    try:
        intake = list_deliveries(job)
        if job.entry.compare.reference:
            # Raises if the pinned version does not exist.
            intake.history.summary(job.entry.compare.reference)
        # Of several deliveries, a bad one must not hold back the rest.
        if len(intake.arrivals.pending) == 1:
            media = intake.first.reading.check_early().media
            if media and not job.scheduler:
                require_extra(f"Auditing {media.role} data")
        if intake.arrivals.pending:
            intake.store.probe()
    except (NeedsBlocks, OSError):
        # The flow has the blocks, and retries storage that may recover.
        return None
    return intake
