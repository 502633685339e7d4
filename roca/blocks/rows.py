"""Encoded rows, alone and with the weights that resample them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Rows:
    # (rows, width), in float32.
    x: np.ndarray
    # Each row's place in the class list.
    y: np.ndarray
    # Of each row before any reduction to principal components. The paper's noise is ranked by it.
    l1_norms: np.ndarray

    @classmethod
    def join(cls, pieces: Sequence["Rows"]) -> "Rows":
        if len(pieces) == 1:
            return pieces[0]
        return cls(
            x=np.concatenate([piece.x for piece in pieces]),
            y=np.concatenate([piece.y for piece in pieces]),
            l1_norms=np.concatenate([piece.l1_norms for piece in pieces]),
        )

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
    # (replicates, rows): how often each bootstrap replicate drew each row.
    weights: np.ndarray
    squared_norms: np.ndarray
    # The rows' final clusters, (replicates, rows), by those replicates' numbers. One pass leaves them for the next.
    clusters: dict[tuple[int, ...], np.ndarray] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        rows = self.rows
        return sum(array.nbytes for array in (rows.x, rows.y, rows.l1_norms, self.weights, self.squared_norms))
