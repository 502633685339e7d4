"""One delivery, from its shards to a published version."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
from prefect.utilities.annotations import quote

from data_catalog.locations import Location
from data_catalog.sources.files import Delivery, check_unchanged
from data_catalog.store.history import History
from roca.checks.calibrated.result import CalibratedResult
from roca.checks.calibrated.surrogates import batches
from roca.checks.calibrated.verdict import NO_SURROGATES, conclude, surrogates_wanted
from roca.checks.paper.slopes import measurement_table, t_test
from roca.checks.unlabelled.result import SemiSupervisedResult
from roca.embeddings.settings import BIAS_WARNING
from roca.features.dataset import Dataset
from roca.report.gates import GateResult, check_delivery
from roca.report.model import Embedding, Report, ReportedData, package_versions
from roca.result import combine
from tasks.base import Workspace, say
from tasks.comparing import compare_with_reference
from tasks.embedding import embed
from tasks.publishing import announce_version, pick_examples, publish_version
from tasks.staging import open_shards, stage_blocks, staging_area, understand_columns
from tasks.testing import cluster_replicates, draw_surrogates, inject_noise, observe_sample, try_unlabelled_data


def unwalked(value: Any) -> Any:
    """Prefect searches a task's arguments for futures. This spares it the large ones."""
    return quote(value)


def read_delivery(work: Workspace, delivery: Delivery) -> tuple[Dataset, Embedding | None]:
    source = open_shards(work, unwalked(delivery))
    # Before any embedding too, so that a fault in the labels does not wait for it.
    dataset = understand_columns(work, unwalked(source))
    if not source.media:
        return dataset, None
    embedded = embed(work, unwalked(source))
    return understand_columns(work, unwalked(embedded.source)), embedded.embedding


def audit_delivery(
    work: Workspace, history: History, source: Location, delivery: Delivery, age: list[GateResult]
) -> Report:
    entry, settings = work.entry, work.entry.test
    say(f"Reading {delivery.name or source}")
    try:
        dataset, embedding = read_delivery(work, delivery)
        classes = dataset.labelling.classes
        observing = observe_sample.submit(work, unwalked(dataset))
        with staging_area(work) as run:
            plan, blocks = stage_blocks(work, unwalked(dataset), run)
            check_unchanged(source, entry, delivery)
            bootstraps = cluster_replicates(work, unwalked(blocks), len(classes))
    except (ValueError, IndexError):
        # A file that changed between two reads can fail in any way. Then that is the thing to say.
        check_unchanged(source, entry, delivery)
        raise

    say("Injecting noise, and labelling the sample by arbitrary rules")
    injections = [inject_noise.submit(work, n, counts, len(classes)) for n, counts in enumerate(bootstraps.agreement)]
    calibrated, gain, sample_warnings = _test_sample(work, observing)
    measurements = [injection.result() for injection in injections]
    paper = t_test(measurements, bootstraps, classes, settings)
    warnings = dataset.warnings + sample_warnings + ([BIAS_WARNING] if embedding else [])
    result = combine(calibrated, paper, gain, dataset.summary, warnings, settings)
    compared = compare_with_reference(work, history, unwalked(dataset), embedding, result.verdict)
    examples = {}
    if embedding and entry.embedding.examples:
        examples = pick_examples(work, unwalked(dataset), unwalked(plan), bootstraps, paper.clusters.clusters)

    check_unchanged(source, entry, delivery)
    say("Publishing")
    named = {"name": history.name, "source": str(source), "delivery": delivery.name}
    report = Report(
        **dict(result)
        | {"dataset": ReportedData(**dict(dataset.summary), **named, shards=len(delivery.manifest.files))},
        version=0,
        location="",
        created_at=datetime.now(UTC),
        seed=settings.seed,
        embedding=embedding,
        reference=compared.reference,
        change=compared.comparison.change if compared.comparison else None,
        comparison=compared.comparison,
        not_compared=compared.not_compared,
        gates=check_delivery(entry.gates, result, compared.reference, compared.comparison) + age,
        entry=entry.reproducing(),
        packages=package_versions(embedding is not None),
    )
    sample = dataset.sample if entry.compare.keep_sample else None
    report = publish_version(
        work, history, unwalked(report), unwalked(delivery), measurement_table(measurements), unwalked(examples), sample
    )
    announce_version(work, history, unwalked(report))
    return report


def _test_sample(work: Workspace, observing: Any) -> tuple[CalibratedResult, SemiSupervisedResult, list[str]]:
    (observed, evidence), settings = observing.result(), work.entry.test
    gain = try_unlabelled_data.submit(work, observed)
    null = NO_SURROGATES
    while numbers := surrogates_wanted(evidence, null, settings):
        drawing = [draw_surrogates.submit(work, observed, unwalked(batch)) for batch in batches(numbers)]
        null = np.vstack([null, *(batch.result() for batch in drawing)])
    return conclude(evidence, null, settings), gain.result(), evidence.warnings
