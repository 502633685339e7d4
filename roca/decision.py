"""The decision on a delivery, with its reasons. Importable without NumPy, as `roca --help` needs."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import Field, SkipValidation
from pydantic.json_schema import SkipJsonSchema

from roca.findings.picture import Pictures
from roca.settings import Frozen

Decision = Literal["accept", "review", "reject"]
Kind = Literal[
    "missing_column",
    "changed_type",
    "resent",
    "row_count",
    "swapped_columns",
    "rescaled",
    "missing_values",
    "stuck_values",
    "swapped_classes",
    "leak",
    "labeller",
    "label_errors",
    "duplicates",
    "new_class",
    "new_category",
    "new_column",
    "no_labels",
    "unpredictable_labels",
    "unread_files",
    "gate",
    "no_baseline",
    "drift",
]
Action = Literal["keep", "correct", "retrain"]
Interval = tuple[float, float]

_OF_COLUMNS: tuple[Kind, ...] = (
    "missing_column",
    "changed_type",
    "swapped_columns",
    "rescaled",
    "missing_values",
    "stuck_values",
    "leak",
    "new_category",
    "new_column",
)
_MILDEST_FIRST: tuple[Decision, ...] = ("accept", "review", "reject")


def gravity(decision: Decision) -> int:
    return _MILDEST_FIRST.index(decision)


def gravest(decisions: Iterable[Decision]) -> Decision:
    return max(decisions, key=gravity, default="accept")


class Problem(Frozen):
    kind: Kind
    names: list[str] = Field(description="The columns, classes, labellers, files or gate that it concerns.")
    sentence: str = Field(description="What is wrong, in words that could be sent to the vendor.")
    decision: Decision = Field(description="What it calls for on its own. With `accept`, it is only a note.")

    def __str__(self) -> str:
        return self.sentence

    @property
    def faulty_columns(self) -> list[str]:
        """Its names, if those are of columns that are at fault."""
        return self.names if self.kind in _OF_COLUMNS and self.decision != "accept" else []


class Option(Frozen):
    action: Action
    gain: float = Field(description="The accuracy that it adds to keeping the model, on held-out rows.")
    interval: Interval = Field(description="A 95% interval for the gain.")
    valid: bool = Field(description="False for a correction of the class shares that the direction does not permit.")


class ModelScore(Frozen):
    scored: Literal["baseline_model", "predictions"] = Field(
        description="A quick model trained on the baseline, or the column with the role `prediction`."
    )
    accuracy: float | None = Field(description="Null without labels, unless the direction permits an estimate.")
    interval: Interval | None = Field(description="A 95% interval, where the accuracy was measured.")
    estimated: bool = Field(description="Whether the accuracy is an estimate that was made without labels.")
    usual: Interval | None = Field(description="The lowest and highest accuracy on the baseline's deliveries.")
    baseline_shares: dict[str, float] = Field(description="Each class's share of the baseline.")
    options: list[Option] = Field(default_factory=list, description="Empty without labels, and after a fault.")
    recommended: Action | None = None


class Judged(Frozen):
    decision: Decision | None = Field(None, description="Null in a version that was stored without one.")
    problems: list[Problem] = Field(default_factory=list, description="The gravest come first.")
    advice: str | None = Field(None, description="What to do about the model, or about the delivery's faults.")
    score: ModelScore | None = None
    baseline: list[str] = Field(default_factory=list, description="The deliveries that told what is usual.")
    not_checked: list[str] = Field(default_factory=list, description="The checks that did not run, and why.")
    moved_columns: list[str] = Field(default_factory=list, description="More than usual. The furthest comes first.")
    pictures: SkipJsonSchema[SkipValidation[Pictures]] = Field(default_factory=Pictures, exclude=True, repr=False)

    @property
    def causes(self) -> list[Problem]:
        """The problems that call for the decision. There are none under `accept`."""
        return [problem for problem in self.problems if problem.decision == self.decision != "accept"]

    @property
    def is_at_fault(self) -> bool:
        """Whether the data itself is faulty, and so says nothing of the world. A failed gate does not make it so."""
        return any(problem.decision == "reject" and problem.kind != "gate" for problem in self.problems)


class Assessment(Judged):
    decision: Decision


class Acceptance(Frozen):
    """Someone's word that a version is sound, whatever its decision and its gates say."""

    reason: str
    accepted_at: datetime
