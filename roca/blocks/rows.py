"""Encoded rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Rows:
    x: np.ndarray
    y: np.ndarray
    l1_norms: np.ndarray

    @classmethod
    def join(cls, pieces: Sequence["Rows"]) -> "Rows":
        if len(pieces) == 1:
            return pieces[0]
        return cls(*(np.concatenate(arrays) for arrays in zip(*((p.x, p.y, p.l1_norms) for p in pieces), strict=True)))

    def __getitem__(self, which: slice | np.ndarray) -> "Rows":
        return Rows(self.x[which], self.y[which], self.l1_norms[which])

    def load(self) -> "Rows":
        return self


class Piece(Protocol):
    """One part's share of a block: rows in memory, or a staged file."""

    def load(self) -> Rows: ...


@dataclass(frozen=True)
class Block:
    rows: Rows
    weights: np.ndarray
    squared_norms: np.ndarray
