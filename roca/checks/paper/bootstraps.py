"""Cluster every bootstrap replicate in shared passes, and count where clusters and labels agree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import TypeVar, cast

import numpy as np

from roca.blocks.handles import BlockHandle
from roca.blocks.rows import Block, EncodedRows
from roca.checks.paper.agreement import count_agreement, match, tabulate
from roca.checks.paper.noise import RANK_BINS
from roca.clustering.kernels import is_large, step_kernel
from roca.clustering.kmeans import Fit, converge, fit_in_memory, shift_tolerance
from roca.clustering.models import Centres, Clusterer
from roca.clustering.starts import kmeans_plus_plus
from roca.clustering.step import Step
from roca.errors import InputError
from roca.runtime.devices import has_gpu
from roca.runtime.executor import Map, batched, map_here
from roca.runtime.seeding import stream
from roca.settings import AuditSettings
from roca.spelling import spelt
from roca.table.sample import sample_positions, split_positions

# The pool is the sample in which clustering starts. It stays within these rows and bytes, unless k needs more.
POOL_ROWS = 20_000
_POOL_BYTES = 64 << 20
_MIN_POOL_ROWS_PER_CLUSTER = 10
_FLOAT32_BYTES = 4
_REPLICATES_PER_TASK = 5
_MANY_CLUSTERS = 128
# On more rows than the pool, a replicate leaves the passes once one lowers its inertia by less than this share.
MIN_GAIN = 1e-4
# With few clusters, scheduling costs a tenth or more of a block's step. So a task takes a few blocks, as long as a
# task is left for each worker of a local cluster.
_BLOCKS_PER_TASK = 4
_ENOUGH_TASKS = 8
# Beyond this many tasks, each takes more blocks, so that what the caller receives stops growing with the rows.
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


@dataclass(frozen=True)
class _ClusteringJob:
    blocks: Sequence[BlockHandle]
    pool: Block
    k: int
    classes: int
    settings: AuditSettings
    fused: bool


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
    blocks: Sequence[BlockHandle],
    classes: int,
    settings: AuditSettings,
    run: Map = map_here,
    on_gpus: Map | None = None,
) -> Bootstraps:
    """Cluster each replicate, match its clusters to the classes, and count the rows that agree with their cluster.

    `on_gpus` runs work on the workers that have a GPU, if there are any.
    """
    rows = _end(blocks)
    k = cluster_count(classes, rows, settings)
    pool = _gather_pool(blocks, k, settings.seed, run)
    job = _ClusteringJob(
        blocks, pool, k, classes, settings, fused=is_large(rows, blocks[0].width, settings.bootstraps, k)
    )
    replicates = list(range(settings.bootstraps))
    groups = batched(replicates, _REPLICATES_PER_TASK)
    if settings.clustering == "kmeans" and not on_gpus and k >= _MANY_CLUSTERS and len(blocks) < len(groups):
        # So few blocks would leave workers idle, and so many centres gain nothing from sharing a pass.
        return _joined(list(run(_cluster, groups, job)))
    return _cluster(replicates, job, run, on_gpus)


def _cluster(replicates: list[int], job: _ClusteringJob, run: Map = map_here, on_gpus: Map | None = None) -> Bootstraps:
    clusterer: Clusterer
    if job.settings.clustering == "spice":
        clusterer = _fit_spice(replicates, job, on_gpus or run, gpu=on_gpus is not None)
        inertia = None
    else:
        fit = _fit_k_means(replicates, job, run, on_gpus)
        clusterer = Centres(fit.centres, job.fused)
        inertia = float(fit.inertia.mean())

    k = job.k
    stacked_tables = _sum_over(job, run, tabulate, clusterer, replicates, k, job.classes)
    tables = [stacked_tables[place * k : (place + 1) * k] for place in range(len(replicates))]
    matched = run(match, batched(tables, _REPLICATES_PER_TASK), job.settings.assignment)
    pseudo_labels = np.concatenate(list(matched))

    quantiles = np.arange(1, RANK_BINS) / RANK_BINS
    bin_edges = np.unique(np.quantile(job.pool.rows.l1_norms, quantiles, method="lower"))
    agreement = _sum_over(job, run, count_agreement, clusterer, replicates, pseudo_labels, bin_edges)
    return Bootstraps(
        clusterer=clusterer,
        agreement=agreement,
        table=tables[0].toarray(),
        pseudo_labels=pseudo_labels[0],
        inertia=inertia,
    )


def _joined(groups: Sequence[Bootstraps]) -> Bootstraps:
    """Put the k-means results of several groups of replicates into one, in order."""
    clusterers = [cast(Centres, group.clusterer) for group in groups]
    inertias = np.array([group.inertia for group in groups])
    return replace(
        groups[0],
        clusterer=replace(clusterers[0], centres=np.concatenate([each.centres for each in clusterers])),
        agreement=np.concatenate([group.agreement for group in groups]),
        inertia=float(np.average(inertias, weights=[len(group.agreement) for group in groups])),
    )


def _end(blocks: Sequence[BlockHandle]) -> int:
    """The position after the last row of these blocks. For all the blocks, that is the number of rows."""
    return blocks[-1].start + blocks[-1].size


def _blocks_by_task(blocks: Sequence[BlockHandle], k: int) -> list[Sequence[BlockHandle]]:
    """Group the blocks into tasks, the same in every pass, so that a block stays with the worker that keeps it."""
    worth_a_task = min(_BLOCKS_PER_TASK, len(blocks) // _ENOUGH_TASKS) if k < _MANY_CLUSTERS else 1
    return batched(blocks, max(worth_a_task, math.ceil(len(blocks) / MAX_TASKS)))


def _sum_over(job: _ClusteringJob, run: Map, function: Callable[..., Summable], *shared: object) -> Summable:
    """Add up `function(block, *shared)` over all the blocks, in one pass."""
    task_sums = run(_sum_here, _blocks_by_task(job.blocks, job.k), function, *shared)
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
    for taken in run(_take, _blocks_by_task(blocks, k), positions):
        pieces.extend(taken)
    return Block(
        rows=EncodedRows.join([piece.rows for piece in pieces]),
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


def _fit_spice(replicates: list[int], job: _ClusteringJob, run: Map, gpu: bool) -> Clusterer:
    """Train a SPICE head for each replicate, on the pool alone."""
    from roca.clustering.spice import join_heads, train_heads

    groups = batched(replicates, _REPLICATES_PER_TASK)
    return join_heads(list(run(train_heads, groups, job.pool.rows.x, job.pool.weights, job.k, job.settings.seed, gpu)))


def _fit_k_means(replicates: list[int], job: _ClusteringJob, run: Map, on_gpus: Map | None) -> Fit:
    """Run k-means for each replicate on the pool, and go on from there over all the rows."""
    pool = job.pool
    pool_is_all = len(pool.rows.y) == _end(job.blocks)
    min_gain = 0.0 if pool_is_all else MIN_GAIN
    groups = batched(replicates, _REPLICATES_PER_TASK)
    starts = list(run(_start, groups, pool, job.k, job.settings.seed, min_gain, job.fused))
    centres = np.concatenate([start.centres for start in starts])

    if job.settings.clustering == "dask-ml":
        from roca.clustering.with_dask_ml import fit_with_dask_ml

        return fit_with_dask_ml(job.blocks, centres)
    if pool_is_all:
        inertia = np.concatenate([start.inertia for start in starts])
        return Fit(centres=centres, inertia=inertia, passes=0)

    def one_pass(moving_centres: np.ndarray, moving: np.ndarray) -> Step:
        numbers = np.take(replicates, moving)
        return _sum_over(job, on_gpus or run, _step, moving_centres, numbers, on_gpus is not None, job.fused)

    return converge(one_pass, centres, min_shift=shift_tolerance(pool.rows.x, pool.squared_norms), min_gain=MIN_GAIN)


def _start(replicates: list[int], pool: Block, k: int, seed: int, min_gain: float, fused: bool) -> Fit:
    """Run k-means on the pool for these replicates."""
    x = pool.rows.x
    first_centres = [
        kmeans_plus_plus(x, pool.weights[replicate], k, stream(seed, "start", replicate)) for replicate in replicates
    ]
    return fit_in_memory(
        x, pool.weights[replicates], np.stack(first_centres), min_gain=min_gain, step=step_kernel(fused)
    )


def _step(handle: BlockHandle, centres: np.ndarray, moving: np.ndarray, gpu: bool, fused: bool) -> Step:
    """Take one block's part of a Lloyd step. `centres` is (replicates, k, width), for the replicates in `moving`."""
    if gpu and has_gpu():
        from roca.clustering.on_gpu import step_on_gpu

        if step := step_on_gpu(handle, centres, moving):
            return step
    block = handle.open()
    return step_kernel(fused)(block.rows.x, block.weights[moving], centres, block.squared_norms)
