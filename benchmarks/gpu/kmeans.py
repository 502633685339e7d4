"""The k-means pass on a device."""

import importlib.util
import math
import os
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import add

import numpy as np

from benchmarks.gpu.tools import best_seconds, gpu_memory_limited
from roca.blocks import cache
from roca.blocks.handles import BlockHandle
from roca.blocks.rows import EncodedRows
from roca.clustering.on_gpu import step_on_gpu
from roca.clustering.step import Step

REPLICATES = 30
CLUSTERS = 10
WIDTH = 128
BLOCK_ROWS = 65_536
# As many as a local cluster has workers.
MOST_THREADS = 8
_EVERY_REPLICATE = np.arange(REPLICATES)


def _blocks(rows: int, draw: Callable[[tuple[int, int]], np.ndarray]) -> list[BlockHandle]:
    run = uuid.uuid4().hex
    blocks = []
    for number, start in enumerate(range(0, rows, BLOCK_ROWS)):
        size = min(BLOCK_ROWS, rows - start)
        piece = EncodedRows(draw((size, WIDTH)).astype(np.float32), y=np.zeros(size, np.int32), l1_norms=np.zeros(size))
        draws = np.full(REPLICATES, size)
        blocks.append(BlockHandle(run, number, start, size, WIDTH, (piece,), draws, seed=0, cache_bytes=math.inf))
    return blocks


def _centres(block: BlockHandle) -> np.ndarray:
    return block.open().rows.x[: REPLICATES * CLUSTERS].reshape(REPLICATES, CLUSTERS, WIDTH)


def check(device: str) -> None:
    """Small whole numbers are exact in float32, so the device must give the very sums that the definition does."""
    rng = np.random.default_rng(0)
    (handle,) = _blocks(2000, lambda shape: rng.integers(4, size=shape))
    block = handle.open()
    moving = np.array([1, 4, 29])
    centres = _centres(handle)[moving]
    for _pass in range(2):
        step = step_on_gpu(handle, centres, moving, device)
        for place, replicate in enumerate(moving):
            distances = np.square(block.rows.x[:, None] - centres[place]).sum(axis=2)
            membership = np.eye(CLUSTERS)[distances.argmin(axis=1)].T * block.weights[replicate]
            np.testing.assert_array_equal(step.sums[place], membership @ block.rows.x)
            np.testing.assert_array_equal(step.counts[place], membership.sum(axis=1))
            np.testing.assert_allclose(step.inertia[place], distances.min(axis=1) @ block.weights[replicate])
        assert len(cache.ON_GPU) == 1
    cache.release_blocks(handle.run)
    print("k-means: the sums are right, and the block stays on the device")


def check_without_memory() -> None:
    (handle,) = _blocks(BLOCK_ROWS, np.random.default_rng(0).standard_normal)
    with gpu_memory_limited(spare_bytes=1 << 20):
        assert step_on_gpu(handle, _centres(handle), _EVERY_REPLICATE) is None
    assert step_on_gpu(handle, _centres(handle), _EVERY_REPLICATE) is not None
    cache.release_blocks(handle.run)
    print("k-means: a block is left to the CPU when memory runs out")


def measure(device: str, rows: int) -> None:
    blocks = _blocks(rows, np.random.default_rng(0).standard_normal)
    centres = _centres(blocks[0])

    def on_device() -> Step:
        return reduce(add, (step_on_gpu(block, centres, _EVERY_REPLICATE, device) for block in blocks))

    seconds = best_seconds(on_device, repeats=5)
    peer, peer_seconds = _on_the_cpu(blocks, centres)
    cache.release_blocks(blocks[0].run)
    print(
        f"k-means, one pass over {rows:,} × {WIDTH} for {REPLICATES} replicates: {seconds * 1000:.0f} ms, "
        f"{peer} {peer_seconds * 1000:.0f} ms: {peer_seconds / seconds:.1f}×"
    )


def _on_the_cpu(handles: list[BlockHandle], centres: np.ndarray) -> tuple[str, float]:
    """Where the CPU's kernel cannot be loaded, its matrix product alone stands in, which understates the ratio."""
    blocks = [handle.open() for handle in handles]
    if not all(map(importlib.util.find_spec, ("numba", "threadpoolctl"))):
        stacked = centres.reshape(-1, WIDTH)
        return "the CPU's bare product", best_seconds(lambda: [stacked @ block.rows.x.T for block in blocks], 3)

    from threadpoolctl import threadpool_limits

    from roca.clustering.fused import fused_step

    threads = min(MOST_THREADS, os.cpu_count() or 1)
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:

        def one_pass() -> Step:
            steps = pool.map(
                lambda block: fused_step(block.rows.x, block.weights, centres, block.squared_norms), blocks
            )
            return reduce(add, steps)

        return f"the CPU's on {threads} cores", best_seconds(one_pass, 3)
