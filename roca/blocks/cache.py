"""The blocks that a worker holds in memory between passes."""

import math
import sys
import threading
import time
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from roca.blocks.rows import Margin


class TakesRoom(Protocol):
    @property
    def nbytes(self) -> int: ...


Held = TypeVar("Held", bound=TakesRoom)

# A run that was killed never releases its blocks. On a lasting cluster, a later run does so after this long.
ABANDONED_SECONDS = 900
# For a process that has no memory limit. With its libraries and one block being encoded, it then stays under 2 GiB.
DEFAULT_CACHE_BYTES = 768 << 20
_LIBRARY_BYTES = 512 << 20
_THREAD_BYTES = 256 << 20


def room_for_blocks(memory_limit: int | None, threads: int) -> float:
    """That of a Dask worker. Dask cannot spill blocks, so a worker that they made pause would never resume."""
    if not memory_limit:
        return DEFAULT_CACHE_BYTES
    return max(0, memory_limit - _LIBRARY_BYTES - threads * _THREAD_BYTES) / 2


def room_here() -> float:
    """What this process's own limit on memory leaves for blocks."""
    if not sys.modules.get("distributed"):
        return math.inf
    from distributed import get_worker

    try:
        worker = get_worker()
    except ValueError:
        return math.inf
    return room_for_blocks(worker.memory_manager.memory_limit, worker.state.nthreads)


class BlockCache(Generic[Held]):
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._blocks: dict[tuple[str, int], Held] = {}
        self._crowded_out: set[str] = set()
        self._last_used: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._blocks)

    @property
    def nbytes(self) -> int:
        with self._lock:
            return sum(block.nbytes for block in self._blocks.values())

    def get(self, run: str, number: int) -> Held | None:
        with self._lock:
            now = time.monotonic()
            for other, used in list(self._last_used.items()):
                if other != run and now - used > ABANDONED_SECONDS:
                    self.release(other)
            self._last_used[run] = now
            return self._blocks.get((run, number))

    def offer(self, run: str, number: int, block: Held, max_bytes: float) -> None:
        """Hold the block if there is room.

        None gives way to it: passes visit the blocks in a cycle, so the one evicted would always be the next needed.
        """
        with self._lock:
            if self.nbytes + block.nbytes <= max_bytes and run not in self._crowded_out:
                self._blocks[run, number] = block

    def shrink_to(self, max_bytes: float) -> None:
        with self._lock:
            while self._blocks and self.nbytes > max_bytes:
                self._blocks.popitem()

    def release(self, run: str) -> None:
        with self._lock:
            self._blocks = {(owner, number): block for (owner, number), block in self._blocks.items() if owner != run}
            self._last_used.pop(run, None)
            self._crowded_out.discard(run)

    def stop_holding(self, run: str) -> None:
        """Release the run's blocks, and take no more of them, since something else needs the memory."""
        with self._lock:
            self.release(run)
            self._crowded_out.add(run)


# One per process, because a worker's tasks share nothing else.
MARGINS: BlockCache[Margin] = BlockCache()
# They get the room that the margins leave.
FEATURES: BlockCache[np.ndarray] = BlockCache()
# Of the blocks that `roca.clustering.on_gpu` has uploaded.
ON_GPU: BlockCache[Any] = BlockCache()


def release_blocks(run: str) -> None:
    """Run on each worker when the passes are over."""
    MARGINS.release(run)
    FEATURES.release(run)
    ON_GPU.release(run)
