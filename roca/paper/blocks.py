"""Encoded rows in blocks of fixed size, with each bootstrap replicate's weights.

Blocks are cut by position among all rows, not by shard. So neither sharding nor the number of workers changes a draw
or the order of a sum.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

import numpy as np
import pyarrow as pa

from roca.clustering.kmeans import squared_norms
from roca.features.dataset import Labelling
from roca.features.encoding import Encoder
from roca.features.parts import Part
from roca.seeding import stream
from roca.settings import AuditSettings

BLOCK_BYTES = 32 << 20
MAX_BLOCK_ROWS = 65_536
# Features wider than this are clustered on their leading principal components.
WIDEST = 2048
COMPONENTS = 256
_ABANDONED_SECONDS = 900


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
class BlockPlan:
    labelling: Labelling
    encoder: Encoder
    axes: np.ndarray | None

    @property
    def width(self) -> int:
        return self.encoder.width if self.axes is None else self.axes.shape[1]

    @property
    def block_rows(self) -> int:
        return min(MAX_BLOCK_ROWS, BLOCK_BYTES // (4 * self.width))

    def reduce(self, x: np.ndarray) -> np.ndarray:
        return x if self.axes is None else x @ self.axes

    def cut(self, part: Part, offset: int) -> Iterator[tuple[int, Rows]]:
        """The part's rows, encoded, as one piece for each block that it reaches into."""
        for number, slices in groupby(self._slices(part, offset), key=lambda pair: pair[0]):
            yield number, Rows.join([rows for _, rows in slices])

    def _slices(self, part: Part, position: int) -> Iterator[tuple[int, Rows]]:
        for table, y in self.labelling.tables(part):
            start = 0
            while start < len(y):
                number, used = divmod(position, self.block_rows)
                size = min(len(y) - start, self.block_rows - used, max(1, BLOCK_BYTES // (4 * self.encoder.width)))
                x = self.encoder.encode(table.slice(start, size))
                yield number, Rows(self.reduce(x), y[start : start + size].astype(np.int32), np.abs(x).sum(axis=1))
                start, position = start + size, position + size


def plan_blocks(labelling: Labelling, encoder: Encoder, sample: pa.Table, seed: int) -> BlockPlan:
    axes = None
    if encoder.width > WIDEST:
        from roca.clustering.with_dask_ml import principal_axes

        axes = principal_axes(encoder.encode(sample), COMPONENTS, seed)
    return BlockPlan(labelling, encoder, axes)


@dataclass(frozen=True)
class Block:
    rows: Rows
    weights: np.ndarray
    squared_norms: np.ndarray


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
