"""A block as it travels to a worker: where its rows are, and how to resample them."""

from dataclasses import dataclass

import numpy as np

from roca.blocks import cache
from roca.blocks.rows import Block, EncodedRows, Margin, Piece
from roca.learning.linear_algebra import squared_norms
from roca.runtime.seeding import stream


@dataclass(frozen=True)
class BlockHandle:
    run: str
    number: int
    # The position of its first row among all rows.
    start: int
    size: int
    width: int
    pieces: tuple[Piece, ...]
    # How many of each replicate's draws fall in this block.
    draws: np.ndarray
    seed: int
    # A worker whose cache is this full reads the block again in each pass.
    cache_bytes: float

    def kept_margin(self) -> Margin | None:
        return cache.MARGINS.get(self.run, self.number)

    def open(self) -> Block:
        margin = self.kept_margin()
        x = cache.FEATURES.get(self.run, self.number)
        if margin is not None and x is not None:
            return margin.around(x)
        room = min(self.cache_bytes, cache.room_here())
        rows = EncodedRows.join([piece.load() for piece in self.pieces])
        if margin is None:
            margin = Margin.of(Block(rows, self._weights(), squared_norms(rows.x)))
            cache.MARGINS.offer(self.run, self.number, margin, room)
        room -= cache.MARGINS.nbytes
        cache.FEATURES.shrink_to(room)
        cache.FEATURES.offer(self.run, self.number, rows.x, room)
        return margin.around(rows.x)

    def _weights(self) -> np.ndarray:
        rng = stream(self.seed, "resample", self.number)
        weights = np.empty((len(self.draws), self.size), np.uint8)
        for replicate, draws in enumerate(self.draws):
            weights[replicate] = np.bincount(rng.integers(self.size, size=draws), minlength=self.size)
        return weights
