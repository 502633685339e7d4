"""The k-means step for large work: BLAS takes the matrix product, and compiled loops do the rest in one visit.

It gives what `roca.clustering.lloyd` gives, with the same shapes. Loading it takes about a second.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from roca.clustering.step import Step, finish_step

# Replicates share a matrix product up to this many centres in all.
_CENTRES_AT_ONCE = 512
# The products for this many (centre, row) pairs stay in the processor's cache.
_CHUNK_PAIRS = 300_000
_MIN_CHUNK_ROWS = 512
# Sums are taken in float32 over so many rows, and then carried on in float64.
_ROWS_IN_FLOAT32 = 8192
# So many rows stay in the fastest cache while each replicate adds them up.
_TILE_ROWS = 32


def _compiled(function: Callable[..., None]) -> Any:
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:
        # There is no folder in which numba may keep the machine code.
        return numba.njit(function, nogil=True)


@_compiled
def _find_nearest(products: np.ndarray, half_norms: np.ndarray, clusters: np.ndarray) -> None:
    """Fill `clusters`, which is (replicates, rows), from `products` of (replicates * k, rows)."""
    replicates, rows = clusters.shape
    k = len(products) // replicates
    best = np.empty(rows, np.float32)
    for replicate in range(replicates):
        nearest = clusters[replicate]
        for row in range(rows):
            best[row] = -np.inf
            nearest[row] = 0
        for cluster in range(k):
            of_centre = products[replicate * k + cluster]
            half_norm = half_norms[replicate * k + cluster]
            # Without a branch, this loop takes many rows in one instruction.
            for row in range(rows):
                closeness = of_centre[row] - half_norm
                is_nearer = closeness > best[row]
                best[row] = closeness if is_nearer else best[row]
                nearest[row] = np.int32(cluster) if is_nearer else nearest[row]


@_compiled
def _add_rows(x: np.ndarray, weights: np.ndarray, clusters: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> None:
    """Add each row to its cluster in each replicate, as often as that drew it."""
    rows, width = x.shape
    drawn = np.empty(_TILE_ROWS + 1, np.int64)
    for first in range(0, rows, _TILE_ROWS):
        for replicate in range(len(weights)):
            # A third of the weights are zero. Listing the others first spares a branch that cannot be predicted.
            listed = 0
            for row in range(first, min(first + _TILE_ROWS, rows)):
                drawn[listed] = row
                listed += weights[replicate, row] != 0
            for place in range(listed):
                row = drawn[place]
                weight = np.float32(weights[replicate, row])
                cluster = clusters[replicate, row]
                counts[replicate, cluster] += weight
                for column in range(width):
                    sums[replicate, cluster, column] += weight * x[row, column]


def best_after_penalties(scores: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """`(scores - penalties[:, None]).argmax(axis=0)`, for float32 scores of (choices, rows)."""
    best = np.empty((1, scores.shape[1]), np.int32)
    _find_nearest(scores, penalties, best)
    return best[0]


def _replicates_by_product(centres: np.ndarray) -> Iterator[slice]:
    replicates, k, _ = centres.shape
    together = max(1, _CENTRES_AT_ONCE // k)
    return (slice(first, first + together) for first in range(0, replicates, together))


def _assign(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each row's cluster, for replicates that share a product: (replicates, rows)."""
    replicates, k, width = centres.shape
    stacked = np.ascontiguousarray(centres.reshape(replicates * k, width), np.float32)
    half_norms = 0.5 * np.einsum("cd,cd->c", stacked, stacked)
    chunk_rows = max(_MIN_CHUNK_ROWS, _CHUNK_PAIRS // len(stacked))
    clusters = np.empty((replicates, len(x)), np.int32)
    room = np.empty(len(stacked) * chunk_rows, np.float32)
    for start in range(0, len(x), chunk_rows):
        rows = x[start : start + chunk_rows]
        products = room[: len(stacked) * len(rows)].reshape(len(stacked), len(rows))
        np.matmul(stacked, rows.T, out=products)
        found = np.empty((replicates, len(rows)), np.int32)
        _find_nearest(products, half_norms, found)
        clusters[:, start : start + chunk_rows] = found
    return clusters


def fused_nearest(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each row's cluster in each replicate: (replicates, rows)."""
    return np.concatenate([_assign(x, centres[together]) for together in _replicates_by_product(centres)])


def fused_step(x: np.ndarray, weights: np.ndarray, centres: np.ndarray, squared_norms: np.ndarray) -> Step:
    """Assign the rows and sum them by cluster."""
    sums = np.zeros(centres.shape)
    counts = np.zeros(centres.shape[:2])
    for together in _replicates_by_product(centres):
        for start in range(0, len(x), _ROWS_IN_FLOAT32):
            rows = x[start : start + _ROWS_IN_FLOAT32]
            own_weights = weights[together, start : start + _ROWS_IN_FLOAT32]
            if len(own_weights) == 1:
                # A replicate with a product of its own need not assign the rows that it did not draw.
                drawn = np.flatnonzero(own_weights[0])
                rows = rows[drawn]
                own_weights = own_weights[:, drawn]
            own_sums = np.zeros(sums[together].shape, np.float32)
            clusters = _assign(rows, centres[together])
            _add_rows(_read_only(rows), _read_only(own_weights), clusters, own_sums, counts[together])
            sums[together] += own_sums
    return finish_step(sums, counts, centres, total_squares=np.einsum("rn,n->r", weights, squared_norms))


def _read_only(values: np.ndarray) -> np.ndarray:
    """Arrays of one kind, since numba compiles anew for each."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view
