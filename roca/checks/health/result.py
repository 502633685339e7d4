"""What is known of a delivery's health."""

from pydantic import Field

from roca.checks.leaks.result import Leak, WithoutLeaks
from roca.checks.rows.result import Duplicates, NearDuplicates
from roca.learning.label_noise.quick_score import QuickScore
from roca.settings import Frozen, Role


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


class Health(Frozen):
    columns: list[ColumnHealth] = Field(description="The features. Those that explain most come first.")
    quick_score: QuickScore = Field(description="Without the leaks.")
    duplicates: Duplicates
    near_duplicates: NearDuplicates | None = Field(description="Null for a table.")
    leaks: list[Leak]
    without_leaks: WithoutLeaks | None = Field(description="Null unless a leak is a feature, and not the only one.")
