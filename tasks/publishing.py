"""Publish a version, then tell Prefect where it is."""

import hashlib
import re
from collections.abc import Mapping

import pyarrow as pa
from prefect.artifacts import create_markdown_artifact

from data_catalog.sources.files import Delivery, last_manifest, with_history
from data_catalog.store.examples import gather_examples
from data_catalog.store.history import History
from data_catalog.store.publishing import publish_report, refresh_pages
from roca.blocks.plan import BlockPlan
from roca.checks.paper.bootstraps import Bootstraps
from roca.features.dataset import Dataset
from roca.report.model import Example, Report
from roca.report.pages import draw_figures
from roca.report.wording import markdown
from tasks.base import Workspace, step


@step
def pick_examples(
    work: Workspace, dataset: Dataset, plan: BlockPlan, bootstraps: Bootstraps, shown: list[int]
) -> dict[int, list[Example]]:
    clusters = bootstraps.clusterer.assign(plan.reduce(dataset.encoder.encode(dataset.sample)), slice(1))[0]
    return gather_examples(dataset, clusters, shown, work.entry.test.seed, work.cluster)


@step
def publish_version(
    work: Workspace,
    history: History,
    report: Report,
    delivery: Delivery,
    measurements: pa.Table,
    examples: Mapping[int, list[Example]],
    sample: pa.Table | None,
) -> Report:
    figures = work.cluster.submit(draw_figures, report, worker=0).result()
    return publish_report(
        history, report, with_history(delivery, last_manifest(history)), measurements, figures, examples, sample
    )


@step
def announce_version(work: Workspace, history: History, report: Report) -> None:
    work.cluster.submit(refresh_pages, work.store, history, worker=0).result()
    create_markdown_artifact(markdown(report), artifact_key(history.name), f"RoCA audit, version {report.version}")


def artifact_key(name: str) -> str:
    """Keys allow only [a-z0-9-]. A digest keeps apart the names that would otherwise share one."""
    plain = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")
    return f"roca-{plain}" + ("" if plain == name else f"-{hashlib.sha256(name.encode()).hexdigest()[:8]}")
