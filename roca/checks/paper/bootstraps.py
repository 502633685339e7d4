"""Cluster every bootstrap replicate in shared passes, and count where clusters and labels agree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TypeVar

import numpy as np

from roca.blocks.handles import BlockHandle
from roca.blocks.rows import Block, Rows
from roca.checks.paper.agreement import count_agreement, match, tabulate
from roca.checks.paper.noise import RANK_BINS
from roca.clustering.kmeans import Fit, converge, fit_in_memory, kmeans_plus_plus, shift_tolerance
from roca.clustering.lloyd import Step, lloyd_step
from roca.clustering.models import Centres, Clusterer
from roca.devices import has_gpu
from roca.errors import InputError
from roca.executor import Map, batched, map_here
from roca.features.sample import sample_positions, split_positions
from roca.seeding import stream
from roca.settings import AuditSettings
from roca.spelling import spelt

# The pool is the sample in which clustering starts. It stays within these rows and bytes, unless k needs more.
POOL_ROWS = 20_000
_POOL_BYTES = 64 << 20
_MIN_POOL_ROWS_PER_CLUSTER = 10
_FLOAT32_BYTES = 4
_REPLICATES_PER_TASK = 5
# On more rows than the pool, a replicate leaves the passes once one lowers its inertia by less than this share.
MIN_GAIN = 1e-4
# Beyond this many blocks, a task takes several, so that what the caller receives stops growing with the rows.
MAX_TASKS = 1024

Summable = TypeVar("Summable")


@dataclass(frozen=True)
class Bootstraps:
    """The clusters of all replicates, and how well they agree with the labels before any noise."""

    clusterer: Clusterer
    # (replicates, bins of rising l1 norm, [disagree, agree]), in drawn rows.
    agreement: np.ndarray
    # The first replicate's clusters against the classes, (k, classes), and the class that each cluster stands for.
    table: np.ndarray
    pseudo_labels: np.ndarray
    # The replicates' mean k-means inertia. SPICE has none.
    inertia: float | None


def cluster_count(classes: int, rows: int, settings: AuditSettings) -> int:
    """The number of clusters, k. Raises `InputError` if it does not suit the classes or the rows."""
    k = settings.clusters or classes
    if k < classes or (k > classes and settings.assignment == "hungarian"):
        majority = spelt(flag="--assignment majority", python="assignment='majority'")
        raise InputError(f"{k} clusters do not suit {classes} classes. Use as many, or more with {majority}.")
    if k > rows // 2:
        raise InputError(f"{k} clusters are too many for {rows} rows.")
    return k


def cluster_bootstraps(
    blocks: Sequence[BlockHandle], classes: int, settings: AuditSettings, run: Map = map_here, gpu: bool = False
) -> Bootstraps:
    """Cluster each replicate, match its clusters to the classes, and count the rows that agree with their cluster.

    `gpu` lets each worker take its steps on a GPU if it has one.
    """
    rows = _end(blocks)
    k = cluster_count(classes, rows, settings)
    pool = _gather_pool(blocks, k, settings.seed, run)
    if settings.clustering == "spice":
        clusterer = _fit_spice(pool, k, settings, run, gpu)
        inertia = None
    else:
        fit = _fit_k_means(blocks, pool, k, settings, run, gpu)
        clusterer = Centres(fit.centres)
        inertia = float(fit.inertia.mean())

    stacked_tables = _sum_over(blocks, run, tabulate, clusterer, k, classes)
    tables = [stacked_tables[replicate * k : (replicate + 1) * k] for replicate in range(settings.bootstraps)]
    matched = run(match, batched(tables, _REPLICATES_PER_TASK), settings.assignment)
    pseudo_labels = np.concatenate(list(matched))

    quantiles = np.arange(1, RANK_BINS) / RANK_BINS
    bin_edges = np.unique(np.quantile(pool.rows.l1_norms, quantiles, method="lower"))
    agreement = _sum_over(blocks, run, count_agreement, clusterer, pseudo_labels, bin_edges)
    return Bootstraps(
        clusterer=clusterer,
        agreement=agreement,
        table=tables[0].toarray(),
        pseudo_labels=pseudo_labels[0],
        inertia=inertia,
    )


def _end(blocks: Sequence[BlockHandle]) -> int:
    """The position after the last row of these blocks. For all the blocks, that is the number of rows."""
    return blocks[-1].start + blocks[-1].size


def _blocks_by_task(blocks: Sequence[BlockHandle]) -> list[Sequence[BlockHandle]]:
    """Group the blocks into tasks, the same in every pass, so that a block stays with the worker that keeps it."""
    return batched(blocks, math.ceil(len(blocks) / MAX_TASKS))


def _sum_over(blocks: Sequence[BlockHandle], run: Map, function: Callable[..., Summable], *shared: object) -> Summable:
    """Add up `function(block, *shared)` over all the blocks, in one pass."""
    task_sums = run(_sum_here, _blocks_by_task(blocks), function, *shared)
    return reduce(add, task_sums)


def _sum_here(blocks: Sequence[BlockHandle], function: Callable[..., Summable], *shared: object) -> Summable:
    """Add up one task's part of `_sum_over`."""
    return reduce(add, (function(block, *shared) for block in blocks))


def _gather_pool(blocks: Sequence[BlockHandle], k: int, seed: int, run: Map) -> Block:
    """Draw a bounded uniform sample of the rows. With its weights, it is a sample of each replicate's own resample."""
    rows_that_fit = _POOL_BYTES // (_FLOAT32_BYTES * blocks[0].width)
    size = max(min(POOL_ROWS, rows_that_fit), _MIN_POOL_ROWS_PER_CLUSTER * k)
    positions = sample_positions(_end(blocks), size, stream(seed, "pool"))
    pieces: list[Block] = []
    for taken in run(_take, _blocks_by_task(blocks), positions):
        pieces.extend(taken)
    return Block(
        rows=Rows.join([piece.rows for piece in pieces]),
        weights=np.hstack([piece.weights for piece in pieces]),
        squared_norms=np.concatenate([piece.squared_norms for piece in pieces]),
    )


def _take(blocks: Sequence[BlockHandle], positions: np.ndarray) -> list[Block]:
    """Read the rows at those of the sorted positions that lie in these blocks."""
    starts = [handle.start for handle in blocks]
    first, end = np.searchsorted(positions, (starts[0], _end(blocks)))
    taken = []
    for handle, here in split_positions(blocks, starts, positions[first:end]):
        block = handle.open()
        taken.append(
            Block(rows=block.rows[here], weights=block.weights[:, here], squared_norms=block.squared_norms[here])
        )
    return taken


def _replicates_by_task(settings: AuditSettings) -> list[Sequence[int]]:
    return batched(list(range(settings.bootstraps)), _REPLICATES_PER_TASK)


def _fit_spice(pool: Block, k: int, settings: AuditSettings, run: Map, gpu: bool) -> Clusterer:
    """Train a SPICE head for each replicate, on the pool alone."""
    from roca.clustering.spice import join_heads, train_heads

    heads = run(train_heads, _replicates_by_task(settings), pool.rows.x, pool.weights, k, settings.seed, gpu)
    return join_heads(list(heads))


def _fit_k_means(
    blocks: Sequence[BlockHandle], pool: Block, k: int, settings: AuditSettings, run: Map, gpu: bool
) -> Fit:
    """Run k-means for each replicate on the pool, and go on from there over all the rows."""
    pool_is_all = len(pool.rows.y) == _end(blocks)
    min_gain = 0.0 if pool_is_all else MIN_GAIN
    starts = list(run(_start, _replicates_by_task(settings), pool, k, settings.seed, min_gain))
    centres = np.concatenate([start.centres for start in starts])

    if settings.clustering == "dask-ml":
        from roca.clustering.with_dask_ml import fit_with_dask_ml

        return fit_with_dask_ml(blocks, centres)
    if pool_is_all:
        inertia = np.concatenate([start.inertia for start in starts])
        return Fit(centres=centres, inertia=inertia, passes=0)

    def one_pass(moving_centres: np.ndarray, moving: np.ndarray) -> Step:
        return _sum_over(blocks, run, _step, moving_centres, moving, gpu)

    return converge(one_pass, centres, min_shift=shift_tolerance(pool.rows.x, pool.squared_norms), min_gain=MIN_GAIN)


def _start(replicates: list[int], pool: Block, k: int, seed: int, min_gain: float) -> Fit:
    """Run k-means on the pool for these replicates."""
    x = pool.rows.x
    first_centres = [
        kmeans_plus_plus(x, pool.weights[replicate], k, stream(seed, "start", replicate)) for replicate in replicates
    ]
    return fit_in_memory(x, pool.weights[replicates], np.stack(first_centres), min_gain=min_gain)


def _step(handle: BlockHandle, centres: np.ndarray, moving: np.ndarray, gpu: bool) -> Step:
    """Take one block's part of a Lloyd step. `centres` is (replicates, k, width), for the replicates in `moving`."""
    block = handle.open()
    if gpu and has_gpu():
        from roca.clustering.torch_step import torch_step

        return torch_step(block.rows.x, block.weights[moving], centres, block.squared_norms)
    return lloyd_step(block.rows.x, block.weights[moving], centres, block.squared_norms)
