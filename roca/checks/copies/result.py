"""What a report says of near copies."""

from pydantic import Field

from roca.settings import Frozen


class Copies(Frozen):
    """Each count is of this delivery's rows, and is null where there was nothing to search."""

    signed: int = Field(description="The rows with a signature. A blank image and a very short text have none.")
    within: int = Field(description="Those with a copy or a near copy in this delivery.")
    resent: int | None = Field(description="Those with one in an earlier delivery.")
    across_splits: int | None = Field(description="Those of a test or validation split with one in `train`.")
    of_second_source: int | None = Field(description="Those with one in the source that `distinct_from` names.")
    unsigned: list[str] = Field(description="The earlier deliveries that have no signatures, and were not searched.")
