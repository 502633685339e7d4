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
from data_catalog.store.history import Store
from data_catalog.store.pages import refresh_pages
from data_catalog.store.publishing import manifest_after, publish_report
from data_catalog.store.staging import StoreStaging
from flows.embedding import Embedded, embed_dataset
from flows.intake import Intake, Pending
from roca.checks.gate import GateResult
from roca.checks.subject import Earlier, Subject
from roca.errors import InputError
from roca.executor import Executor
from roca.features.census import take_census
from roca.features.dataset import Dataset
from roca.pipeline import Findings, run_checks
from roca.report.model import UNSTORED, Report, ReportedData, package_versions
from roca.report.pages import Figures, draw_figures
from roca.shift.batch import Batch


def audit_delivery(executor: Executor, intake: Intake, pending: Pending, age: Sequence[GateResult]) -> Report:
    """Audit the delivery and publish its version. `age` is the result of the gate that belongs to no delivery."""
    entry = intake.job.entry
    reading = pending.reading
    delivery = reading.delivery
    executor.say(f"Reading {delivery.name or intake.source}")
    try:
        # Images and text are staged before they are embedded too, so that a fault in the labels does not wait for that.
        dataset = executor.step("stage", reading.dataset, executor.map)
        embedded = None
        if reading.head.media:
            dataset, embedded = embed_dataset(executor, reading, entry.embedding, intake.store)
        snapshot_of = str(intake.source) if entry.delivery.kind == "snapshot" else None
        earlier = executor.step(
            "load-baseline", load_baseline, intake.history, pending.choice, entry.compare, snapshot_of
        )
        subject = _subject(executor, intake, dataset, embedded, earlier)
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
    kept = subject.batch if entry.compare.keep_sample else None
    report = executor.step("publish", _publish, intake, delivery, report, findings, figures, kept)
    executor.call("refresh-pages", refresh_pages, intake.store, intake.history)
    return report


def check_store(executor: Executor, store: Store) -> None:
    """Fail before any work unless the store can be written, and every worker sees it."""

    def check_workers_see(probe: Location) -> None:
        for address, seen in executor.broadcast(Location.exists, probe).items():
            if seen is not True:
                raise InputError(
                    f"The Dask worker {address} cannot reach the store {store.root}. "
                    "Use storage that every worker shares, such as S3, and give the workers its credentials."
                )

    store.probe(check_workers_see)


def _subject(
    executor: Executor, intake: Intake, dataset: Dataset, embedded: Embedded | None, earlier: Earlier
) -> Subject:
    entry = intake.job.entry
    fetch = None
    if embedded and entry.embedding.examples:
        fetch = functools.partial(fetch_examples, embedded.parts, dataset, executor.map)
    return Subject(
        dataset=dataset,
        settings=entry.test,
        staging=StoreStaging(intake.store.staging),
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


def _publish(
    intake: Intake, delivery: Delivery, report: Report, findings: Findings, figures: Figures, kept: Batch | None
) -> Report:
    history = intake.history
    manifest = manifest_after(history.last_manifest(), delivery, intake.job.entry.digest())
    return publish_report(history, report, findings, figures, manifest, kept)
