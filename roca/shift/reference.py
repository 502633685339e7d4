"""The earlier version that a delivery is held against. Importable without NumPy."""

from roca.settings import Direction, Frozen


class Reference(Frozen):
    version: int
    direction: Direction | None
