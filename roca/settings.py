"""What a user can set about the two tests and about the reading of columns."""

import math
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from roca.errors import InputError

Direction = Literal["causal", "anticausal"]
Verdict = Literal["anticausal", "causal", "inconclusive", "no_signal"]
Method = Literal["calibrated", "paper"]
Role = Literal["numeric", "categorical", "vector", "image", "text", "label", "ignored"]
RoleOverride = Literal["numeric", "categorical", "vector", "ignored"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Settings(Frozen):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Build the settings, turning a mistake into one line that names the key."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise InputError(first_problem(error)) from None


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    message = "unknown setting" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"{key}: {message}".removeprefix(": ").replace("Value error, ", "")


class AuditSettings(Settings):
    """The settings of both tests."""

    seed: int = Field(0, ge=0, description="Seeds every random draw.")
    method: Method = Field("calibrated", description="The test that gives the headline verdict.")
    alpha: float = Field(0.05, ge=0.001, le=0.5, description="Significance level of both tests.")
    bootstraps: int = Field(30, ge=2, le=1000, description="Resamples in the paper's test.")
    levels: int = Field(20, ge=3, le=1000, description="Noise levels per resample.")
    sigma: float = Field(1.0, gt=0, le=100, description="Spread of the per-row flip rates.")
    assignment: Literal["hungarian", "majority"] = Field("hungarian", description="How clusters get their labels.")
    clusters: int | None = Field(
        None, ge=2, le=4000, description="Clusters in the paper's test: one per class, or more under majority."
    )
    clustering: Literal["kmeans", "dask-ml", "spice"] = Field(
        "kmeans", description="What finds the clusters of the paper's test."
    )
    surrogates: int = Field(199, ge=3, le=100_000, description="Random labellings in the calibrated test.")
    sample_rows: int = Field(5000, ge=100, le=50_000, description="Rows that the calibrated test samples.")
    semi_supervised: bool = Field(True, description="Measure whether unlabelled rows help a learner.")

    @property
    def fewest_surrogates(self) -> int:
        return math.ceil(2 / self.alpha - 1)

    @model_validator(mode="after")
    def _can_reach_alpha(self) -> Self:
        if self.surrogates < (needed := self.fewest_surrogates):
            raise ValueError(f"alpha {self.alpha} needs at least {needed} surrogates, not {self.surrogates}")
        return self


class ColumnSettings(Settings):
    """Corrections to the way that columns are understood."""

    roles: dict[str, RoleOverride] = Field(default_factory=dict, description="A role for each named column.")
    missing_labels: tuple[str, ...] = Field((), description="Label values that mean 'no label', such as -1.")
    missing_values: tuple[str, ...] = Field((), description="Values that mean 'missing' in numeric columns.")
