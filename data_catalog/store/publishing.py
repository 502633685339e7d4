"""Write a report as a new version, and refresh the store's pages."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from data_catalog.sources.files import Delivery
from data_catalog.store.history import Draft, History, Store, parquet_bytes
from roca.errors import InputError
from roca.report.gates import any_failed
from roca.report.model import Example, Report, VersionSummary
from roca.report.pages import history_page, index_page, report_page


def publish_report(
    history: History,
    unnumbered: Report,
    delivery: Delivery,
    measurements: pa.Table,
    figures: Mapping[str, str],
    examples: Mapping[int, list[Example]],
    sample: pa.Table | None,
) -> Report:
    reports = {}

    def draft_for(version: int, folder: str) -> Draft:
        place: dict[str, Any] = {"version": version, "location": str(history.folder / folder / "report.html")}
        report = reports[version] = unnumbered.model_copy(update=place)
        files = {
            "bootstraps.parquet": parquet_bytes(measurements),
            "delivery.json": delivery.manifest.model_dump_json().encode(),
            "report.html": report_page(report, figures, examples).encode(),
            "report.json": report.model_dump_json(indent=1).encode(),
        }
        return Draft(summarise(report, folder), files)

    return reports[history.publish(draft_for, sample).version]


def summarise(report: Report, folder: str) -> VersionSummary:
    data, inherited = report.dataset, report.reference.direction if report.reference else None
    largest = sorted(data.classes, key=lambda name: -data.classes[name])[:20]
    return VersionSummary(
        version=report.version,
        folder=folder,
        created_at=report.created_at,
        delivery=data.delivery,
        rows=data.rows,
        fingerprint=data.fingerprint,
        verdict=report.verdict,
        direction=report.verdict if report.verdict in ("causal", "anticausal") else inherited,
        p_value=(report.calibrated if report.settings.method == "calibrated" else report.paper).p_value,
        cluster_share=report.calibrated.cluster_share,
        class_shares={name: data.classes[name] / data.rows for name in largest},
        change=report.change,
        passed=not any_failed(report.gates),
    )


def refresh_pages(store: Store, history: History) -> None:
    """Each page is written again until nothing was published meanwhile, so a slow writer cannot leave it stale."""
    shown: list[VersionSummary] = []
    while (versions := history.all()) != shown:
        (history.folder / "history.json").write(json.dumps([v.model_dump(mode="json") for v in versions]).encode())
        (history.folder / "history.html").write(history_page(history.name, versions).encode())
        shown = versions
    indexed = None
    while (latest := _latest_versions(store)) != indexed:
        (store.root / "index.html").write(index_page(latest).encode())
        indexed = latest


def _latest_versions(store: Store) -> dict[str, VersionSummary]:
    latest = {}
    for name in store.names():
        # A neighbour that this release cannot read must not fail the audit of another data set.
        with contextlib.suppress(InputError):
            if version := store.dataset(name).latest():
                latest[name] = version
    return latest
