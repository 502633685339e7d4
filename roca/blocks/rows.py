"""Encoded rows, alone and with the weights that resample them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

# Of one row's cluster in one replicate.
_CLUSTER_BYTES = 2


@dataclass(frozen=True)
class EncodedRows:
    # (rows, width), in float32.
    x: np.ndarray
    # Each row's place in the class list.
    y: np.ndarray
    # Of each row before any reduction to principal components. The paper's noise is ranked by it.
    l1_norms: np.ndarray

    @classmethod
    def join(cls, pieces: Sequence["EncodedRows"]) -> "EncodedRows":
        if len(pieces) == 1:
            return pieces[0]
        return cls(
            x=np.concatenate([piece.x for piece in pieces]),
            y=np.concatenate([piece.y for piece in pieces]),
            l1_norms=np.concatenate([piece.l1_norms for piece in pieces]),
        )

    def __getitem__(self, which: slice | np.ndarray) -> "EncodedRows":
        return EncodedRows(self.x[which], self.y[which], self.l1_norms[which])

    def load(self) -> "EncodedRows":
        return self


class Piece(Protocol):
    """One part's share of a block: rows in memory, or a staged file."""

    def load(self) -> EncodedRows: ...


@dataclass(frozen=True)
class Block:
    rows: EncodedRows
    # (replicates, rows): how often each bootstrap replicate drew each row.
    weights: np.ndarray
    squared_norms: np.ndarray


@dataclass(frozen=True)
class Margin:
    """All of a block but its features. It is small, and slow to make again."""

    y: np.ndarray
    l1_norms: np.ndarray
    weights: np.ndarray
    squared_norms: np.ndarray
    # The rows' final clusters, (replicates, rows), by those replicates' numbers. One pass leaves them for the next.
    clusters: dict[tuple[int, ...], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, block: Block) -> "Margin":
        # Copies, since a view would keep the whole staged piece alive.
        return cls(block.rows.y.copy(), block.rows.l1_norms.copy(), block.weights, block.squared_norms)

    def around(self, x: np.ndarray) -> Block:
        return Block(EncodedRows(x, self.y, self.l1_norms), self.weights, self.squared_norms)

    @property
    def nbytes(self) -> int:
        """With room for the clusters that are still to come."""
        own = sum(array.nbytes for array in (self.y, self.l1_norms, self.weights, self.squared_norms))
        return own + _CLUSTER_BYTES * self.weights.size
