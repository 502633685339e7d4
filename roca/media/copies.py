"""What a report says of near copies, and what the next delivery's are held against."""

from pydantic import Field

from roca.settings import Frozen


class Copies(Frozen):
    """Each count is of this delivery's rows, and is null where there was nothing to search."""

    signed: int = Field(description="The rows with a signature. A blank image and a text without letters have none.")
    repeated: int = Field(description="Those with the very same signature as an earlier row of this delivery.")
    near: int = Field(description="Those of the others that are near copies of such a row.")
    resent: int | None = Field(description="Those that are copies or near copies of an earlier delivery's.")
    across_splits: int | None = Field(description="Those of a test or validation split with an original in `train`.")
    of_second_source: int | None = Field(description="Those with an original in the source that `distinct_from` names.")
    not_searched: list[str] = Field(description="The earlier deliveries that have no signatures.")
