"""What is known of a delivery's wrong labels. Importable without NumPy, as `roca --help` needs."""

from typing import Literal

from pydantic import Field

from roca.recheck.result import Gold
from roca.settings import Frozen, Interval


class Mistake(Frozen):
    label: str
    suggested: str
    rows: int = Field(description="The suspects that have this label and look like the suggested class.")


class Labeller(Frozen):
    name: str
    rows: int
    rate: float | None = Field(description="The share of their labels that are wrong, if that can be estimated.")
    interval: Interval | None
    disagreement: float = Field(description="The share of their labels that are not the suggested one.")
    stands_out: bool = Field(description="Whether their labels are clearly worse than the others'.")
    stands_far_out: bool = Field(False, description="Whether they are so much worse that the delivery is at fault.")
    bias: float | None = Field(None, description="For numbers: how far theirs lie above a typical labeller's.")
    spread: float | None = Field(None, description="For numbers: the deviation of theirs from the expected ones.")


class NumberErrors(Frozen):
    """What is known only of a label that is a number."""

    noise: float = Field(description="Half of the labels lie within this of the expected number.")
    slip: float | None = Field(description="The factor by which many suspects are off, if they stand apart.")
    slipped: int = Field(description="The rows that are off by that factor.")


class Relabelling(Frozen):
    """The rows of a snapshot that an earlier one held too."""

    since: str = Field(description="The earlier version.")
    matched_by: Literal["id", "features"]
    compared: int
    by_thirds: bool = Field(False, description="The earlier version kept only the third of each number.")
    changed: int = Field(description="Those of the compared rows whose label is not what it was.")


class LabelErrorSummary(Frozen):
    scored: int = Field(description="The rows that were scored, which are all that were audited.")
    rate: float | None = Field(description="The share of wrong labels. Null where it cannot be estimated.")
    interval: Interval | None = Field(description="It allows for errors that follow the features. Null for a number.")
    narrow_interval: Interval | None = Field(
        None, description="It holds only for errors that do not, and serves to compare deliveries."
    )
    suspects: int = Field(description="Rows whose label is more likely wrong than right. Without a rate, 0.")
    surprising: int = Field(description="Rows whose class is not the suggested one, or whose number is suspect.")
    mistakes: list[Mistake] = Field(description="The commonest among the suspects.")
    labellers: list[Labeller] = Field(description="The worst come first.")
    number: NumberErrors | None = Field(None, description="Null unless the label is a number.")
    gold: Gold | None = Field(None, description="What the column with the role `gold` shows.")
    relabelled: Relabelling | None = None
    scored_by: Literal["learners", "probabilities"] = Field(description="Ours, or the user's own.")
    leaks_seen: list[str] = Field(description="Possible leaks that the scores rest on. A true one hides wrong labels.")
