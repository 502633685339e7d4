"""What a report says of repeated rows."""

from pydantic import Field

from roca.settings import Frozen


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


class Repeats(Frozen):
    duplicates: Duplicates
    # It is None for a table.
    near_duplicates: NearDuplicates | None
