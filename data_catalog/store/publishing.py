"""Write a report as a new version."""

from data_catalog.store.history import Draft, History
from data_catalog.store.parquet import parquet_bytes
from data_catalog.store.records import DeliveryRecord, summarise
from data_catalog.store.samples import stored_sample
from roca.pipeline import Findings
from roca.report.model import Report, VersionSummary
from roca.report.pages import Figures, report_page
from roca.study.batch import Batch


def version_since(history: History, since: int, delivered: DeliveryRecord) -> VersionSummary | None:
    """The version after number `since` that already holds the delivery, or some of it."""
    for entry in history.index():
        if entry.summary.version <= since:
            continue
        if delivered.covers:
            holds_it = not delivered.covers.items().isdisjoint((entry.covers or {}).items())
        else:
            record = history.delivery(entry.summary)
            holds_it = record is not None and record.files == delivered.files
        if holds_it:
            return entry.summary
    return None


def publish_report(
    history: History,
    unnumbered: Report,
    findings: Findings,
    figures: Figures,
    delivered: DeliveryRecord,
    kept: Batch | None,
    since: int,
    may_repeat: bool,
) -> Report | None:
    """Publish the report under the next free number, with the rows to keep. Gives it with that number and location.

    Unless `may_repeat`, it gives None if another run has published the delivery after version `since`.
    """
    files = {"delivery.json": delivered.model_dump_json().encode()}
    for output in findings.outputs.values():
        for name, table in output.tables.items():
            files[f"{name}.parquet"] = parquet_bytes(table)
    examples = {name: output.examples for name, output in findings.outputs.items()}

    def numbered(version: int, folder: str) -> Report:
        location = str(history.folder / folder / "report.html")
        return unnumbered.model_copy(update={"version": version, "location": location})

    def draft_for(version: int, folder: str) -> Draft | None:
        # Only one writer gets this number, and it has seen every version before it.
        if not may_repeat and version_since(history, since, delivered):
            return None
        report = numbered(version, folder)
        pages = {
            "report.html": report_page(report, figures, findings.rows, examples).encode(),
            "report.json": report.model_dump_json(indent=1).encode(),
        }
        return Draft(summarise(report, folder), files | pages)

    # An earlier try may have succeeded, and only lost the reply.
    published = next((each for each in history.after(since) if each.created_at == unnumbered.created_at), None)
    if published is None and kept:
        published = history.publish(draft_for, stored_sample(kept), kept.census, findings.rows)
    elif published is None:
        published = history.publish(draft_for, None)
    return numbered(published.version, published.folder) if published else None
