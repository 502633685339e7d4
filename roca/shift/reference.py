"""The earlier version that a delivery is held against. Importable without NumPy."""

from pydantic import Field

from roca.settings import Direction, Frozen


class Reference(Frozen):
    version: int
    direction: Direction | None
    borderline: bool = Field(False, description="Whether that direction rests on a borderline verdict.")
