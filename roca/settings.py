"""What a user can set about the checks and about the reading of columns."""

import math
from collections.abc import Mapping
from typing import Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator, model_validator

from roca.errors import InputError, quote_names
from roca.tolerance import Tolerance

Direction = Literal["causal", "anticausal"]
Verdict = Literal["anticausal", "causal", "inconclusive", "no_signal"]
# Of the trial of unlabelled data.
TrialOutcome = Literal["helps", "hurts", "no_clear_gain", "not_run"]
# Whether spellings that differ only in case are different values.
Case = Literal["keep", "ignore"]
Interval = tuple[float, float]
Method = Literal["calibrated", "paper"]
# Columns that describe a row, and are never features.
Annotation = Literal["id", "time", "labeller", "item", "gold", "prediction", "probability"]
ANNOTATIONS: tuple[Annotation, ...] = get_args(Annotation)
Role = Literal["numeric", "categorical", "vector", "image", "text", "label", "ignored", Annotation]
RoleOverride = Literal["numeric", "categorical", "vector", "ignored", Annotation]

# The validation context of settings that will be laid over others, so that rules across keys cannot be judged yet.
PARTIAL = "partial"


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Settings(Frozen):
    """Something that users type. A field is the only declaration of its key, its flag and its help."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def checked(cls, values: Mapping[str, object], context: str | None = None) -> Self:
        """Build the settings, turning a mistake into one line that names the key."""
        try:
            return cls.model_validate(values, context=context)
        except ValidationError as error:
            raise InputError(first_problem(error)) from None


def first_problem(error: ValidationError) -> str:
    """The first mistake, in one line that starts with its key."""
    problem = error.errors()[0]
    message = "unknown setting" if problem["type"] == "extra_forbidden" else problem["msg"]
    message = message.removeprefix("Value error, ")
    path = problem["loc"]
    if "rules" in path[:3]:
        # A column's rules are not numbered where they are written.
        path = tuple(part for part in path if not isinstance(part, int))
    key = ".".join(str(part) for part in path)
    return f"{key}: {message}" if key else message


def as_direction(verdict: Verdict) -> Direction | None:
    """The direction that a verdict names, if it is decided."""
    if verdict in ("causal", "anticausal"):
        return verdict
    return None


class AuditSettings(Settings):
    """The settings of the checks. Each field is a keyword of `roca.audit`, and a flag of the command.

    Examples
    --------
    >>> import roca
    >>> roca.AuditSettings(alpha=0.01).surrogates
    199
    """

    seed: int = Field(0, ge=0, description="Seeds every random draw.")
    method: Method = Field("calibrated", description="The test that gives the headline verdict.")
    alpha: float = Field(0.05, ge=0.001, le=0.5, description="The significance level of the paper's test.")
    bootstraps: int = Field(30, ge=2, le=1000, description="Resamples in the paper's test.")
    levels: int = Field(20, ge=3, le=1000, description="Noise levels per resample.")
    sigma: float = Field(1.0, gt=0, le=100, description="The spread of the rows' flip rates.")
    assignment: Literal["hungarian", "majority"] = Field("hungarian", description="How clusters get their labels.")
    clusters: int | None = Field(
        None, ge=2, le=4000, description="Clusters in the paper's test: one per class, or more under majority."
    )
    clustering: Literal["kmeans", "dask-ml", "spice"] = Field(
        "kmeans", description="What finds the clusters of the paper's test."
    )
    surrogates: int = Field(199, ge=3, le=100_000, description="Arbitrary labellings in the calibrated test.")
    draws: int = Field(
        32, ge=1, le=1000, description="The most times that the evidence is measured, where the verdict is close."
    )
    sample_rows: int = Field(
        5000, ge=100, le=50_000, description="The rows that the calibrated test and a comparison sample."
    )
    semi_supervised: bool = Field(True, description="Measure whether unlabelled rows help a learner.")
    label_tolerance: str | None = Field(
        None, description="How far a numeric label may lie from the true one and still be right, such as 0.5 or 5%."
    )

    @field_validator("label_tolerance")
    @classmethod
    def _is_a_tolerance(cls, text: str | None) -> str | None:
        try:
            return None if text is None else str(Tolerance.of(text))
        except InputError as error:
            raise ValueError(str(error)) from None

    @property
    def fewest_surrogates(self) -> int:
        """With fewer, no p-value could be as small as half of alpha."""
        return math.ceil(2 / self.alpha - 1)

    @model_validator(mode="after")
    def _can_reach_alpha(self, info: ValidationInfo) -> Self:
        needed = self.fewest_surrogates
        if self.surrogates < needed and info.context != PARTIAL:
            raise ValueError(f"alpha {self.alpha} needs at least {needed} surrogates, not {self.surrogates}")
        return self


class ColumnSettings(Settings):
    """Corrections to the way that columns are understood."""

    roles: dict[str, RoleOverride] = Field(
        default_factory=dict,
        description="COLUMN=ROLE, as in zip=categorical. ROLE is numeric, categorical, vector, ignored, id, time, "
        "labeller, item, gold, prediction or probability.",
    )
    missing_labels: tuple[str, ...] = Field((), description="A label value that means 'no label', such as -1.")
    missing_values: tuple[str, ...] = Field(
        (), description="A value that means 'missing' in numeric columns, such as -999."
    )
    case: Case | None = Field(
        None, description="Whether to keep values apart that differ only in case. It is needed where both are common."
    )

    @field_validator("roles")
    @classmethod
    def _one_column_for_each_annotation(cls, roles: dict[str, RoleOverride]) -> dict[str, RoleOverride]:
        # Several columns may make up an id together, and each class has its own probability.
        for annotation in ("time", "labeller", "item", "gold", "prediction"):
            names = [name for name, role in roles.items() if role == annotation]
            if len(names) > 1:
                raise ValueError(f"only one column can be the {annotation}, but {quote_names(names)} are")
        return roles


def flag_name(key: str) -> str:
    """A setting's flag, without its leading dashes. One that is repeated for each value is named in the singular."""
    singular = {
        "roles": "role",
        "missing_labels": "missing_label",
        "missing_values": "missing_value",
        "allowed_paths": "allow_path",
    }
    return singular.get(key, key).replace("_", "-")
