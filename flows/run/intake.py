"""Find what a job has to audit, and what can be known about it before any server starts."""

import functools
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from data_catalog.catalog.jobs import Job
from data_catalog.catalog.secrets import NeedsBlocks, ReadBlock
from data_catalog.sources.protocol import Arrivals, Delivery, Manifest, Source
from data_catalog.sources.reading import DeliveryReader, Needs
from data_catalog.storage.scratch import Scratch
from data_catalog.store.admission import Identity, standing_versions
from data_catalog.store.baseline import choose_baseline, load_baseline
from data_catalog.store.history import History
from data_catalog.store.redeliveries import RedeliverySearch
from data_catalog.store.root import Store
from data_catalog.store.seasons import date_of
from roca.checks.subject import Earlier
from roca.embeddings.settings import require_extra
from roca.errors import InputError
from roca.report.model import VersionSummary
from roca.runtime.executor import Executor
from roca.table.dataset import Dataset


@dataclass(frozen=True)
class Pending:
    """A delivery that is due, with the baseline by whose roles it is read."""

    reading: DeliveryReader
    earlier: Earlier
    # The version that is computed again, if it is one.
    as_for: VersionSummary | None = None


@dataclass(frozen=True)
class Intake:
    job: Job
    source: Source
    store: Store
    history: History
    # The arrivals are what came after this version.
    last_version: int
    arrivals: Arrivals
    scratch: Scratch
    # The one that the entry's `distinct_from` names.
    second_source: tuple[Job, Source] | None = None

    @property
    def last_delivered(self) -> datetime | None:
        if self.arrivals.newest:
            return self.arrivals.newest
        # As while a snapshot is being replaced, or where a table dates no rows, the delivery is as old as its audit.
        standing = standing_versions(self.history, self.job.entry.delivery.kind, self.arrivals.held)
        if not standing:
            return None
        return min(standing[0].created_at, self.arrivals.changed or standing[0].created_at)

    @functools.cached_property
    def first(self) -> Pending:
        """The first pending delivery, which the early check may have begun to read."""
        return self.with_baseline(self.arrivals.pending[0])

    @property
    def begun_early(self) -> DeliveryReader | None:
        """What may be read before the flow runs."""
        # Of several deliveries, a bad one must not hold back the rest. A chosen encoder is tried before any is read.
        if len(self.arrivals.pending) != 1 or self.job.entry.embedding.encoder:
            return None
        return self.first.reading

    def prepare(self, delivery: Delivery) -> Pending:
        """Call it when the delivery's turn has come, since each may join the next one's baseline."""
        if delivery is self.arrivals.pending[0] and self.history.latest_number() == self.last_version:
            return self.first
        return self.with_baseline(delivery)

    def listed_again(self) -> "Intake":
        last_version = self.history.latest_number()
        arrivals = _find_arrivals(self.job, self.source, self.history, self.history.last_manifest(), again=False)
        return replace(self, last_version=last_version, arrivals=arrivals)

    def with_baseline(self, delivery: Delivery, as_for: VersionSummary | None = None) -> Pending:
        """With `as_for`, the baseline is the one that that version had."""
        earlier = self._earlier(delivery, as_for)
        return Pending(DeliveryReader(delivery, self.job.entry, earlier.precedent, self._needs()), earlier, as_for)

    def with_replaced(self, pending: Pending, dataset: Dataset) -> Earlier:
        """Only the rows can tell that a delivery under another name is a redelivery."""
        delivery = pending.reading.delivery
        as_for = pending.as_for
        versions = self.history.before(as_for) if as_for else self.history.all()
        kind = self.job.entry.delivery.kind
        search = RedeliverySearch(self.history, versions, kind, str(self.source), delivery, dataset)
        named = self.job.request.replaces
        replaced = search.as_for(as_for) if as_for else search.named(named) if named else search.find()
        if replaced and replaced.leaves_baseline:
            return replace(self._earlier(delivery, as_for, replaced.version), replaced=replaced)
        return replace(pending.earlier, replaced=replaced)

    def _earlier(self, delivery: Delivery, as_for: VersionSummary | None, replaced: int | None = None) -> Earlier:
        entry = self.job.entry
        identity = Identity(entry.delivery.kind)
        # A one-off command that leaves a gate out has not relaxed it.
        gates = entry.gates if self.job.is_entry else None
        own = identity.of_version(self.history, as_for) if as_for else identity.of(delivery.name, delivery.stamps)
        date = date_of(delivery.name, as_for.created_at if as_for else datetime.now(UTC))
        choice = choose_baseline(self.history, identity, own, entry.compare.reference, gates, as_for, date, replaced)
        snapshot_of = str(self.source) if entry.delivery.kind == "snapshot" else None
        return load_baseline(self.history, choice, entry.compare, entry.columns.case, snapshot_of)

    def _needs(self) -> Needs:
        """Until a version has shown that the label is the right one, its absence is more likely a mistake."""
        latest = self.history.latest()
        report = self.history.report_if_whole(latest) if latest else None
        if report and report.entry.get("label") == self.job.entry.label:
            return "nothing"
        return "label_column" if self.job.is_entry else "classes"


def list_deliveries(job: Job, read_block: ReadBlock | None = None, earlier: Intake | None = None) -> Intake:
    """Find the pending deliveries. An `earlier` intake still holds unless a version was published since."""
    store = job.open_store(read_block)
    history = store.dataset(job.name)
    # The number is read before the manifest, so that a version which comes between the two is not missed.
    last_version = history.latest_number()
    if earlier and earlier.last_version == last_version:
        return earlier
    history.require_whole_rechecks()
    last = history.last_manifest()
    scratch = Scratch()
    source = job.open_source(read_block, scratch)
    settings_changed = last is not None and last.settings != job.entry.digest()
    arrivals = _find_arrivals(
        job, source, history, last, again=job.request.force or not job.is_entry or settings_changed
    )
    if job.request.replaces is not None:
        # Raises if that version does not exist.
        history.summary(job.request.replaces)
        if len(arrivals.pending) != 1:
            raise InputError(f"--replaces takes one new delivery, and there are {len(arrivals.pending):,}.")
    return Intake(
        job, source, store, history, last_version, arrivals, scratch, job.open_second_source(read_block, scratch)
    )


def _find_arrivals(job: Job, source: Source, history: History, last: Manifest | None, again: bool) -> Arrivals:
    """Where one file of a set comes again, the set does too if it was at fault, or if it is exported."""
    arrivals = source.find_arrivals(last, again)
    if job.entry.delivery.kind != "new_files" or last is None:
        return arrivals
    rewritten = {name for delivery in arrivals.pending for name in delivery.covers if name in last.seen}
    if not rewritten:
        return arrivals
    latest = {name: entry.summary for entry in history.index() for name in entry.covers or ()}
    versions = {latest[name].version: latest[name] for name in rewritten}
    due = {number for number, version in versions.items() if job.entry.export or version.decision != "accept"}
    seen = {name: stamp for name, stamp in last.seen.items() if latest[name].version not in due}
    return source.find_arrivals(last.model_copy(update={"seen": seen}), again) if due else arrivals


def check_store(executor: Executor, store: Store) -> None:
    """Fail before any work unless versions can be written."""
    with store.probed() as probe:
        if probe.create(b"again"):
            executor.say("Warning: the store ignores conditional writes, so runs that overlap can lose versions")


def check_early(job: Job) -> Intake | None:
    """Raise what can be known cheaply. Gives what was found, for the audit to go on from, unless it needs a server."""
    try:
        intake = list_deliveries(job)
        if job.entry.compare.reference:
            # Raises if the pinned version does not exist.
            intake.history.summary(job.entry.compare.reference)
        if reading := intake.begun_early:
            media = reading.check_early().media
            if media and not job.scheduler:
                require_extra(f"Auditing {media.role} data")
        if intake.arrivals.pending:
            with intake.store.probed():
                pass
    except (NeedsBlocks, OSError):
        # The flow has the blocks, and retries storage that may recover.
        return None
    except Exception:
        if not job.is_entry:
            raise
        # An entry's failure must raise its alerts. So the flow meets it again, with a server.
        return None
    return intake
