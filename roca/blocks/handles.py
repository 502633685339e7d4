"""A block as it travels to a worker: where its rows are, and how to resample them."""

from dataclasses import dataclass

import numpy as np

from roca.blocks import cache
from roca.blocks.rows import Block, Piece, Rows
from roca.linear_algebra import squared_norms
from roca.seeding import stream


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

    def open(self) -> Block:
        block = cache.CACHE.get(self.run, self.number)
        if block is None:
            rows = Rows.join([piece.load() for piece in self.pieces])
            block = Block(rows, self._weights(), squared_norms(rows.x))
            cache.CACHE.offer(self.run, self.number, block, min(self.cache_bytes, cache.room_here()))
        return block

    def _weights(self) -> np.ndarray:
        rng = stream(self.seed, "resample", self.number)
        weights = np.empty((len(self.draws), self.size), np.uint8)
        for replicate, draws in enumerate(self.draws):
            weights[replicate] = np.bincount(rng.integers(self.size, size=draws), minlength=self.size)
        return weights
