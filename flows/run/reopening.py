"""Find a stored version's delivery in its source again, to be read as it was then."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from data_catalog.catalog.entry import Overrides
from data_catalog.catalog.jobs import Job, Request, find_catalog, find_job, read_catalog
from data_catalog.catalog.secrets import ReadBlock
from data_catalog.sources.kinds import find_delivery
from data_catalog.sources.protocol import Arrivals, Delivery
from data_catalog.storage.scratch import Scratch
from data_catalog.store.records import DeliveryRecord
from flows.run.embedding import embed_dataset
from flows.run.intake import Intake, Pending
from flows.run.scratch import cleared_afterwards
from roca.errors import InputError
from roca.report.model import Report, VersionSummary
from roca.runtime.executor import Executor
from roca.table.dataset import Dataset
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

    def dataset(self, executor: Executor) -> Dataset:
        """Raises an `InputError` unless its rows are the version's."""
        reading = self.pending.reading
        dataset = reading.dataset(executor.map)
        if reading.head.media:
            dataset, _ = embed_dataset(executor, reading, self.intake.job.entry.embedding, self.intake.store)
        self.check_same_rows(dataset.summary)
        return dataset

    @property
    def changed(self) -> InputError:
        # An earlier release read some spellings otherwise, so its fingerprint can differ for the same rows.
        if self.version.returns is None:
            return InputError(
                f"The files of {self.version.title} have changed, and nothing shows that their rows are the same. "
                "Audit it again."
            )
        return InputError(f"The source no longer holds the rows of {self.version.title}: they have changed since.")

    def check_same_rows(self, read: DataSummary) -> None:
        """Files that were only written again still hold the version."""
        if self.delivery.stamps != self.record.files and read.fingerprint != self.report.dataset.fingerprint:
            raise self.changed


@contextlib.contextmanager
def reopened(executor: Executor, job: Job, number: int, read_block: ReadBlock | None = None) -> Iterator[Reopened]:
    """The settings that shape the result are the version's own, whatever the catalog says by now."""
    store = job.open_store(read_block)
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
    source = job.open_source(read_block, scratch)
    delivery = find_delivery(source, record.files, record.settings, version.delivery)
    arrivals = Arrivals([delivery], waiting=[], newest=None)
    intake = Intake(job, source, store, history, number, arrivals, scratch, job.open_second_source(read_block, scratch))
    with cleared_afterwards(executor, scratch):
        yield Reopened(version, report, record, intake, intake.with_baseline(delivery, version))


def job_of_version(report: Report, source: str | None, store: str | None, catalog: str | None) -> Job:
    """An entry has the credentials of its source. A version of a one-off command names the source itself."""
    name = report.dataset.name
    audited = report.place[0] if report.place else name
    if audited not in read_catalog(find_catalog(catalog)).datasets:
        audited = report.dataset.source
    job = find_job(Request(audited, catalog, name, store, overrides=Overrides.of({"label": report.entry["label"]})))
    if source is None:
        return job
    # The entry's credentials are for its own source, and are sent to no other.
    return replace(job, entry=job.entry.model_copy(update={"source": source, "source_options": {}}))
