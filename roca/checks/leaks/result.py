"""What a report says of leaks."""

from typing import Literal

from pydantic import Field

from roca.settings import Frozen, Verdict


class Leak(Frozen):
    kind: Literal["copy", "gaps", "values", "together", "shortcut"] = Field(
        description="A copy of the label, a column's being empty, its values, several columns' values together, "
        "or a plain property of images or text."
    )
    names: list[str] = Field(description="The columns.")
    sentence: str


class WithoutLeaks(Frozen):
    """The calibrated test again, on the other columns."""

    verdict: Verdict
    p_value: float
