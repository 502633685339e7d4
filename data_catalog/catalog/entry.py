"""Everything that describes one audit: an entry of the catalog, or the flags of one command."""

import hashlib
import json
import re
import zoneinfo
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Self

from cronsim import CronSim, CronSimError
from pydantic import Field, JsonValue, field_validator, model_validator

from data_catalog.export.settings import ExportSettings
from data_catalog.secrets.redaction import redact
from data_catalog.sources.settings import DeliverySettings, ReadingSettings
from data_catalog.store.settings import CompareSettings
from roca.embeddings.settings import EmbeddingSettings
from roca.gates import Gates
from roca.rules import Rules
from roca.settings import PARTIAL, Settings

_VALUE = r"(\d+|[a-z]{3})"
_RANGE = rf"(\*|{_VALUE}(-{_VALUE})?)(/\d+)?"
_LIST = rf"{_RANGE}(,{_RANGE})*"
_DAYS = rf"({_RANGE}|l)(,({_RANGE}|l))*"
_WEEKDAYS = rf"({_LIST}|{_VALUE}#[1-5](,{_VALUE}#[1-5])*)"
# CronSim checks the values, but it also takes forms that Prefect refuses or reads otherwise: LW, 5L, a sixth field.
_CRON = re.compile(rf"\s*{_LIST}\s+{_LIST}\s+{_DAYS}\s+{_LIST}\s+{_WEEKDAYS}\s*", re.IGNORECASE | re.ASCII)
_HOURS_A_YEAR = 8760
# The keys that shape a result. They hold no secret.
_SHAPING_KEYS = {"label", "image", "text", "columns", "read", "embedding", "test", "compare", "rules"}


class Schedule(Settings):
    cron: str
    timezone: str = "UTC"

    @field_validator("cron")
    @classmethod
    def _parses(cls, cron: str) -> str:
        problem = f"{cron!r} is not a cron schedule of five fields that Prefect can run, such as '0 6 * * *'"
        if not _CRON.fullmatch(cron):
            raise ValueError(problem)
        try:
            CronSim(cron, datetime.now())
        except CronSimError:
            raise ValueError(problem) from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in zoneinfo.available_timezones():
            raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin")
        return name


class EntrySettings(ReadingSettings):
    """Every key of an entry, with none required."""

    source: str = ""
    # fsspec's storage options.
    source_options: dict[str, Any] = Field(default_factory=dict, repr=False)
    embedding: EmbeddingSettings = EmbeddingSettings()
    delivery: DeliverySettings = DeliverySettings()
    compare: CompareSettings = CompareSettings()
    rules: Rules = Field(default_factory=dict)
    contract: str | None = Field(
        None, description="A file in the Open Data Contract Standard, whose rules all rows must meet."
    )
    distinct_from: str | None = Field(
        None, description="A second source or an entry, such as your test set, of which no image or text may be a copy."
    )
    gates: Gates = Gates()
    export: ExportSettings | None = None
    schedule: Schedule | None = None
    timeout_hours: float = Field(24, gt=0, le=_HOURS_A_YEAR, description="How long one delivery's audit may take.")
    notify: tuple[str, ...] = Field((), description="Prefect notification blocks, as type/name.")

    def given(self) -> dict[str, JsonValue]:
        """The keys that were set, even if to their defaults."""
        return self.model_dump(mode="json", exclude_unset=True)


class Overrides(EntrySettings):
    """Keys that are laid over an entry: a command's flags, or a flow's `overrides`."""

    @classmethod
    def of(cls, keys: Mapping[str, object] | None = None) -> Self:
        return cls.checked(keys or {}, context=PARTIAL)


class Entry(EntrySettings):
    source: str
    label: str

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.image and self.text:
            raise ValueError("give either image or text, not both")
        if self.gates.no_mechanism_change and not self.compare.keep_sample:
            raise ValueError("the gate no_mechanism_change needs compare.keep_sample")
        for slug in self.notify:
            if slug.count("/") != 1:
                raise ValueError(f"notify: {slug!r} is not of the form block-type/block-name")
        return self

    def overridden(self, overrides: Overrides) -> Self:
        own = self.model_dump(exclude_unset=True)
        return self.checked(_merged(own, overrides.model_dump(exclude_unset=True)))

    def reproducing(self) -> dict[str, JsonValue]:
        """The settings that differ from the defaults and shape the result."""
        values = self.model_dump(mode="json", include=_SHAPING_KEYS, exclude_defaults=True)
        return {key: value for key, value in values.items() if value != {}}

    def as_when(self, reproducing: Mapping[str, JsonValue]) -> Self:
        """The entry with the settings that shaped an earlier result, in place of its own."""
        return self.checked(self.model_dump(exclude=_SHAPING_KEYS, exclude_unset=True) | dict(reproducing))

    def digest(self) -> str:
        """It is stored with each version, so it must not change between releases, or all would be audited again."""
        # An address may hold a secret, so the second source is among no settings that a report shows.
        second_source = {"distinct_from": redact(self.distinct_from)} if self.distinct_from else {}
        return hashlib.sha256(json.dumps(self.reproducing() | second_source, sort_keys=True).encode()).hexdigest()


def _merged(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(values)
    for key, value in overrides.items():
        if isinstance(value, Mapping):
            merged[key] = _merged(values.get(key) or {}, value)
        else:
            merged[key] = value
    return merged
