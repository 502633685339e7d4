"""What the answers for the items show of each other."""

from pydantic import Field

from roca.settings import Frozen


class RatedLabeller(Frozen):
    name: str
    answers: int
    accuracy: float | None = Field(None, description="Their share of right classes, if others had their items too.")
    bias: float | None = Field(None, description="For numbers: how far theirs lie above a typical labeller's.")
    spread: float | None = Field(None, description="For numbers: the deviation of theirs, apart from their bias.")


class Agreement(Frozen):
    answers: int
    items: int
    alpha: float | None = Field(description="Krippendorff's. Null where no two answers can be compared.")
    unsure: int = Field(description="The items that need another answer.")
    labellers: list[RatedLabeller] = Field(description="The thousand busiest. The least accurate come first.")
