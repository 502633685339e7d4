"""Encode a data set into blocks, for as long as the passes over it last."""

import contextlib
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from roca.blocks.cache import release_blocks
from roca.blocks.handles import BlockHandle
from roca.blocks.plan import BlockPlan
from roca.blocks.rows import Piece, Rows
from roca.runtime.executor import Executor
from roca.runtime.seeding import stream
from roca.settings import AuditSettings
from roca.table.dataset import Dataset
from roca.table.parts import Part


class StagingArea(Protocol):
    """Holds encoded rows where every worker can read them."""

    def put(self, run: str, block: int, slices: Sequence[Rows]) -> Piece:
        """Keep consecutive slices of a block as one piece."""

    def clear(self, run: str) -> None: ...


class MemoryStaging:
    """The `StagingArea` of an audit whose data is in memory anyway."""

    def put(self, run: str, block: int, slices: Sequence[Rows]) -> Piece:
        return Rows.join(slices)

    def clear(self, run: str) -> None:
        """The rows go when their handles do."""


@contextlib.contextmanager
def staged_blocks(
    executor: Executor, dataset: Dataset, plan: BlockPlan, settings: AuditSettings, area: StagingArea
) -> Iterator[list[BlockHandle]]:
    """Stage the blocks, and afterwards remove them from the staging area and the workers."""
    run = uuid.uuid4().hex
    try:
        yield executor.step("encode-blocks", _encode_blocks, executor, dataset, plan, settings, area, run)
    finally:
        # What a failure here leaves behind is for a later run, and must not hide the run's own outcome.
        with contextlib.suppress(OSError, ValueError):
            executor.broadcast(release_blocks, run)
        with contextlib.suppress(OSError, ValueError):
            area.clear(run)


def _encode_blocks(
    executor: Executor, dataset: Dataset, plan: BlockPlan, settings: AuditSettings, area: StagingArea, run: str
) -> list[BlockHandle]:
    cache_bytes = executor.capacity().cache_bytes
    placed = list(zip(dataset.parts, dataset.offsets[:-1].tolist(), strict=True))
    pieces = defaultdict(list)
    for staged in executor.map(stage_part, placed, plan, area, run):
        for number, piece in staged.items():
            pieces[number].append(piece)

    rows = dataset.summary.rows
    starts = np.arange(0, rows, plan.block_rows)
    sizes = np.diff(starts, append=rows)
    # Each replicate's draws are shared among the blocks by their sizes, which makes it an exact bootstrap.
    draws = stream(settings.seed, "resample sizes").multinomial(rows, sizes / rows, size=settings.bootstraps)
    return [
        BlockHandle(
            run=run,
            number=number,
            start=int(starts[number]),
            size=int(sizes[number]),
            width=plan.width,
            pieces=tuple(pieces[number]),
            draws=draws[:, number],
            seed=settings.seed,
            cache_bytes=cache_bytes,
        )
        for number in pieces
    ]


def stage_part(placed: tuple[Part, int], plan: BlockPlan, area: StagingArea, run: str) -> dict[int, Piece]:
    """Encode a part, given with the position of its first row. Gives its piece of each block, by number."""
    part, offset = placed
    return {number: area.put(run, number, slices) for number, slices in plan.cut(part, offset)}
