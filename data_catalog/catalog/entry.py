"""Everything that describes one audit: an entry of the catalog, or the flags of one command."""

import hashlib
import json
import zoneinfo
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator, model_validator

from data_catalog.sources.readers.options import ReadSettings
from roca.embeddings.settings import EmbeddingSettings
from roca.report.gates import Gates
from roca.settings import AuditSettings, ColumnSettings, Direction, Settings


class DeliverySettings(Settings):
    kind: Literal["snapshot", "new_files", "partition"] = "snapshot"
    marker: str | None = Field(None, description="A file that is written last, when a delivery is complete.")
    depth: int = Field(1, ge=1, description="How many levels of folders name a partition.")


class CompareSettings(Settings):
    keep_sample: bool = Field(True, description="Store a bounded sample of rows, for later deliveries to compare with.")
    reference: int | None = Field(None, ge=1, description="A pinned version, in place of the last that passed.")
    direction: Direction | None = Field(None, description="The direction to assume, in place of the audit's.")


class Schedule(Settings):
    cron: str
    timezone: str = "UTC"

    @field_validator("cron")
    @classmethod
    def _parses(cls, cron: str) -> str:
        try:
            # CronSim would read a sixth field as leading seconds, and Prefect as trailing ones.
            CronSim(cron if len(cron.split()) == 5 else "", datetime.now())
        except CronSimError:
            raise ValueError(f"{cron!r} is not a cron schedule of five fields, such as '0 6 * * *'") from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in zoneinfo.available_timezones():
            raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin")
        return name


class Entry(Settings):
    source: str
    source_options: dict[str, Any] = Field(default_factory=dict, repr=False)
    label: str
    image: str | None = None
    text: str | None = None
    columns: ColumnSettings = ColumnSettings()
    read: ReadSettings = ReadSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    test: AuditSettings = AuditSettings()
    delivery: DeliverySettings = DeliverySettings()
    compare: CompareSettings = CompareSettings()
    gates: Gates = Gates()
    schedule: Schedule | None = None
    notify: tuple[str, ...] = Field((), description="Prefect notification blocks, as type/name.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.image and self.text:
            raise ValueError("give either image or text, not both")
        if self.gates.no_mechanism_change and not self.compare.keep_sample:
            raise ValueError("the gate no_mechanism_change needs compare.keep_sample")
        if wrong := [slug for slug in self.notify if slug.count("/") != 1]:
            raise ValueError(f"notify: {wrong[0]!r} is not of the form block-type/block-name")
        return self

    def overridden(self, overrides: Mapping[str, Any]) -> Self:
        return self.checked(**_merged(self.model_dump(exclude_unset=True), overrides))

    def reproducing(self) -> dict[str, Any]:
        """The settings that differ from the defaults and shape the result. They hold no secret."""
        shaping = {"label", "image", "text", "columns", "read", "embedding", "test", "compare"}
        values = self.model_dump(mode="json", include=shaping, exclude_defaults=True)
        return {key: value for key, value in values.items() if value != {}}

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.reproducing(), sort_keys=True).encode()).hexdigest()


def _merged(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    nested = {k: _merged(values.get(k) or {}, v) for k, v in overrides.items() if isinstance(v, Mapping)}
    return {**values, **overrides, **nested}
