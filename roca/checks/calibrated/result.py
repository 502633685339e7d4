"""What the calibrated test reports."""

from pydantic import Field

from roca.settings import Direction, Frozen, Verdict

_LOWEST_RANK = 1
_FEW_SURROGATES = 150


class Statistic(Frozen):
    value: float
    p_value: float = Field(description="The share of the pool at or above the real labels, on this statistic alone.")
    null: list[float] = Field(description="The values of the first 1,000 surrogates.")


class CalibratedResult(Frozen):
    verdict: Verdict
    p_value: float
    cluster_share: float | None = Field(description="The part of the learnable signal that clusters carry.")
    cluster_share_interval: tuple[float, float] | None = Field(description="An approximate 95% interval.")
    reason: str
    borderline: bool = Field(description="Whether another seed, or a few other rows, could change the verdict.")
    leaning: Direction | None = Field(description="Which way the evidence leans, under `inconclusive`.")
    to_settle: list[str] = Field(description="What would settle an undecided verdict.")
    learnability: float = Field(description="By how many deviations the best learner beats chance.")
    rows: int
    surrogates: int
    statistics: dict[str, Statistic]

    @property
    def is_shaky(self) -> bool:
        """Borderline, other than for having so few surrogates that even beating them all leaves some doubt."""
        beats_all = self.p_value * (self.surrogates + 1) < _LOWEST_RANK + 0.5
        return self.borderline and not (beats_all and self.surrogates < _FEW_SURROGATES)
