"""What is known of a delivery's health. Importable without NumPy, as `roca --help` needs."""

from typing import Literal

from pydantic import Field

from roca.label_errors.result import QuickScore
from roca.settings import Frozen, Role, Verdict


class Spread(Frozen):
    """The 5th, 50th and 95th percentiles of the sampled numbers."""

    low: float
    median: float
    high: float


class ColumnHealth(Frozen):
    name: str
    role: Role
    empty: float = Field(description="The share of all rows.")
    distinct: int | None = Field(description="The different values in the sample. Null for vectors.")
    commonest: float | None = Field(description="The share of the sample's values that are its commonest one.")
    spread: Spread | None = Field(description="For numbers.")
    explains: float | None = Field(description="The share of the label's entropy that the column removes on its own.")


class Duplicates(Frozen):
    """Rows with the same features, whatever their other columns hold."""

    repeated: int = Field(description="Rows that repeat an earlier one.")
    conflicting: int = Field(description="Rows that have a twin with another label.")
    is_exact: bool = Field(description="False where there were so many distinct rows that a sample was counted.")


class NearDuplicates(Frozen):
    """Images or texts whose vector is nearly that of another row, which is not an exact copy."""

    probed: int = Field(description="The sampled rows that were held against all rows.")
    found: int = Field(description="Those of them that have a near-duplicate.")
    conflicting: int = Field(description="Those whose nearest one has another label.")


class Leak(Frozen):
    kind: Literal["copy", "gaps", "values", "together"] = Field(
        description="A copy of the label, a column's being empty, its values, or several columns' values together."
    )
    names: list[str] = Field(description="The columns.")
    sentence: str


class WithoutLeaks(Frozen):
    """The calibrated test again, on the other columns."""

    verdict: Verdict
    p_value: float


class Health(Frozen):
    columns: list[ColumnHealth] = Field(description="The features. Those that explain most come first.")
    quick_score: QuickScore = Field(description="Without the leaks.")
    duplicates: Duplicates
    near_duplicates: NearDuplicates | None = Field(description="Null for a table.")
    leaks: list[Leak]
    without_leaks: WithoutLeaks | None = Field(description="Null unless a leak is a feature, and not the only one.")
