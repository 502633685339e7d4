"""What a user can set about a source. Importable without NumPy, as `roca --help` needs."""

from typing import Literal

from pydantic import Field, model_validator

from data_catalog.sources.readers.options import ReadSettings
from roca.settings import AuditSettings, ColumnSettings, Settings

DeliveryKind = Literal["snapshot", "new_files", "partition"]


class DeliverySettings(Settings):
    """How a source divides into deliveries."""

    kind: DeliveryKind = "snapshot"
    marker: str | None = Field(None, description="A file that is written last, when a delivery is complete.")
    depth: int = Field(1, ge=1, description="How many levels of folders name a partition.")
    column: str | None = Field(None, description="The column of a database whose values are the partitions.")

    @model_validator(mode="before")
    @classmethod
    def _a_column_makes_partitions(cls, keys: object) -> object:
        if isinstance(keys, dict) and keys.get("column"):
            if keys.get("kind", "partition") != "partition":
                raise ValueError("with a column, the kind is partition")
            return keys | {"kind": "partition"}
        return keys


class ReadingSettings(Settings):
    """The keys of an entry that decide how a delivery is read."""

    label: str = Field("", description="The label column.")
    image: str | None = Field(None, description="The column of images or image paths.")
    text: str | None = Field(None, description="The column of text to embed.")
    columns: ColumnSettings = ColumnSettings()
    read: ReadSettings = ReadSettings()
    test: AuditSettings = AuditSettings()
