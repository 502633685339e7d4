"""The structure of P(X), found once and without labels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from roca.clustering.kmeans import cluster_rows
from roca.linear_algebra import orthonormal, squared_norms
from roca.seeding import stream

CLUSTERS_PER_CLASS = (1, 2, 4, 8)
RUNS = 3
_RANDOM_FEATURES = 200
_GRAPH_DIMENSIONS = 120
# Clusters and neighbours are found in this many principal components of wider data.
_WIDEST = 512


@dataclass(frozen=True)
class Geometry:
    x: np.ndarray
    # The source column of each column of x.
    sources: np.ndarray
    # (sizes of k, runs, rows).
    clusterings: np.ndarray
    # Orthonormal bases of centred functions of the rows: linear ones, a richer set, and the smoothest on the graph.
    linear: np.ndarray
    rich: np.ndarray
    smooth: np.ndarray
    # The variance of x along each linear direction.
    variances: np.ndarray
    # Averages over each row's nearest neighbours.
    neighbours: sparse.csr_array
    # 1, z and z zᵀ of the leading principal components z, in which a Gaussian's log density is linear.
    quadratic: np.ndarray
    mixture_dimensions: int


def find_geometry(x: np.ndarray, sources: np.ndarray, classes: int, seed: int) -> Geometry:
    rows = len(x)
    x = x - x.mean(axis=0, dtype=float).astype(np.float32)
    linear, squares = orthonormal(x, rows // 5)
    compact = x if x.shape[1] <= _WIDEST else (linear * np.sqrt(squares))[:, :_WIDEST].astype(np.float32)
    sizes = [max(classes, min(multiple * classes, rows // 10)) for multiple in CLUSTERS_PER_CLASS]
    found = {k: cluster_rows(compact, k, RUNS, stream(seed, "clusterings", k)) for k in set(sizes)}
    clusterings = np.array([found[k] for k in sizes])

    rng = stream(seed, "geometry")
    hidden = x @ rng.normal(size=(x.shape[1], np.clip(rows // 10 - len(squares), 0, _RANDOM_FEATURES))).astype(
        np.float32
    )
    features = np.maximum(hidden / hidden.std() + rng.normal(0, 0.7, hidden.shape[1]), 0) if hidden.size else hidden
    membership = clusterings[2, 0][:, None] == np.arange(sizes[2])
    rich, _ = orthonormal(np.hstack([linear * np.sqrt(rows), membership, features]), rows - 2)

    neighbours = _neighbours(compact, 10 if rows > 100 else 5, rng)
    smooth = _smooth_functions(neighbours, min(4 * classes, _GRAPH_DIMENSIONS, rows // 5), rng)
    z = linear[:, : int(np.clip(rows / (8 * classes), 2, 16))] * np.float32(np.sqrt(rows))
    quadratic = np.hstack([np.ones((rows, 1), np.float32), z, (z[:, :, None] * z[:, None, :]).reshape(rows, -1)])
    return Geometry(x, sources, clusterings, linear, rich, smooth, squares / rows, neighbours, quadratic, z.shape[1])


def _neighbours(x: np.ndarray, count: int, rng: np.random.Generator) -> sparse.csr_array:
    rows, norms = len(x), squared_norms(x).astype(np.float32)
    nearest = np.empty((rows, count), np.int32)
    for start in range(0, rows, 256):
        distances = norms - 2 * (x[start : start + 256] @ x.T)
        # Categorical rows tie, and files are often sorted by label: ties must not go to the next row.
        distances += rng.random(distances.shape, np.float32) * (1e-4 * norms.mean())
        np.fill_diagonal(distances[:, start:], np.inf)
        nearest[start : start + 256] = np.argpartition(distances, count, axis=1)[:, :count]
    weights = np.full(nearest.size, 1 / count, np.float32)
    return sparse.csr_array((weights, nearest.ravel(), np.arange(0, nearest.size + 1, count)), shape=(rows, rows))


def _smooth_functions(neighbours: sparse.csr_array, count: int, rng: np.random.Generator) -> np.ndarray:
    """The graph's leading eigenvectors by subspace iteration, which a graph in many pieces does not upset."""
    graph = (neighbours + neighbours.T) / 2
    scale = 1 / np.sqrt(graph.sum(axis=1))[:, None]
    walk = sparse.csr_array(graph * scale * scale.T, dtype=np.float32)
    functions = rng.normal(size=(walk.shape[0], count + 8)).astype(np.float32)
    for _ in range(6):
        for _ in range(10):
            functions = (functions + walk @ functions) / 2
        functions = np.linalg.qr(functions)[0]
    rotation = np.linalg.eigh(functions.T @ (walk @ functions))[1][:, ::-1]
    return orthonormal(functions @ rotation[:, :count] * scale, count)[0]
