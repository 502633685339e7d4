"""The result of comparing two deliveries."""

from typing import Literal

from pydantic import Field

from roca.settings import Direction, Frozen
from roca.shift.findings import Change, Finding


# A column or a class that differs between the deliveries.
class Moved(Frozen):
    name: str
    size: float = Field(description="For a column, the distance between distributions, 0 to 1. For a class, in sd.")
    detail: str


class Reading(Frozen):
    """The change as it reads under one direction."""

    direction: Direction
    change: Change
    cause: Finding
    mechanism: Finding
    function: Finding | None = Field(None, description="With `noise`, it makes up the mechanism of a numeric label.")
    noise: Finding | None = None
    is_of_numbers: bool = Field(False, description="Whether the label was read as a number.")
    account: str = Field("", description="What changed, if the data has this direction.")
    advice: str = Field("", description="The account, followed by the advice on the delivery.")
    columns: list[Moved] = Field(default_factory=list)
    classes: list[Moved] = Field(default_factory=list)
    outside_support: float | None = Field(None, description="The share of new rows unlike any reference row.")
    labels_changed_where: str | None = None

    @property
    def changed(self) -> list[str]:
        """The parts that did: "inputs" or "labels", and "function", "noise" or, where those are one, "mechanism"."""
        parts = {"inputs" if self.direction == "causal" else "labels": self.cause}
        parts |= (
            {"function": self.function, "noise": self.noise}
            if self.function and self.noise
            else {"mechanism": self.mechanism}
        )
        return [name for name, finding in parts.items() if finding.status == "changed"]


# A docstring on any of these models would become part of the report's JSON schema.
class ChangeResult(Frozen):
    change: Change
    direction: Direction | None = Field(description="None where it is undecided; then there are two readings.")
    account: str = Field("", description="What changed, in words. A version that was stored without it has none.")
    readings: list[Reading] = Field(default_factory=list)
    class_shares: dict[str, float] = Field(default_factory=dict, description="Each label's share of the new batch.")
    class_share_intervals: dict[str, tuple[float, float]] = Field(default_factory=dict)
    class_shares_from: Literal["labels", "features"] | None = None
    reference_shares: dict[str, float] = Field(default_factory=dict)
    new_classes: list[str] = Field(default_factory=list)
    vanished_classes: list[str] = Field(default_factory=list)
    new_categories: dict[str, list[str]] = Field(default_factory=dict)
    vanished_categories: dict[str, list[str]] = Field(default_factory=dict)
    column_differences: list[str] = Field(default_factory=list)
    repeated_rows: int = Field(0, description="Sampled new rows that the reference also holds.")
    notes: list[str] = Field(default_factory=list)

    @property
    def permits_correction(self) -> bool:
        """Whether the data can be read as anticausal, with a mechanism that was tested and found unchanged."""
        return any(
            reading.direction == "anticausal" and reading.mechanism.status == "no_change_found"
            for reading in self.readings
        )
