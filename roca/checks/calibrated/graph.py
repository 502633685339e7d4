"""The nearest-neighbour graph of the rows, and the functions that vary least along it."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from roca.learning.linear_algebra import orthonormal, squared_norms

_NEIGHBOURS = 10
# Among few rows, ten neighbours are no longer near.
_SMALL_SAMPLE_ROWS = 100
_SMALL_SAMPLE_NEIGHBOURS = 5
# Distances are held for this many rows at a time.
_SLICE_ROWS = 256
# The noise that breaks ties between distances, as a share of the mean squared norm.
_TIE_BREAK = 1e-4
# In a larger sample, a row's neighbours are sought only in its own cell.
_MOST_ROWS_FOR_ALL_PAIRS = 20_000
_CELL_ROWS = 4000

# Subspace iteration converges faster with a few more vectors than are wanted.
_SPARE_VECTORS = 8
_ROUNDS = 6
_STEPS_PER_ROUND = 10


def neighbour_graph(x: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
    """The (rows, rows) matrix that averages over each row's nearest neighbours, itself left out."""
    rows = len(x)
    count = _NEIGHBOURS if rows > _SMALL_SAMPLE_ROWS else _SMALL_SAMPLE_NEIGHBOURS
    nearest = np.empty((rows, count), np.int32)
    if rows <= _MOST_ROWS_FOR_ALL_PAIRS:
        nearest[:] = nearest_rows(x, count, rng)
    else:
        for cell in _cells(x, np.arange(rows), rng):
            nearest[cell] = cell[nearest_rows(x[cell], count, rng)]
    weights = np.full(nearest.size, 1 / count, np.float32)
    row_starts = np.arange(0, nearest.size + 1, count)
    return sparse.csr_array((weights, nearest.ravel(), row_starts), shape=(rows, rows))


def nearest_rows(x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's neighbours, the nearest first: (rows, count)."""
    norms = squared_norms(x).astype(np.float32)
    nearest = np.empty((len(x), count), np.int32)
    for start in range(0, len(x), _SLICE_ROWS):
        here = slice(start, start + _SLICE_ROWS)
        # Squared distances, less the row's own squared norm, which does not change their order.
        distances = norms - 2 * (x[here] @ x.T)
        # Categorical rows tie, and files are often sorted by label: ties must not go to the next row.
        distances += rng.random(distances.shape, np.float32) * (_TIE_BREAK * norms.mean())
        np.fill_diagonal(distances[:, start:], np.inf)
        closest = np.argpartition(distances, count, axis=1)[:, :count]
        order = np.argsort(np.take_along_axis(distances, closest, axis=1), axis=1)
        nearest[here] = np.take_along_axis(closest, order, axis=1)
    return nearest


def _cells(x: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the rows along the line between two of them, until each part is small."""
    if len(rows) <= _CELL_ROWS:
        yield rows
        return
    rows = rng.permutation(rows)
    along = x[rows] @ (x[rows[0]] - x[rows[1]])
    for half in np.array_split(rows[np.argsort(along, kind="stable")], 2):
        yield from _cells(x, half, rng)


def smooth_functions(neighbours: sparse.csr_array, count: int, rng: np.random.Generator) -> np.ndarray:
    """An orthonormal basis of the graph's leading eigenvectors: (rows, at most `count`).

    They come from subspace iteration, which a graph in many pieces does not upset.
    """
    symmetric = (neighbours + neighbours.T) / 2
    degrees = symmetric.sum(axis=1)
    scale = 1 / np.sqrt(degrees)[:, None]
    walk = sparse.csr_array(symmetric * scale * scale.T, dtype=np.float32)
    functions = rng.normal(size=(len(degrees), count + _SPARE_VECTORS)).astype(np.float32)
    for _ in range(_ROUNDS):
        for _ in range(_STEPS_PER_ROUND):
            # Half a step, so that eigenvalues near -1, the roughest functions, die out too.
            functions = (functions + walk @ functions) / 2
        functions = np.linalg.qr(functions).Q
    rotation = np.linalg.eigh(functions.T @ (walk @ functions)).eigenvectors
    smoothest_first = rotation[:, ::-1]
    basis, _ = orthonormal(functions @ smoothest_first[:, :count] * scale, count)
    return basis
