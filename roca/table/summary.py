"""What a report says about the data that was read."""

from itertools import pairwise
from typing import Literal

from pydantic import Field

from roca.settings import ANNOTATIONS, Frozen, Role
from roca.text import counted

# The reason in `LeftOut.files` for a shard that could not be read.
DAMAGED = "damaged or incomplete"
# The reason in `LeftOut.rows` for an image or a text that gave no vector.
NOT_EMBEDDED = "could not be embedded"
# The reasons for which an input that holds nothing gave none.
EMPTY_INPUT = ("missing", "empty")
# The reason in `LeftOut.files` for a file that seems to hold rows of the delivery.
UNREAD = "may hold data, but was not read"
_EXACT_DIGITS = 15

DurationUnit = Literal["s", "ms", "us", "ns"]


class LeftOut(Frozen):
    columns: dict[str, str] = Field(default_factory=dict, description="Each column left out, with the reason.")
    rows: dict[str, int] = Field(default_factory=dict, description="Rows left out, counted by reason.")
    classes: dict[str, int] = Field(default_factory=dict, description="Classes set aside, with their rows.")
    files: dict[str, str] = Field(default_factory=dict, description="Skipped shards and images, with the reason.")


class LabelCut(Frozen):
    """The thirds of a label that is a number. The tests of the direction take them for classes."""

    edges: list[float] = Field(description="Rising. A label that equals an edge is in the class below it.")

    @property
    def classes(self) -> list[str]:
        """From the lowest to the highest."""
        texts = [f"{edge:.{_EXACT_DIGITS}g}" for edge in self.edges]
        between = [f"{low} to {high}" for low, high in pairwise(texts)]
        return [f"up to {texts[0]}", *between, f"over {texts[-1]}"]


class DataSummary(Frozen):
    rows: int = Field(description="Rows that were audited.")
    label: str | None
    label_cut: LabelCut | None = Field(None, description="Null unless the label is a number.")
    classes: dict[str, int]
    columns: dict[str, Role]
    units: dict[str, str] = Field(
        default_factory=dict, description="The currency or percent sign of the numeric columns that have one."
    )
    durations: dict[str, DurationUnit] = Field(
        default_factory=dict, description="The unit in which each column of durations was read."
    )
    left_out: LeftOut
    fingerprint: str = Field(description="A digest of the content that was read.")

    @property
    def size(self) -> str:
        """Such as "1,200 rows in 3 classes"."""
        if self.label_cut and self.classes:
            return f"{counted(self.rows, 'row')} with a number as their label"
        classes = {0: "without labels", 1: "in 1 class"}.get(len(self.classes), f"in {len(self.classes):,} classes")
        return f"{counted(self.rows, 'row')} {classes}"

    @property
    def rows_delivered(self) -> int:
        return self.rows + sum(self.left_out.rows.values())

    @property
    def unlabelled_share(self) -> float:
        rows = self.rows_delivered - self.left_out.rows.get(NOT_EMBEDDED, 0)
        return 1 - sum(self.all_classes.values()) / rows

    @property
    def all_classes(self) -> dict[str, int]:
        """The rows of each class, with those that were set aside as too small."""
        return self.classes | self.left_out.classes

    @property
    def features(self) -> dict[str, Role]:
        not_features = ("ignored", "label", *ANNOTATIONS)
        return {name: role for name, role in self.columns.items() if role not in not_features}

    def columns_with(self, role: Role) -> list[str]:
        return [name for name, own in self.columns.items() if own == role]
