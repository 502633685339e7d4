"""The decision on a delivery, with its reasons. Importable without NumPy, as `roca --help` needs."""

from datetime import datetime
from typing import Literal

from pydantic import Field, SkipValidation
from pydantic.json_schema import SkipJsonSchema

from roca.findings.picture import Pictures
from roca.findings.problem import Decision, Problem, is_at_fault
from roca.returns.result import Redelivery, Returns
from roca.settings import Frozen, Interval

# From the least work to the most. Only a number can be shifted, rescaled, widened or pooled.
Action = Literal["keep", "widen", "shift", "rescale", "correct", "pool", "retrain"]
_NEGLIGIBLE = 1e-3


class Option(Frozen):
    action: Action
    gain: float = Field(description="What it gains over keeping the model on held-out rows, in terms of `measure`.")
    measure: Literal["accuracy", "error", "interval_loss"] = Field(
        "accuracy", description="The last two are in the label's units, and a gain is their fall."
    )
    interval: Interval = Field(description="A 95% interval for the gain.")
    valid: bool = Field(description="False for a remedy that the direction, or what changed, does not permit.")
    step: str | None = Field(None, description="What to do to the predictions of a number, in words.")


class ErrorScore(Frozen):
    """How far a model's numbers lie from the labels, in the label's own units."""

    mean: float | None = Field(description="Absolute. Null without labels, unless the direction permits an estimate.")
    interval: Interval | None = Field(description="A 95% interval, where the error was measured.")
    usual: Interval | None = Field(description="The lowest and highest on the baseline's deliveries.")
    covered: float | None = Field(None, description="The share of the labels inside the baseline's 90% intervals.")
    old_labels: list[float] = Field(default_factory=list, description="The 5%, 25%, 50%, 75% and 95% quantiles.")
    new_labels: list[float] = Field(default_factory=list, description="The same, counted or estimated.")
    correction: list[tuple[float, float]] = Field(
        default_factory=list, description="Predictions, and what each becomes under the new labels' distribution."
    )

    @property
    def negligible(self) -> float:
        """An error that is next to nothing beside how much the labels vary."""
        return _NEGLIGIBLE * (self.old_labels[-1] - self.old_labels[0]) if self.old_labels else 0.0


class ModelScore(Frozen):
    scored: Literal["baseline_model", "predictions"] = Field(
        description="A quick model trained on the baseline, or the column with the role `prediction`."
    )
    accuracy: float | None = Field(description="Null for a number, and without labels unless it can be estimated.")
    error: ErrorScore | None = Field(None, description="It takes the accuracy's place where the label is a number.")
    interval: Interval | None = Field(description="A 95% interval, where the accuracy was measured.")
    estimated: bool = Field(description="Whether the score is an estimate that was made without labels.")
    usual: Interval | None = Field(description="The lowest and highest accuracy on the baseline's deliveries.")
    baseline_shares: dict[str, float] = Field(description="Each class's share of the baseline.")
    options: list[Option] = Field(default_factory=list, description="Empty without labels, and after a fault.")
    recommended: Action | None = None

    @property
    def is_measured(self) -> bool:
        return (self.error or self).interval is not None


class Assessment(Frozen):
    decision: Decision | None = Field(None, description="Null in a version that was stored without one.")
    problems: list[Problem] = Field(default_factory=list, description="The gravest come first.")
    advice: str | None = Field(None, description="What to do about the model, or about the delivery's faults.")
    returns: Returns | None = Field(None, description="The rows that go back. Null in a comparison.")
    redelivery: Redelivery | None = Field(None, description="Null unless an earlier version came again.")
    score: ModelScore | None = None
    baseline: list[str] = Field(default_factory=list, description="The deliveries that told what is usual.")
    scope: str | None = Field(None, description="The rows, columns and rules that the decision rests on.")
    checked: list[str] = Field(default_factory=list, description="What was looked for.")
    not_checked: list[str] = Field(default_factory=list, description="The checks that did not run, and why.")
    moved_columns: list[str] = Field(default_factory=list, description="More than usual. The furthest comes first.")
    # They show the class shares and the columns that moved, unless a problem shows those already.
    pictures: SkipJsonSchema[SkipValidation[Pictures]] = Field(default_factory=Pictures, exclude=True, repr=False)

    @property
    def causes(self) -> list[Problem]:
        """The problems that call for the decision. There are none under `accept`."""
        return [problem for problem in self.problems if problem.decision == self.decision != "accept"]

    @property
    def is_at_fault(self) -> bool:
        return is_at_fault(self.problems)


class Override(Frozen):
    """Someone's word that a version is sound, whatever its decision and its gates say."""

    reason: str
    accepted_at: datetime
    with_rows: bool = Field(False, description="Whether the listed rows are sound too, so that an export keeps them.")
