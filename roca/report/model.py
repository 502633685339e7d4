"""What `report.json` holds. docs/report.schema.json is generated from it."""

import importlib.metadata
import platform
from datetime import datetime
from typing import Any

from pydantic import Field

from roca import __version__
from roca.embeddings.settings import EncoderIdentity
from roca.features.summary import DataSummary
from roca.report.gates import GateResult, Reference
from roca.result import AuditResult
from roca.settings import Direction, Frozen, Verdict
from roca.shift.result import Change, Comparison

SCHEMA_VERSION = 1
_PACKAGES = ("numpy", "scipy", "scikit-learn", "pyarrow", "pandas", "dask", "prefect")


class ReportedData(DataSummary):
    name: str
    source: str
    delivery: str | None = Field(
        description="The partition, or the new files, where a delivery is not the whole source."
    )
    shards: int


class Embedding(EncoderIdentity):
    computed: int = Field(description="Inputs that this run embedded.")
    cached: int = Field(description="Inputs whose vectors were in the cache.")


class Report(AuditResult):
    schema_version: int = SCHEMA_VERSION
    version: int
    created_at: datetime
    location: str = Field(description="Where the page was published.")
    dataset: ReportedData
    seed: int
    embedding: Embedding | None
    reference: Reference | None
    change: Change | None = Field(description="Null where no comparison ran.")
    comparison: Comparison | None
    not_compared: str | None = Field(description="Why no comparison ran.")
    gates: list[GateResult]
    entry: dict[str, Any] = Field(description="The settings that differ from the defaults, as in a catalog entry.")
    packages: dict[str, str]


class VersionSummary(Frozen):
    """One line of a data set's history."""

    schema_version: int = SCHEMA_VERSION
    version: int
    folder: str
    created_at: datetime
    delivery: str | None
    rows: int
    fingerprint: str
    verdict: Verdict
    # The verdict where it is decided, and otherwise the reference's: an undecided night must not hide a flip.
    direction: Direction | None
    p_value: float
    cluster_share: float | None
    class_shares: dict[str, float] = Field(description="Of the 20 largest classes.")
    change: Change | None
    passed: bool


class Example(Frozen):
    label: str
    thumbnail: str | None = None
    excerpt: str | None = None


def package_versions(embedded: bool) -> dict[str, str]:
    versions = {"roca": __version__, "python": platform.python_version()}
    for name in (*_PACKAGES, *(("torch", "transformers", "pillow") if embedded else ())):
        for found in importlib.metadata.distributions(name=name):
            versions[name] = found.version
    return versions
