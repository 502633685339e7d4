"""What the trial of unlabelled data reports."""

from pydantic import Field

from roca.settings import Frozen, TrialOutcome


class Budget(Frozen):
    labels: int
    supervised: float = Field(description="Accuracy on held-out rows, from the labelled rows alone.")
    gain: float = Field(description="What the unlabelled rows add to that accuracy, in paired runs.")
    interval: tuple[float, float] = Field(description="A 95% interval over the draws of labelled rows.")


class SemiSupervisedResult(Frozen):
    outcome: TrialOutcome
    reason: str | None = Field(None, description="Why the check did not run.")
    gain: float | None = Field(None, description="The mean gain over all budgets.")
    interval: tuple[float, float] | None = None
    budgets: list[Budget] = Field(default_factory=list)
