"""What a user can set about the history. Importable without NumPy, as `roca --help` needs."""

from pydantic import Field

from roca.settings import Direction, Settings


class CompareSettings(Settings):
    keep_sample: bool = Field(
        True, description="Store a bounded sample of rows for later deliveries to compare with, and the suspect rows."
    )
    reference: int | None = Field(None, ge=1, description="A pinned version, in place of the last that was admitted.")
    direction: Direction | None = Field(
        None, description="The direction, if you know it. It outranks the audit's verdict."
    )
