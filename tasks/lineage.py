"""Tell an OpenLineage backend of each version, but only where its client is configured."""

import importlib.util
import os
from datetime import UTC, datetime
from urllib.parse import urlsplit

from data_catalog.secrets.hiding import showable
from roca import __version__
from roca.report.assertions import assertions_of
from roca.report.model import Report

_SETTINGS = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__TRANSPORT")
_FILES = ("openlineage.yml", "~/.openlineage/openlineage.yml")
_STATUSES = {"passed": "pass", "failed": "fail", "warned": "fail", "skipped": "skip"}
_PRODUCER = f"urn:roca:{__version__}"


def emit_lineage(report: Report) -> str | None:
    """Gives a warning if that failed. The version stands either way."""
    is_configured = any(name.startswith(_SETTINGS) and value for name, value in os.environ.items())
    if not is_configured and not any(os.path.isfile(os.path.expanduser(file)) for file in _FILES):
        return None
    if os.environ.get("OPENLINEAGE_DISABLED", "").strip().lower() == "true":
        return None
    if importlib.util.find_spec("openlineage") is None:
        return 'Warning: OpenLineage is configured, but its events need another package: pip install "roca[lineage]"'
    try:
        _emit(report)
    except Exception as error:
        # Each transport raises its own errors, and their text may quote a key.
        return f"Warning: the OpenLineage event of {report.title} was not sent: {type(error).__name__}"
    return None


def _emit(report: Report) -> None:
    from openlineage.client import OpenLineageClient
    from openlineage.client.event_v2 import InputDataset, Job, Run, RunEvent, RunState
    from openlineage.client.facet_v2 import data_quality_assertions_dataset as quality
    from openlineage.client.facet_v2 import data_quality_metrics_input_dataset as metrics
    from openlineage.client.uuid import generate_new_uuid

    # Sentences can quote rows, so only the names of the assertions leave the store.
    assertions = [
        quality.Assertion(
            assertion=each.name,
            success=each.status == "passed",
            status=_STATUSES[each.status],
            column=each.column,
            severity="warn" if each.status == "warned" else "error",
        )
        for each in assertions_of(report)
    ]
    facets = {
        "dataQualityAssertions": quality.DataQualityAssertionsDatasetFacet(assertions, producer=_PRODUCER),
        "dataQualityMetrics": metrics.DataQualityMetricsInputDatasetFacet(
            columnMetrics={}, rowCount=report.dataset.rows_delivered, producer=_PRODUCER
        ),
    }
    source = InputDataset(*_namespace_and_name(report), inputFacets=facets)
    job = Job(os.environ.get("OPENLINEAGE_NAMESPACE", "roca"), f"audit.{report.dataset.name}")
    run = Run(str(generate_new_uuid()))
    client = OpenLineageClient()
    for state, time in ((RunState.START, report.created_at), (RunState.COMPLETE, datetime.now(UTC))):
        client.emit(
            RunEvent(eventType=state, eventTime=time.isoformat(), run=run, job=job, inputs=[source], producer=_PRODUCER)
        )
    client.close()


def _namespace_and_name(report: Report) -> tuple[str, str]:
    """As OpenLineage names data sets: the bucket or the host, and then the path within it."""
    source = showable(report.dataset.source)
    if "://" not in source:
        return "file", source
    url = urlsplit(source)
    host = url.netloc.rpartition("@")[2]
    read = report.entry.get("read")
    table = read.get("table") if isinstance(read, dict) else None
    name = url.path.lstrip("/")
    return f"{url.scheme}://{host}", f"{name}.{table}" if table else name or "/"
