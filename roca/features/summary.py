"""What a report says about the data that was read."""

from pydantic import Field

from roca.settings import Frozen, Role

# The reason in `LeftOut.files` for a shard that could not be read.
DAMAGED = "damaged or incomplete"


class LeftOut(Frozen):
    columns: dict[str, str] = Field(default_factory=dict, description="Each column left out, with the reason.")
    rows: dict[str, int] = Field(default_factory=dict, description="Rows left out, counted by reason.")
    classes: dict[str, int] = Field(default_factory=dict, description="Classes set aside, with their rows.")
    files: dict[str, str] = Field(default_factory=dict, description="Skipped shards and images, with the reason.")


class DataSummary(Frozen):
    rows: int = Field(description="Rows that were audited.")
    label: str | None
    classes: dict[str, int]
    columns: dict[str, Role]
    left_out: LeftOut
    fingerprint: str = Field(description="A digest of the content that was read.")
