"""What a report says of leaks."""

from typing import Literal

from pydantic import Field

from roca.settings import Frozen, Verdict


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
