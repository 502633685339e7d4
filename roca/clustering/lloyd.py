"""One k-means step for many replicates at once, on one block of rows.

Resampling is a weight per row and replicate, and the replicates' centres stack into one matrix product.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

# Distances for this many (centre, row) pairs stay in the processor's cache.
_CHUNK_PAIRS = 1_200_000
# From here on, one replicate's centres make a large enough product on their own.
_MANY_CLUSTERS = 128


@dataclass(frozen=True)
class Step:
    """What a block adds to the next centres. The first axis is the replicate."""

    sums: np.ndarray
    counts: np.ndarray
    inertia: np.ndarray

    def __add__(self, other: "Step") -> "Step":
        return Step(self.sums + other.sums, self.counts + other.counts, self.inertia + other.inertia)

    def centres(self, previous: np.ndarray) -> np.ndarray:
        """The mean of each cluster. An empty cluster stays where it was."""
        counts = self.counts[..., None]
        return np.where(counts > 0, self.sums / np.maximum(counts, 1), previous).astype(np.float32)


def _nearest_in_chunks(x: np.ndarray, centres: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    replicates, k, width = centres.shape
    stacked = np.ascontiguousarray(centres.reshape(replicates * k, width), np.float32)
    columns, half_norms = np.ascontiguousarray(stacked.T), 0.5 * np.einsum("cd,cd->c", stacked, stacked)[:, None]

    def among_few(rows: np.ndarray) -> np.ndarray:
        # BLAS is quickest with the longer side first.
        products = stacked @ rows.T if len(stacked) > 64 else (rows @ columns).T
        closeness = np.subtract(products, half_norms, order="C").reshape(replicates, k, -1)
        # The first maximum, found by reductions along rows: several times faster than argmax over a short axis.
        is_best = closeness == closeness.max(axis=1, keepdims=True)
        return k - (is_best * np.arange(k, 0, -1, dtype=np.uint8)[:, None]).max(axis=1)

    def among_many(rows: np.ndarray) -> np.ndarray:
        found = np.empty((replicates, len(rows)), np.int32)
        for replicate, first in enumerate(range(0, len(stacked), k)):
            closeness = rows @ columns[:, first : first + k]
            closeness -= half_norms[first : first + k].T
            found[replicate] = closeness.argmax(axis=1)
        return found

    assign, at_once = (among_few, len(stacked)) if k < _MANY_CLUSTERS else (among_many, k)
    step = int(np.clip(_CHUNK_PAIRS // at_once, 256, 8192))
    for start in range(0, len(x), step):
        rows = slice(start, start + step)
        yield rows, assign(x[rows])


def nearest(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each row's cluster in each replicate: (replicates, rows) from centres of (replicates, k, width)."""
    clusters = np.empty((len(centres), len(x)), np.int32)
    for rows, found in _nearest_in_chunks(x, centres):
        clusters[:, rows] = found
    return clusters


def lloyd_step(x: np.ndarray, weights: np.ndarray, centres: np.ndarray, squared_norms: np.ndarray) -> Step:
    """Assign the rows and sum them by cluster. `weights` is (replicates, rows)."""
    replicates, k, width = centres.shape
    sums, counts = np.zeros((replicates * k, width)), np.zeros(replicates * k)
    first_slot = np.arange(replicates, dtype=np.int32) * k
    for rows, found in _nearest_in_chunks(x, centres):
        slots = (found.T + first_slot).ravel()
        drawn = weights[:, rows].T.astype(np.float32).ravel()
        starts = np.arange(0, len(slots) + 1, replicates, dtype=np.int32)
        membership = sparse.csc_array((drawn, slots, starts), shape=(replicates * k, len(starts) - 1))
        sums += membership @ x[rows]
        counts += np.bincount(slots, drawn, replicates * k)
    return finish_step(
        sums.reshape(centres.shape),
        counts.reshape(replicates, k),
        centres,
        np.einsum("rn,n->r", weights, squared_norms),
    )


def finish_step(sums: np.ndarray, counts: np.ndarray, centres: np.ndarray, total_squares: np.ndarray) -> Step:
    """The inertia follows from the sums, with no further look at the rows."""
    exact = centres.astype(float)
    inertia = total_squares - 2 * (sums * exact).sum(axis=(1, 2)) + (counts * (exact**2).sum(axis=2)).sum(axis=1)
    return Step(sums, counts, inertia)
