"""One delivery, from its source to a published version: stage, embed, check, publish.

The checks are listed in `roca.checks.registry`. The first is the paper's test, which clusters, injects noise into each
bootstrap and aggregates. Under the flow's executor, each named step here and there is a Prefect task.
"""

import functools
from collections.abc import Sequence
from datetime import UTC, datetime

from data_catalog.locations import Location
from data_catalog.sources.protocol import Delivery
from data_catalog.store.baseline import load_baseline
from data_catalog.store.examples import fetch_examples
from data_catalog.store.publishing import publish_report, version_since
from data_catalog.store.records import DeliveryRecord
from data_catalog.store.runs import Run
from data_catalog.store.staging import StoreStaging
from flows.devices import check_before_reading
from flows.embedding import Embedded, embed_dataset
from flows.intake import Intake, Pending
from roca.checks.gate import GateResult
from roca.checks.subject import Earlier, Subject
from roca.executor import Executor
from roca.features.census import take_census
from roca.features.dataset import Dataset
from roca.pipeline import Findings, run_checks
from roca.report.model import UNSTORED, Report, ReportedData, package_versions
from roca.report.pages import draw_figures


def audit_delivery(
    executor: Executor, intake: Intake, delivery: Delivery, run: Run, age: Sequence[GateResult]
) -> Report | None:
    """Audit the delivery and publish its version, unless another run does. `age` is the gate of no one delivery."""
    entry = intake.job.entry
    delivered = DeliveryRecord(files=dict(delivery.stamps), covers=dict(delivery.covers), settings=entry.digest())
    pending = executor.step("choose-baseline", _prepare_unless_published, intake, delivery, delivered)
    taken = f"Another run has published {delivery.name or intake.source}"
    if pending is None:
        executor.say(taken)
        return None
    reading = pending.reading
    executor.say(f"Reading {delivery.name or intake.source}")
    try:
        if entry.embedding.encoder or entry.embedding.device == "cuda":
            executor.step("check-encoder", check_before_reading, executor, reading, entry)
        # Images and text are staged before they are embedded too, so that a fault in the labels does not wait for that.
        dataset = executor.step("stage", reading.dataset, executor.map)
        embedded = None
        if reading.head.media:
            dataset, embedded = embed_dataset(executor, reading, entry.embedding, intake.store)
            delivered = delivered.model_copy(update={"images": embedded.image_stamps})
        snapshot_of = str(intake.source) if entry.delivery.kind == "snapshot" else None
        earlier = executor.step(
            "load-baseline", load_baseline, intake.history, pending.choice, entry.compare, snapshot_of
        )
        subject = _subject(executor, intake, dataset, embedded, earlier, run.staging)
        # Cluster, inject noise into each bootstrap and aggregate; then the other checks.
        findings = run_checks(executor, subject)
    except (ValueError, IndexError):
        # A file that changed between two reads can fail in any way. Then that is the thing to say.
        delivery.check_unchanged()
        raise
    executor.step("check-unchanged", delivery.check_unchanged)

    executor.say("Publishing")
    report = _report(intake, delivery, subject, findings, embedded, age)
    figures = executor.call("draw-figures", draw_figures, report)
    kept = subject.batch.with_at_most(entry.test.sample_rows, entry.test.seed) if entry.compare.keep_sample else None
    published = executor.step(
        "publish",
        publish_report,
        intake.history,
        report,
        findings,
        figures,
        delivered,
        kept,
        since=intake.last_version,
        may_repeat=not intake.job.is_entry,
    )
    if published is None:
        executor.say(taken)
    return published


def _prepare_unless_published(intake: Intake, delivery: Delivery, delivered: DeliveryRecord) -> Pending | None:
    if intake.job.is_entry and version_since(intake.history, intake.last_version, delivered):
        return None
    return intake.prepare(delivery)


def _subject(
    executor: Executor, intake: Intake, dataset: Dataset, embedded: Embedded | None, earlier: Earlier, staging: Location
) -> Subject:
    entry = intake.job.entry
    fetch = None
    if embedded and entry.embedding.examples:
        fetch = functools.partial(fetch_examples, embedded.parts, dataset, executor.map)
    return Subject(
        dataset=dataset,
        settings=entry.test,
        staging=StoreStaging(staging),
        may_use_gpu=entry.embedding.device != "cpu",
        embedded_by=embedded.summary if embedded else None,
        fetch_examples=fetch,
        earlier=earlier,
        census=executor.step("count-rows", take_census, dataset, executor.map),
        keeps_rows=entry.compare.keep_sample,
        is_snapshot=entry.delivery.kind == "snapshot",
    )


def _report(
    intake: Intake,
    delivery: Delivery,
    subject: Subject,
    findings: Findings,
    embedded: Embedded | None,
    age: Sequence[GateResult],
) -> Report:
    """The report, complete but for the number and the location that publishing gives it."""
    entry = intake.job.entry
    data = ReportedData(
        **dict(findings.outputs["dataset"].result),
        name=intake.job.name,
        source=str(intake.source),
        delivery=delivery.name,
        shards=len(delivery.stamps),
    )
    comparison = findings.outputs["comparison"].result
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
        "not_compared": subject.earlier.not_compared,
        "not_tested": subject.dataset.untestable,
        "gates": [],
        "entry": entry.reproducing(),
        "packages": package_versions(embedded is not None),
    }
    report = Report.model_validate(findings.fields() | circumstances)
    return report.model_copy(update={"gates": [*report.evaluate(entry.gates), *age]})
