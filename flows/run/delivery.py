"""One delivery, from its source to a published version: stage, embed, check, publish.

The checks are listed in `roca.registry`. Among them is the paper's test, which clusters, injects noise into each
bootstrap and aggregates. Under the flow's executor, each named step here and there is a Prefect task.
"""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from data_catalog.catalog.jobs import find_catalog, store_url
from data_catalog.export.listed_rows import list_rows, stored_columns
from data_catalog.secrets.redaction import redact
from data_catalog.sources.protocol import Delivery
from data_catalog.sources.reading import DeliveryReader
from data_catalog.storage.locations import Location
from data_catalog.store.admission import acceptance_of_same_rows
from data_catalog.store.examples import fetch_examples
from data_catalog.store.publishing import publish_report, version_since
from data_catalog.store.rechecks import inherit_recheck
from data_catalog.store.records import DeliveryRecord
from data_catalog.store.redeliveries import identities_by_title
from data_catalog.store.runs import Run
from data_catalog.store.staging import StoreStaging
from flows.run.devices import check_before_reading
from flows.run.embedding import Embedded, embed_dataset
from flows.run.intake import Intake, Pending
from flows.run.originals import OriginalFetcher, SecondSource
from roca.checks.change.check import CHANGE
from roca.checks.subject import Earlier, Subject
from roca.decision.check import DECISION
from roca.decision.comparison import DecidedChange
from roca.findings.gate import GateResult
from roca.pipeline import Findings, run_checks
from roca.report.model import UNSTORED, Report, ReportedData, package_versions
from roca.report.pages import draw_figures
from roca.returns.listing import RETURNED
from roca.returns.reasons import REASONS, Reasons
from roca.runtime.executor import Executor
from roca.table.dataset import Dataset
from roca.table.row_list import MAX_LISTED_ROWS


@dataclass(frozen=True)
class Examined:
    findings: Findings
    embedded: Embedded | None
    # It lacks its gates, and the number and the location that publishing gives it.
    report: Report


def audit_delivery(
    executor: Executor, intake: Intake, delivery: Delivery, run: Run, age: Sequence[GateResult]
) -> Report | None:
    """Audit the delivery and publish its version, unless another run does. `age` is the gate of no one delivery."""
    entry = intake.job.entry
    history = intake.history
    delivered = DeliveryRecord(
        files=dict(delivery.stamps), covers=dict(delivery.covers), settings=entry.digest(), delivery=entry.delivery
    )
    pending = executor.step("choose-baseline", _prepare_unless_published, intake, delivery, delivered)
    taken = f"Another run has published {delivery.name or intake.source}"
    if pending is None:
        executor.say(taken)
        return None
    examined = examine(executor, intake, pending, run.staging)
    batch = examined.findings.batch
    assert batch, "the decision has taken the census"
    if examined.embedded:
        delivered = delivered.model_copy(update={"images": examined.embedded.image_stamps})

    executor.say("Publishing")
    report = examined.report.held_to(entry.gates, age)
    figures = executor.call("draw-figures", draw_figures, report)
    kept = batch.with_at_most(entry.test.sample_rows, entry.test.seed) if entry.compare.keep_sample else None
    accepted = None
    if entry.delivery.kind == "partition" and delivery.name:
        accepted = acceptance_of_same_rows(history, delivery.name, batch.census)
    published = executor.step(
        "publish",
        publish_report,
        history,
        report,
        examined.findings,
        figures,
        delivered,
        kept,
        since=intake.last_version,
        may_repeat=not intake.job.is_entry,
    )
    if published is None:
        executor.say(taken)
        return None
    is_rechecked = inherit_recheck(history, published.version, batch.census, entry.gates.max_label_errors)
    if accepted:
        history.accept(published.version, accepted.reason, accepted.with_rows)
    if accepted or is_rechecked:
        return history.report(history.summary(published.version)).held_to(entry.gates, age)
    return published


def examine(executor: Executor, intake: Intake, pending: Pending, staging: Location) -> Examined:
    """Read the delivery, and run every check on it."""
    entry = intake.job.entry
    reading = pending.reading
    delivery = reading.delivery
    executor.say(f"Reading {delivery.name or intake.source}")
    try:
        if entry.embedding.encoder or entry.embedding.device == "cuda":
            executor.step("check-encoder", check_before_reading, executor, reading, entry)
        second = executor.step("open-second-source", SecondSource.of, intake, reading) if intake.second_source else None
        # Images and text are staged before they are embedded too, so that a fault in the labels does not wait for that.
        dataset = executor.step("stage", reading.dataset, executor.map)
        embedded = None
        if reading.head.media:
            dataset, embedded = embed_dataset(executor, reading, entry.embedding, intake.store)
        earlier = executor.step("find-replaced", intake.with_replaced, pending, dataset)
        subject = _subject(executor, intake, dataset, embedded, earlier, staging)
        if embedded:
            subject = _with_originals(executor, intake, subject, reading, second)
        # The checks scan the rows. The paper's test then clusters, injects noise into each bootstrap and aggregates.
        findings = _with_listed_rows(executor, reading, subject, run_checks(executor, subject))
    except (ValueError, IndexError):
        # A file that changed between two reads can fail in any way. Then that is the thing to say.
        delivery.check_unchanged()
        raise
    executor.step("check-unchanged", delivery.check_unchanged)
    return Examined(findings, embedded, _report(intake, delivery, subject, findings, embedded))


def _prepare_unless_published(intake: Intake, delivery: Delivery, delivered: DeliveryRecord) -> Pending | None:
    if intake.job.is_entry and version_since(intake.history, intake.last_version, delivered):
        return None
    return intake.prepare(delivery)


def _subject(
    executor: Executor, intake: Intake, dataset: Dataset, embedded: Embedded | None, earlier: Earlier, staging: Location
) -> Subject:
    entry = intake.job.entry
    fetch = None
    if embedded and entry.embedding.examples and entry.compare.keep_sample:
        fetch = functools.partial(fetch_examples, embedded.parts, dataset, entry.read, executor.map)
    return Subject(
        dataset=dataset,
        settings=entry.test,
        staging=StoreStaging(staging),
        may_use_gpu=entry.embedding.device != "cpu",
        embedded_by=embedded.summary if embedded else None,
        fetch_examples=fetch,
        fetch_identities=functools.partial(identities_by_title, intake.history),
        unembedded=embedded.unembedded_parts if embedded else (),
        earlier=earlier,
        keeps_rows=entry.compare.keep_sample,
        may_come_again=entry.compare.keep_sample,
        names_values=entry.compare.keep_sample and entry.embedding.examples,
        rules=intake.job.rule_book,
        is_snapshot=entry.delivery.kind == "snapshot",
    )


def _with_originals(
    executor: Executor, intake: Intake, subject: Subject, reading: DeliveryReader, second: SecondSource | None
) -> Subject:
    fetcher = OriginalFetcher(intake, {None: reading})
    if second:
        fetcher.readers[second.name] = second.reading
        subject = replace(
            subject, distinct_from=executor.step("sign-second-source", second.originals, executor, intake)
        )
    return replace(subject, fetch_original=fetcher)


def _with_listed_rows(executor: Executor, reading: DeliveryReader, subject: Subject, findings: Findings) -> Findings:
    output = findings.outputs[DECISION.name]
    reasons = Reasons.of_table(output.tables[REASONS])
    if not subject.keeps_rows or not reasons.rows:
        return findings
    summary = (subject.dataset.by_answer or subject.dataset).summary
    places = reasons.rows.first(MAX_LISTED_ROWS)
    # The few suspects of a large, sound delivery lie in all its parts, and are not worth another pass.
    is_worth_reading = reading.delivery.effort == "small" or output.result.decision != "accept"
    columns = stored_columns(summary, reasons) if subject.names_values and is_worth_reading else None
    listed = executor.step(
        "list-rows", list_rows, reading.parts(executor.map), reasons, places, summary, columns, executor.map
    )
    output = replace(output, rows={**output.rows, RETURNED: listed})
    return replace(findings, outputs={**findings.outputs, DECISION.name: output})


def _report(
    intake: Intake,
    delivery: Delivery,
    subject: Subject,
    findings: Findings,
    embedded: Embedded | None,
) -> Report:
    entry = intake.job.entry
    data = ReportedData(
        **dict(subject.dataset.summary),
        name=intake.job.name,
        source=str(intake.source),
        delivery=delivery.name,
        shards=len(delivery.stamps),
    )
    comparison = findings.result_of(CHANGE)
    assessment = findings.result_of(DECISION)
    circumstances: dict[str, object] = {
        "version": UNSTORED,
        "location": "",
        "created_at": datetime.now(UTC),
        "dataset": data,
        "settings": entry.test.model_dump(),
        "seed": entry.test.seed,
        "embedding": embedded.summary if embedded else None,
        "reference": subject.earlier.reference,
        "change": comparison.change if comparison else None,
        "comparison": DecidedChange.of(comparison, assessment) if comparison and assessment else None,
        "not_compared": subject.earlier.not_compared,
        "not_tested": subject.dataset.untestable,
        "gates": [],
        "entry": entry.reproducing(),
        "place": _place(intake),
        "packages": package_versions(embedded is not None),
    }
    return Report.model_validate(findings.fields() | circumstances)


def _place(intake: Intake) -> list[str]:
    """An entry is found through its catalog, which has the credentials and the way that it divides into deliveries."""
    job = intake.job
    words = [job.request.source if job.is_entry else str(intake.source), "--name", job.name]
    if catalog := find_catalog(job.request.catalog):
        words += ["--catalog", os.path.abspath(catalog)]
    if second_source := job.request.overrides.distinct_from:
        words += ["--distinct-from", redact(second_source)]
    if store_url(job.request.store, job.catalog) != job.catalog.store:
        words += ["--store", str(intake.store.root)]
    return words
