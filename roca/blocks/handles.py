"""Encoded rows in blocks of fixed size, with each bootstrap replicate's weights.

Blocks are cut by position among all rows, not by shard. So neither sharding nor the number of workers changes a draw
or the order of a sum.
"""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from roca.blocks.plan import BlockPlan
from roca.blocks.rows import Block, Piece, Rows
from roca.linear_algebra import squared_norms
from roca.seeding import stream
from roca.settings import AuditSettings

_ABANDONED_SECONDS = 900


@dataclass(frozen=True)
class Keeping:
    """Lets a process keep a run's blocks between passes, up to a size. The rest are read again each time."""

    run: str
    max_bytes: float


_kept: dict[tuple[str, int], Block] = {}
_last_opened: dict[str, float] = {}
_keeping = threading.RLock()


def forget_blocks(run: str) -> None:
    with _keeping:
        for key in [key for key in _kept if key[0] == run]:
            del _kept[key]
        _last_opened.pop(run, None)


def _note_use(run: str) -> None:
    """A run that was killed never releases its blocks, so on a lasting cluster a later run does."""
    with _keeping:
        _last_opened[run] = now = time.monotonic()
        for abandoned in [other for other, opened in _last_opened.items() if now - opened > _ABANDONED_SECONDS]:
            forget_blocks(abandoned)


@dataclass(frozen=True)
class BlockHandle:
    number: int
    start: int
    size: int
    width: int
    pieces: tuple[Piece, ...]
    # How many of each replicate's draws fall in this block.
    draws: np.ndarray
    seed: int
    keeping: Keeping

    def open(self) -> Block:
        key = (self.keeping.run, self.number)
        _note_use(self.keeping.run)
        if block := _kept.get(key):
            return block
        rows, rng = Rows.join([piece.load() for piece in self.pieces]), stream(self.seed, "resample", self.number)
        weights = np.empty((len(self.draws), self.size), np.uint8)
        for replicate, draws in enumerate(self.draws):
            weights[replicate] = np.bincount(rng.integers(self.size, size=draws), minlength=self.size)
        block = Block(rows, weights, squared_norms(rows.x))
        # Nothing is evicted: passes visit the blocks in a cycle, so the one evicted would always be the next needed.
        with _keeping:
            held = sum(
                b.rows.x.nbytes + b.weights.nbytes + 2 * b.squared_norms.nbytes for b in (block, *_kept.values())
            )
            if held <= self.keeping.max_bytes:
                _kept[key] = block
        return block


def assemble(
    pieces: Sequence[tuple[int, Piece]], rows: int, plan: BlockPlan, settings: AuditSettings, keeping: Keeping
) -> list[BlockHandle]:
    """Group the pieces into blocks, and share each replicate's draws among them: an exact bootstrap."""
    starts = np.arange(0, rows, plan.block_rows)
    sizes = np.diff(starts, append=rows)
    draws = stream(settings.seed, "resample sizes").multinomial(rows, sizes / rows, size=settings.bootstraps)
    return [
        BlockHandle(
            n,
            int(starts[n]),
            int(sizes[n]),
            plan.width,
            tuple(p for _, p in group),
            draws[:, n],
            settings.seed,
            keeping,
        )
        for n, group in groupby(pieces, key=lambda pair: pair[0])
    ]
