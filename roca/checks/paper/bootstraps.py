"""Cluster every bootstrap replicate in shared passes, and count where clusters and labels agree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from roca.blocks.handles import BlockHandle
from roca.blocks.rows import Block, Rows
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

POOL_ROWS = 20_000
_POOL_BYTES = 64 << 20
_REPLICATES_PER_TASK = 5
# On more rows than the pool, a replicate leaves the passes once one lowers its inertia by less than this share.
MIN_GAIN = 1e-4
# Beyond this many blocks, a task takes several, so that what the caller receives stops growing with the rows.
MAX_TASKS = 1024


@dataclass(frozen=True)
class Bootstraps:
    clusterer: Clusterer
    # (replicates, bins of rising l1 norm, [disagree, agree]), in drawn rows.
    agreement: np.ndarray
    # The first replicate's clusters against the classes, and the class that each cluster stands for.
    table: np.ndarray
    pseudo_labels: np.ndarray
    inertia: float | None


def cluster_count(classes: int, rows: int, settings: AuditSettings) -> int:
    k = settings.clusters or classes
    if k < classes or (k > classes and settings.assignment == "hungarian"):
        raise InputError(
            f"{k} clusters do not suit {classes} classes. Use as many, or more with --assignment majority."
        )
    if k > rows // 2:
        raise InputError(f"{k} clusters are too many for {rows} rows.")
    return k


def cluster_bootstraps(
    blocks: Sequence[BlockHandle], classes: int, settings: AuditSettings, run: Map = map_here, gpu: bool = False
) -> Bootstraps:
    """`gpu` lets each worker take its steps on a GPU if it has one."""
    rows = blocks[-1].start + blocks[-1].size
    k = cluster_count(classes, rows, settings)
    pool = _gather_pool(blocks, rows, k, settings.seed, run)
    clusterer, inertia = _fit(blocks, pool, rows, k, settings, run, gpu)

    tables = _sum_over(blocks, run, _tabulate, clusterer, k, classes)
    each = [tables[r * k : (r + 1) * k] for r in range(settings.bootstraps)]
    pseudo = np.concatenate(list(run(_match, batched(each, _REPLICATES_PER_TASK), settings.assignment)))
    edges = np.unique(np.quantile(pool.rows.l1_norms, np.arange(1, RANK_BINS) / RANK_BINS, method="lower"))
    agreement = _sum_over(blocks, run, _count_agreement, clusterer, pseudo, edges)
    return Bootstraps(clusterer, agreement, each[0].toarray(), pseudo[0], inertia)


def pseudo_labels(table: np.ndarray, assignment: str) -> np.ndarray:
    """The class that each cluster (a row of the table) stands for."""
    if assignment == "majority":
        return table.argmax(axis=1)
    return scipy.optimize.linear_sum_assignment(table, maximize=True)[1]


def _match(tables: Sequence[sparse.csr_array], assignment: str) -> np.ndarray:
    return np.array([pseudo_labels(table.toarray(), assignment) for table in tables])


def _tasks(blocks: Sequence[BlockHandle]) -> list[Sequence[BlockHandle]]:
    """The same in every pass, so that a block stays with the worker that keeps it."""
    return batched(blocks, math.ceil(len(blocks) / MAX_TASKS))


def _sum_over(blocks: Sequence[BlockHandle], run: Map, function: Callable[..., Any], *shared: Any) -> Any:
    return reduce(add, run(_sum_here, _tasks(blocks), function, *shared))


def _sum_here(blocks: Sequence[BlockHandle], function: Callable[..., Any], *shared: Any) -> Any:
    return reduce(add, (function(block, *shared) for block in blocks))


def _gather_pool(blocks: Sequence[BlockHandle], rows: int, k: int, seed: int, run: Map) -> Block:
    """A bounded uniform sample. With its weights, it is a sample of each replicate's own resample."""
    full_size = _POOL_BYTES // (4 * blocks[0].width)
    positions = sample_positions(rows, max(min(POOL_ROWS, full_size), 10 * k), stream(seed, "pool"))
    taken = [piece for pieces in run(_take, _tasks(blocks), positions) for piece in pieces]
    return Block(
        Rows.join([piece.rows for piece in taken]),
        np.hstack([piece.weights for piece in taken]),
        np.concatenate([piece.squared_norms for piece in taken]),
    )


def _take(blocks: Sequence[BlockHandle], positions: np.ndarray) -> list[Block]:
    first, end = np.searchsorted(positions, (blocks[0].start, blocks[-1].start + blocks[-1].size))
    taken = []
    for handle, here in split_positions(blocks, [block.start for block in blocks], positions[first:end]):
        block = handle.open()
        taken.append(Block(block.rows[here], block.weights[:, here], block.squared_norms[here]))
    return taken


def _fit(
    blocks: Sequence[BlockHandle], pool: Block, rows: int, k: int, settings: AuditSettings, run: Map, gpu: bool
) -> tuple[Clusterer, float | None]:
    groups = batched(list(range(settings.bootstraps)), _REPLICATES_PER_TASK)
    if settings.clustering == "spice":
        from roca.clustering.spice import join_heads, train_heads

        return join_heads(list(run(train_heads, groups, pool.rows.x, pool.weights, k, settings.seed, gpu))), None

    pool_is_all = len(pool.rows.y) == rows
    starts = list(run(_start, groups, pool, k, settings.seed, 0.0 if pool_is_all else MIN_GAIN))
    fit = Fit(np.concatenate([s.centres for s in starts]), np.concatenate([s.inertia for s in starts]), 0)
    if settings.clustering == "dask-ml":
        from roca.clustering.with_dask_ml import fit_with_dask_ml

        fit = fit_with_dask_ml(blocks, fit.centres)
    elif not pool_is_all:
        fit = converge(
            lambda centres, moving: _sum_over(blocks, run, _step, centres, moving, gpu),
            fit.centres,
            min_shift=shift_tolerance(pool.rows.x, pool.squared_norms),
            min_gain=MIN_GAIN,
        )
    return Centres(fit.centres), float(fit.inertia.mean())


def _start(replicates: list[int], pool: Block, k: int, seed: int, min_gain: float) -> Fit:
    x, weights = pool.rows.x, pool.weights[replicates]
    seeds = [kmeans_plus_plus(x, pool.weights[r], k, stream(seed, "start", r)) for r in replicates]
    return fit_in_memory(x, weights, np.stack(seeds), min_gain=min_gain)


def _step(handle: BlockHandle, centres: np.ndarray, moving: np.ndarray, gpu: bool) -> Step:
    block = handle.open()
    if gpu and has_gpu():
        from roca.clustering.torch_step import torch_step

        return torch_step(block.rows.x, block.weights[moving], centres, block.squared_norms)
    return lloyd_step(block.rows.x, block.weights[moving], centres, block.squared_norms)


def _tabulate(handle: BlockHandle, clusterer: Clusterer, k: int, classes: int) -> sparse.csr_array:
    """The replicates' tables of clusters against classes, stacked. Sparse, for the sake of many classes."""
    block = handle.open()
    tables = (
        np.bincount(clusters * classes + block.rows.y, weights, k * classes).reshape(k, classes)
        for clusters, weights in zip(clusterer.assign(block.rows.x), block.weights, strict=True)
    )
    return sparse.vstack([sparse.csr_array(table) for table in tables], format="csr")


def _count_agreement(handle: BlockHandle, clusterer: Clusterer, pseudo: np.ndarray, edges: np.ndarray) -> np.ndarray:
    block = handle.open()
    bins = 2 * np.searchsorted(edges, block.rows.l1_norms)
    counts = [
        np.bincount(bins + (stands_for[clusters] == block.rows.y), weights, 2 * len(edges) + 2)
        for clusters, stands_for, weights in zip(clusterer.assign(block.rows.x), pseudo, block.weights, strict=True)
    ]
    return np.array(counts, np.int64).reshape(len(pseudo), -1, 2)
