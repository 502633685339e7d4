"""The earlier version that a delivery is held against. Importable without NumPy."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field

from roca.findings.certainty import Opinion, decided_direction, is_borderline, pooled, standing_direction
from roca.settings import Direction, Frozen


class Reference(Frozen):
    version: int
    direction: Direction | None = Field(description="Pooled over the baseline, where its versions have a probability.")
    borderline: bool = Field(False, description="Whether that direction rests on a borderline verdict.")

    def pooled_over(self, opinions: Sequence[Opinion]) -> Self:
        """The same version, with the direction of all these deliveries."""
        if not opinions:
            return self
        probability = pooled(opinions)
        direction = standing_direction(probability, self.direction)
        is_firm = decided_direction(probability) is not None and not is_borderline(probability)
        return self.model_copy(update={"direction": direction, "borderline": direction is not None and not is_firm})
