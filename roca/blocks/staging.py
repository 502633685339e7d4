"""Encode a data set into blocks, for as long as the passes over it last."""

import contextlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from roca.blocks.cache import release_blocks
from roca.blocks.handles import BlockHandle
from roca.blocks.plan import BlockPlan
from roca.blocks.rows import EncodedRows, Piece
from roca.runtime.executor import Executor
from roca.runtime.seeding import stream
from roca.settings import AuditSettings
from roca.table.scan import Rows, Scanner


class StagingArea(Protocol):
    """Holds encoded rows where every worker can read them."""

    def put(self, run: str, block: int, slices: Sequence[EncodedRows]) -> Piece:
        """Keep consecutive slices of a block as one piece."""

    def clear(self, run: str) -> None: ...


class MemoryStaging:
    """The `StagingArea` of an audit whose data is in memory anyway."""

    def put(self, run: str, block: int, slices: Sequence[EncodedRows]) -> Piece:
        return EncodedRows.join(slices)

    def clear(self, run: str) -> None:
        """The rows go when their handles do."""


@dataclass
class StagedBlocks:
    # By the block's number.
    pieces: dict[int, list[Piece]] = field(default_factory=dict)
    # The block that a part has reached, with those of its slices that are not staged yet.
    number: int = 0
    waiting: list[EncodedRows] = field(default_factory=list)

    def merge(self, other: "StagedBlocks") -> None:
        for number, pieces in other.pieces.items():
            self.pieces.setdefault(number, []).extend(pieces)


@dataclass(frozen=True)
class BlockStager(Scanner[StagedBlocks]):
    """Stages one piece for each block that a part reaches into."""

    plan: BlockPlan
    area: StagingArea
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    def start(self) -> StagedBlocks:
        return StagedBlocks()

    def add(self, tally: StagedBlocks, rows: Rows) -> None:
        for number, encoded in self.plan.cut(rows):
            if number != tally.number:
                self.end_part(tally)
                tally.number = number
            tally.waiting.append(encoded)

    def end_part(self, tally: StagedBlocks) -> None:
        if tally.waiting:
            tally.pieces[tally.number] = [self.area.put(self.run, tally.number, tally.waiting)]
            tally.waiting = []

    def handles(
        self, staged: StagedBlocks, rows: int, settings: AuditSettings, cache_bytes: float
    ) -> list[BlockHandle]:
        starts = np.arange(0, rows, self.plan.block_rows)
        sizes = np.diff(starts, append=rows)
        # Each replicate's draws are shared among the blocks by their sizes, which makes it an exact bootstrap.
        draws = stream(settings.seed, "resample sizes").multinomial(rows, sizes / rows, size=settings.bootstraps)
        return [
            BlockHandle(
                run=self.run,
                number=number,
                start=int(starts[number]),
                size=int(sizes[number]),
                width=self.plan.width,
                pieces=tuple(pieces),
                draws=draws[:, number],
                seed=settings.seed,
                cache_bytes=cache_bytes,
            )
            for number, pieces in staged.pieces.items()
        ]

    def clear(self, executor: Executor) -> None:
        """Remove the blocks from the workers and from the staging area."""
        # What a failure here leaves behind is for a later run, and must not hide the run's own outcome.
        with contextlib.suppress(OSError, ValueError):
            executor.broadcast(release_blocks, self.run)
        with contextlib.suppress(OSError, ValueError):
            self.area.clear(self.run)
