"""One k-means step for many replicates at once, on one block of rows.

Resampling is a weight per row and replicate, and the replicates' centres stack into one matrix product.
Throughout, `x` is (rows, width), `weights` is (replicates, rows) and `centres` is (replicates, k, width).
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from roca.clustering.step import Step, finish_step

# Distances for this many (centre, row) pairs stay in the processor's cache.
_CHUNK_PAIRS = 1_200_000
_MIN_CHUNK_ROWS = 256
_MAX_CHUNK_ROWS = 8192
# From here on, one replicate's centres make a large enough product on their own. Fewer can be numbered in a byte.
_MANY_CLUSTERS = 128
# BLAS is quickest with the longer side first. Up to this many centres in all, the rows go first.
_FEW_CENTRES = 64


class _StackedCentres:
    """All replicates' centres in one matrix, laid out for finding the nearest.

    The centre c that is nearest to a row x has the greatest closeness, x·c - |c|²/2.
    """

    def __init__(self, centres: np.ndarray) -> None:
        self._replicates, self._k, width = centres.shape
        self._as_rows = np.ascontiguousarray(centres.reshape(self._replicates * self._k, width), np.float32)
        self._as_columns = np.ascontiguousarray(self._as_rows.T)
        self._half_norms = 0.5 * np.einsum("cd,cd->c", self._as_rows, self._as_rows)

    def nearest_in_chunks(self, x: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield each chunk of rows as a slice, with its rows' clusters: (replicates, rows of the chunk)."""
        if self._k < _MANY_CLUSTERS:
            assign = self._assign_all_replicates_at_once
            centres_at_once = self._replicates * self._k
        else:
            assign = self._assign_replicate_by_replicate
            centres_at_once = self._k
        chunk_rows = int(np.clip(_CHUNK_PAIRS // centres_at_once, _MIN_CHUNK_ROWS, _MAX_CHUNK_ROWS))
        for start in range(0, len(x), chunk_rows):
            chunk = slice(start, start + chunk_rows)
            yield chunk, assign(x[chunk])

    def _assign_all_replicates_at_once(self, x: np.ndarray) -> np.ndarray:
        # (replicates * k, rows) either way.
        products = self._as_rows @ x.T if len(self._as_rows) > _FEW_CENTRES else (x @ self._as_columns).T
        closeness = np.subtract(products, self._half_norms[:, None], order="C")
        return _argmax_over_clusters(closeness.reshape(self._replicates, self._k, -1))

    def _assign_replicate_by_replicate(self, x: np.ndarray) -> np.ndarray:
        clusters = np.empty((self._replicates, len(x)), np.int32)
        for replicate in range(self._replicates):
            own_centres = slice(replicate * self._k, (replicate + 1) * self._k)
            closeness = x @ self._as_columns[:, own_centres]
            closeness -= self._half_norms[own_centres]
            clusters[replicate] = closeness.argmax(axis=1)
        return clusters


def _argmax_over_clusters(closeness: np.ndarray) -> np.ndarray:
    """`closeness.argmax(axis=1)` for (replicates, k, rows), with k under 256.

    It uses only reductions along rows, which is several times faster than argmax over a short axis.
    """
    k = closeness.shape[1]
    is_best = closeness == closeness.max(axis=1, keepdims=True)
    # Counting down from k gives the first of several equal maxima the highest score.
    countdown = np.arange(k, 0, -1, dtype=np.uint8)[:, None]
    return k - (is_best * countdown).max(axis=1)


def nearest(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each row's cluster in each replicate: (replicates, rows)."""
    clusters = np.empty((len(centres), len(x)), np.int32)
    for chunk, found in _StackedCentres(centres).nearest_in_chunks(x):
        clusters[:, chunk] = found
    return clusters


def lloyd_step(x: np.ndarray, weights: np.ndarray, centres: np.ndarray, squared_norms: np.ndarray) -> Step:
    """Assign the rows and sum them by cluster. `squared_norms` are those of the rows: (rows,)."""
    replicates, k, width = centres.shape
    # Each cluster of each replicate has one slot.
    slot_count = replicates * k
    first_slots = np.arange(replicates, dtype=np.int32) * k
    sums = np.zeros((slot_count, width))
    counts = np.zeros(slot_count)
    for chunk, clusters in _StackedCentres(centres).nearest_in_chunks(x):
        rows = x[chunk]
        # Both run row by row, with one entry for each replicate.
        slots = (clusters.T + first_slots).ravel()
        slot_weights = weights[:, chunk].T.astype(np.float32).ravel()
        # So they are already a compressed sparse matrix with one column for each row.
        column_starts = np.arange(0, len(slots) + 1, replicates, dtype=np.int32)
        membership = sparse.csc_array((slot_weights, slots, column_starts), shape=(slot_count, len(rows)))
        sums += membership @ rows
        counts += np.bincount(slots, weights=slot_weights, minlength=slot_count)
    return finish_step(
        sums=sums.reshape(centres.shape),
        counts=counts.reshape(replicates, k),
        centres=centres,
        total_squares=np.einsum("rn,n->r", weights, squared_norms),
    )
