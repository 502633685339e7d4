"""What is known of the whole data set's direction."""

from pydantic import Field

from roca.settings import Direction, Frozen


class DataSetDirection(Frozen):
    direction: Direction | None = Field(description="The declared one, or else the pooled one if that is decided.")
    declared: Direction | None
    anticausal_probability: float | None = Field(description="Pooled over the deliveries. Null if none has one.")
    deliveries: int = Field(description="Those that were pooled: the baseline's, and this one unless it is rejected.")
