"""Write a report as a new version."""

from data_catalog.sources.protocol import Delivery, Manifest
from data_catalog.store.history import Draft, History
from data_catalog.store.parquet import parquet_bytes
from roca.checks.gate import failed
from roca.pipeline import Findings
from roca.report.model import CLASSES_IN_HISTORY, Report, VersionSummary
from roca.report.pages import Figures, report_page
from roca.shift.batch import Batch

_COLUMNS_IN_HISTORY = 20


def manifest_after(last: Manifest | None, delivery: Delivery, settings_digest: str) -> Manifest:
    """The manifest of the next version. It also carries all that earlier versions have covered."""
    seen = last.seen if last else {}
    return Manifest(files=dict(delivery.stamps), seen={**seen, **delivery.covers}, settings=settings_digest)


def publish_report(
    history: History,
    unnumbered: Report,
    findings: Findings,
    figures: Figures,
    manifest: Manifest,
    kept: Batch | None,
) -> Report:
    """Publish the report under the next free number, with the rows to keep. Gives it with that number and location."""
    files = {"delivery.json": manifest.model_dump_json().encode()}
    for output in findings.outputs.values():
        for name, table in output.tables.items():
            files[f"{name}.parquet"] = parquet_bytes(table)

    def numbered(version: int, folder: str) -> Report:
        location = str(history.folder / folder / "report.html")
        return unnumbered.model_copy(update={"version": version, "location": location})

    def draft_for(version: int, folder: str) -> Draft:
        report = numbered(version, folder)
        pages = {
            "report.html": report_page(report, figures, findings.outputs).encode(),
            "report.json": report.model_dump_json(indent=1).encode(),
        }
        return Draft(summarise(report, folder), files | pages)

    if kept:
        rows = {name: table for output in findings.outputs.values() for name, table in output.rows.items()}
        published = history.publish(draft_for, kept.sample, kept.census, rows)
    else:
        published = history.publish(draft_for, None)
    return numbered(published.version, published.folder)


def summarise(report: Report, folder: str) -> VersionSummary:
    data = report.dataset
    causes = report.acceptance.causes if report.acceptance else []
    headline_test = report.calibrated if report.settings.method == "calibrated" else report.paper
    largest = sorted(data.classes, key=lambda name: -data.classes[name])[:CLASSES_IN_HISTORY]
    score = report.acceptance.score if report.acceptance else None
    moved = report.acceptance.moved_columns if report.acceptance else []
    faulty = dict.fromkeys(name for problem in report.problems for name in problem.faulty_columns)
    return VersionSummary(
        version=report.version,
        folder=folder,
        created_at=report.created_at,
        delivery=data.delivery,
        rows=data.rows,
        fingerprint=data.fingerprint,
        verdict=report.verdict,
        direction=report.as_reference().direction,
        anticausal_probability=report.anticausal_probability,
        p_value=headline_test.p_value if headline_test else None,
        cluster_share=report.calibrated.cluster_share if report.calibrated else None,
        class_shares={name: data.classes[name] / data.rows for name in largest},
        change=report.change,
        passed=not failed(report.gates),
        decision=report.decision,
        cause=causes[0].sentence if causes else None,
        failed_gates=failed(report.gates),
        accuracy=score.accuracy if score else None,
        usual_accuracy=score.usual if score else None,
        label_error_rate=report.label_errors.rate if report.label_errors else None,
        moved_columns=moved[:_COLUMNS_IN_HISTORY],
        faulty_columns=list(faulty)[:_COLUMNS_IN_HISTORY],
    )
