"""Show a published version in Prefect's UI."""

import hashlib
import re

from prefect.artifacts import create_markdown_artifact

from roca.report.model import Report
from roca.report.summary import markdown


def announce(report: Report) -> None:
    key = _artifact_key(report.dataset.name)
    create_markdown_artifact(markdown(report), key, f"RoCA audit, version {report.version}")


def _artifact_key(name: str) -> str:
    """Keys allow only [a-z0-9-]. A digest keeps apart the names that would otherwise share one."""
    plain = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")
    if plain == name:
        return f"roca-{plain}"
    return f"roca-{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
