"""The structure of P(X), found once and without labels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from roca.checks.calibrated.columns import Columns
from roca.checks.calibrated.graph import neighbour_graph, smooth_functions
from roca.clustering.kmeans import cluster_rows
from roca.learning.linear_algebra import orthonormal, squared_norms
from roca.runtime.seeding import stream

CLUSTERS_PER_CLASS = (1, 2, 4, 8)
# How often k-means runs at each of those sizes.
RUNS = 3
_MIN_ROWS_PER_CLUSTER = 10
# Clusters and neighbours are found in this many principal components of wider data.
_WIDEST = 512

# A basis with nearly as many functions as there are rows would fit any labelling.
_MIN_ROWS_PER_FUNCTION = 5

# The rich basis adds one clustering and random ReLU features to the linear one.
_RICH_CLUSTERS_PER_CLASS = 4
_MAX_RANDOM_FEATURES = 200
_MIN_ROWS_PER_RANDOM_FEATURE = 10
_RANDOM_BIAS_DEVIATION = 0.7

_SMOOTH_FUNCTIONS_PER_CLASS = 4
_MAX_SMOOTH_FUNCTIONS = 120

# Each class gets a full covariance in the mixture, so its rows bound the dimensions.
_CLASS_ROWS_PER_MIXTURE_DIMENSION = 8
_MIN_MIXTURE_DIMENSIONS = 2
_MAX_MIXTURE_DIMENSIONS = 16


@dataclass(frozen=True)
class Geometry:
    """All that the statistics need to know of the sampled rows. Every labelling of them shares it."""

    # The centred features: (rows, encoded columns).
    x: np.ndarray
    # The source column of each column of x, numbered from 0 in rising order.
    sources: np.ndarray
    # Each column's sum of squares.
    squares: np.ndarray
    columns: Columns
    # For each of CLUSTERS_PER_CLASS, each row's cluster: (runs, rows).
    clusterings: dict[int, np.ndarray]
    # Orthonormal bases of centred functions of the rows: linear ones, a richer set, and the smoothest on the graph.
    # Each is (rows, functions).
    linear: np.ndarray
    rich: np.ndarray
    smooth: np.ndarray
    # The variance of x along each linear direction.
    variances: np.ndarray
    # Averages over each row's nearest neighbours: (rows, rows).
    neighbours: sparse.csr_array
    # 1, z and z zᵀ of the leading principal components z, in which a Gaussian's log density is linear.
    # (rows, 1 + m + m²), where m is `mixture_dimensions`.
    quadratic: np.ndarray
    mixture_dimensions: int

    @property
    def nearest(self) -> np.ndarray:
        """Each row's neighbours: (rows, neighbours)."""
        return self.neighbours.indices.reshape(len(self.x), -1)

    @property
    def source_columns(self) -> int:
        """The number of columns before encoding."""
        return int(self.sources[-1]) + 1


def find_geometry(x: np.ndarray, sources: np.ndarray, classes: int, seed: int) -> Geometry:
    """Find the clusters, bases and neighbours of `x`, which is (rows, encoded columns), at sizes to suit `classes`."""
    rows = len(x)
    max_functions = rows // _MIN_ROWS_PER_FUNCTION
    x = x - x.mean(axis=0, dtype=float).astype(np.float32)
    linear, squared_singular_values = orthonormal(x, max_functions)
    compact = x
    if x.shape[1] > _WIDEST:
        components = linear * np.sqrt(squared_singular_values)
        compact = components[:, :_WIDEST].astype(np.float32)

    cluster_counts = {per_class: _cluster_count(per_class, classes, rows) for per_class in CLUSTERS_PER_CLASS}
    # With few rows several sizes come to the same k, which is clustered once.
    runs_at = {k: cluster_rows(compact, k, RUNS, stream(seed, "clusterings", k)) for k in set(cluster_counts.values())}
    clusterings = {per_class: runs_at[k] for per_class, k in cluster_counts.items()}

    rng = stream(seed, "geometry")
    rich_k = cluster_counts[_RICH_CLUSTERS_PER_CLASS]
    rich = _rich_basis(x, linear, runs_at[rich_k][0], rich_k, rng)
    neighbours = neighbour_graph(compact, rng)
    smooth_count = min(_SMOOTH_FUNCTIONS_PER_CLASS * classes, _MAX_SMOOTH_FUNCTIONS, max_functions)
    smooth = smooth_functions(neighbours, smooth_count, rng)
    z = _mixture_coordinates(linear, classes)
    return Geometry(
        # Summing by class would otherwise copy it into this order for every labelling.
        x=np.ascontiguousarray(x),
        sources=sources,
        squares=squared_norms(x.T),
        columns=Columns.of(x, sources),
        clusterings=clusterings,
        linear=linear,
        rich=rich,
        smooth=smooth,
        variances=squared_singular_values / rows,
        neighbours=neighbours,
        quadratic=_quadratic_terms(z),
        mixture_dimensions=z.shape[1],
    )


def _cluster_count(per_class: int, classes: int, rows: int) -> int:
    """The k for this many clusters per class: less where rows are few, but never under one per class."""
    return max(classes, min(per_class * classes, rows // _MIN_ROWS_PER_CLUSTER))


def _rich_basis(
    x: np.ndarray, linear: np.ndarray, clusters: np.ndarray, k: int, rng: np.random.Generator
) -> np.ndarray:
    """An orthonormal basis of the linear functions, the indicators of the k clusters, and random features."""
    rows = len(x)
    room = rows // _MIN_ROWS_PER_RANDOM_FEATURE - linear.shape[1]
    features = _random_features(x, int(np.clip(room, 0, _MAX_RANDOM_FEATURES)), rng)
    membership = clusters[:, None] == np.arange(k)
    functions = np.hstack([linear * np.sqrt(rows), membership, features])
    # rows - 1 centred functions would fit every labelling exactly.
    basis, _ = orthonormal(functions, rows - 2)
    return basis


def _random_features(x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """One random layer of ReLU units: (rows, count)."""
    weights = rng.normal(size=(x.shape[1], count)).astype(np.float32)
    hidden = x @ weights
    if count == 0:
        return hidden
    biases = rng.normal(0, _RANDOM_BIAS_DEVIATION, count)
    return np.maximum(hidden / hidden.std() + biases, 0)


def _mixture_coordinates(linear: np.ndarray, classes: int) -> np.ndarray:
    """The leading principal components, scaled to variance 1: (rows, dimensions)."""
    rows = len(linear)
    affordable = rows / (_CLASS_ROWS_PER_MIXTURE_DIMENSION * classes)
    dimensions = int(np.clip(affordable, _MIN_MIXTURE_DIMENSIONS, _MAX_MIXTURE_DIMENSIONS))
    return linear[:, :dimensions] * np.float32(np.sqrt(rows))


def _quadratic_terms(z: np.ndarray) -> np.ndarray:
    """1, z and the flattened z zᵀ of each row."""
    rows = len(z)
    ones = np.ones((rows, 1), np.float32)
    products = z[:, :, None] * z[:, None, :]
    return np.hstack([ones, z, products.reshape(rows, -1)])
