"""Find a stored version's delivery in its source again, to be read as it was then."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from data_catalog.catalog.entry import Overrides
from data_catalog.catalog.jobs import Job
from data_catalog.sources.kinds import find_delivery
from data_catalog.sources.protocol import Arrivals, Delivery
from data_catalog.storage.scratch import Scratch
from data_catalog.store.records import DeliveryRecord
from flows.run.intake import Intake, Pending
from flows.run.scratch import cleared_afterwards
from roca.errors import InputError
from roca.report.model import Report, VersionSummary
from roca.runtime.executor import Executor
from roca.table.summary import DataSummary


@dataclass(frozen=True)
class Reopened:
    version: VersionSummary
    report: Report
    record: DeliveryRecord
    intake: Intake
    # It has the baseline that the version had.
    pending: Pending

    @property
    def delivery(self) -> Delivery:
        return self.pending.reading.delivery

    def check_same_rows(self, read: DataSummary) -> None:
        """Files that were only written again still hold the version."""
        if self.delivery.stamps != self.record.files and read.fingerprint != self.report.dataset.fingerprint:
            raise InputError(f"The source no longer holds the rows of {self.version.title}: they have changed since.")


@contextlib.contextmanager
def reopened(executor: Executor, job: Job, number: int) -> Iterator[Reopened]:
    """The settings that shape the result are the version's own, whatever the catalog says by now."""
    store = job.open_store()
    history = store.existing(job.name)
    version = history.summary(number)
    report = history.report(version)
    record = history.delivery(version)
    if record is None:
        raise InputError(f"Nothing says which files {version.title} held, since its delivery.json is damaged.")
    entry = job.entry.as_when(report.entry)
    if record.delivery:
        entry = entry.overridden(Overrides.of({"delivery": record.delivery.model_dump()}))
    job = replace(job, entry=entry)

    scratch = Scratch()
    source = job.open_source(scratch=scratch)
    delivery = find_delivery(source, record.files, record.settings, version.delivery)
    arrivals = Arrivals([delivery], waiting=[], newest=None)
    intake = Intake(job, source, store, history, number, arrivals, scratch, job.open_second_source(scratch=scratch))
    with cleared_afterwards(executor, scratch):
        yield Reopened(version, report, record, intake, intake.with_baseline(delivery, version))
