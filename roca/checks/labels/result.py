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


class Relabelling(Frozen):
    """The rows of a snapshot that an earlier one held too."""

    since: str = Field(description="The earlier version.")
    matched_by: Literal["id", "features"]
    compared: int
    changed: int = Field(description="Those of the compared rows whose label is not what it was.")


class LabelErrorSummary(Frozen):
    scored: int = Field(description="The rows that were scored, which are all that were audited.")
    rate: float | None = Field(description="The share of wrong labels. Null where it cannot be estimated.")
    interval: Interval | None = Field(description="It allows for errors that follow the features, as people's do.")
    narrow_interval: Interval | None = Field(
        None, description="It holds only for errors that do not, and serves to compare deliveries."
    )
    suspects: int = Field(description="Rows whose label is more likely wrong than right. Without a rate, 0.")
    surprising: int = Field(description="Rows whose label is not the suggested one.")
    mistakes: list[Mistake] = Field(description="The commonest among the suspects.")
    labellers: list[Labeller] = Field(description="The worst come first.")
    gold: Gold | None = Field(None, description="What the column with the role `gold` shows.")
    relabelled: Relabelling | None = None
    scored_by: Literal["learners", "probabilities"] = Field(description="Ours, or the user's own.")
    leaks_seen: list[str] = Field(description="Possible leaks that the scores rest on. A true one hides wrong labels.")
