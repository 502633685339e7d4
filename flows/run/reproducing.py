"""Audit a stored version's delivery again, against the baseline that it had. Nothing is published."""

import tempfile
from dataclasses import replace

from data_catalog.catalog.entry import Overrides
from data_catalog.catalog.jobs import Job
from data_catalog.sources.protocol import Arrivals, Delivery, Manifest, Source
from data_catalog.storage.locations import Location
from data_catalog.storage.scratch import Scratch
from data_catalog.store.records import DeliveryRecord
from flows.run.delivery import examine
from flows.run.intake import Intake
from flows.run.scratch import cleared_afterwards
from roca.errors import InputError
from roca.report.model import Report
from roca.runtime.executor import Executor


def reproduce(executor: Executor, job: Job, number: int) -> Report:
    """The settings that shape the result are the version's own, whatever the catalog says by now."""
    store = job.open_store()
    history = store.existing(job.name)
    version = history.summary(number)
    stored = history.report(version)
    record = history.delivery(version)
    if record is None:
        raise InputError(f"Nothing says which files {version.title} held, since its delivery.json is damaged.")
    entry = job.entry.as_when(stored.entry)
    if record.delivery:
        entry = entry.overridden(Overrides.of({"delivery": record.delivery.model_dump()}))
    job = replace(job, entry=entry)

    scratch = Scratch()
    source = job.open_source(scratch=scratch)
    delivery = _find_delivery(source, record, version.delivery)
    intake = Intake(job, source, store, history, number, Arrivals([delivery], waiting=[], newest=None), scratch)
    with tempfile.TemporaryDirectory() as staging, cleared_afterwards(executor, scratch):
        report = examine(executor, intake, intake.with_baseline(delivery, version), Location.of(staging)).report
    if delivery.stamps != record.files and report.dataset.fingerprint != stored.dataset.fingerprint:
        raise InputError(f"The source no longer holds the rows of {version.title}: they have changed since.")
    report = report.with_gates(stored.gates)
    warnings = list(report.warnings)
    if report.decision != stored.decision:
        warnings.append(
            f"The stored decision is {stored.decision}. Its baseline may have been pruned since, or RoCA upgraded."
        )
    return report.model_copy(update={"version": number, "location": stored.location, "warnings": warnings})


def _find_delivery(source: Source, record: DeliveryRecord, name: str | None) -> Delivery:
    """The source is asked what is due, as if all but this delivery had been audited."""
    everything = source.find_arrivals(None, again=True).pending
    wanted = {name, *record.files}
    seen = {key: stamp for each in everything for key, stamp in each.covers.items() if key not in wanted}
    pending = source.find_arrivals(Manifest(files={}, seen=seen, settings=record.settings), again=False).pending
    for delivery in pending:
        if delivery.name == name:
            return delivery
    raise InputError(f"{source} no longer holds {name or 'a complete delivery'}.")
