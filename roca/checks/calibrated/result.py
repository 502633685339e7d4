"""What the calibrated test reports."""

from pydantic import Field

from roca.findings.certainty import EVEN, Opinion
from roca.settings import Direction, Frozen, Verdict

_LOWEST_RANK = 1
_FEW_SURROGATES = 150


class Statistic(Frozen):
    value: float
    p_value: float = Field(description="The share of the pool at or above the real labels, on this statistic alone.")
    null: list[float] = Field(description="The values of the first 1,000 surrogates.")


class Weighed(Frozen):
    """One kind of evidence, and what the model made of it."""

    evidence: str = Field(description="In plain words, which may differ between releases.")
    finding: str = Field("", description="What was found of it, as a clause.")
    points_to: Direction
    weight: float = Field(description="How far it moved the log odds that way.")


class CalibratedResult(Frozen):
    verdict: Verdict
    anticausal_probability: float | None = Field(None, description="Null under `no_signal`, or if stored without.")
    p_value: float
    cluster_share: float | None = Field(description="The part of the learnable signal that clusters carry.")
    cluster_share_interval: tuple[float, float] | None = Field(description="An approximate 95% interval.")
    reason: str
    weighed: list[Weighed] = Field(default_factory=list, description="The evidence that weighed most comes first.")
    trace_columns: list[str] = Field(
        default_factory=list, description="The columns that differ most between the classes: causes or effects."
    )
    borderline: bool = Field(description="Whether a few other rows could change the verdict.")
    leaning: Direction | None = Field(description="Which way the evidence leans, under `inconclusive`.")
    to_settle: list[str] = Field(description="What would settle an undecided verdict.")
    learnability: float = Field(description="By how many deviations the best learner beats chance.")
    rows: int
    surrogates: int
    draws: int = Field(1, description="How often the evidence was measured, with other random draws each time.")
    statistics: dict[str, Statistic]

    @property
    def opinion(self) -> Opinion | None:
        """None where the model had no say."""
        probability = self.anticausal_probability
        return None if probability is None or probability == EVEN else Opinion(probability, self.rows)

    @property
    def is_shaky(self) -> bool:
        """Whether it is borderline. Without a probability, beating all of a few surrogates does not count as that."""
        if self.anticausal_probability is not None:
            return self.borderline
        beats_all = self.p_value * (self.surrogates + 1) < _LOWEST_RANK + 0.5
        return self.borderline and not (beats_all and self.surrogates < _FEW_SURROGATES)
