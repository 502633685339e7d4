"""RoCA as anyone would write it, and the data that it is timed on."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import optimize, special, stats
from sklearn.cluster import KMeans

SHARD_ROWS = 125_000
# The deviation of the classes' centres in each column, where the noise has deviation 1.
CENTRE_DEVIATION = 0.25
# Each bootstrap injects label noise at this many random levels, up to the highest.
NOISE_LEVELS = 20
MAX_NOISE_LEVEL = 0.5


def shard(number: int, rows: int = SHARD_ROWS, columns: int = 128, classes: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Draw features of shape (rows, columns) and their labels. Every shard has the same Gaussian classes."""
    population_rng = np.random.default_rng(0)
    centres = (CENTRE_DEVIATION * population_rng.normal(size=(classes, columns))).astype(np.float32)
    rng = np.random.default_rng([1, number])
    y = rng.integers(classes, size=rows)
    x = centres[y] + rng.standard_normal((rows, columns), np.float32)
    return x, y


def write_shards(folder: Path, rows: int, first: int = 0, shard_rows: int = SHARD_ROWS, **shape: int) -> Path:
    """Write this many rows into the folder as Parquet shards, and return the folder.

    `first` is the number of the first shard: another draws other rows from the same population.
    `shape` may set the `columns` and `classes` of `shard`.
    """
    folder.mkdir(exist_ok=True)
    for number, start in enumerate(range(0, rows, shard_rows)):
        x, y = shard(first + number, min(shard_rows, rows - start), **shape)
        table = _as_table(x, y)
        pq.write_table(table, folder / f"part-{number:04}.parquet", use_dictionary=False)
    return folder


def _as_table(x: np.ndarray, y: np.ndarray) -> pa.Table:
    features = {f"x{i}": column for i, column in enumerate(np.ascontiguousarray(x.T))}
    return pa.table(features | {"label": y})


def plain_roca(x: np.ndarray, y: np.ndarray, seeds: range = range(30)) -> tuple[float, float]:
    """Run the paper's test, and return its p-value and the mean inertia of k-means.

    `x` holds standardised features of shape (rows, columns), and `y` labels from 0 to C - 1. Each seed is a bootstrap.
    """
    rng = np.random.default_rng(seeds.start)
    classes = y.max() + 1
    slopes = []
    inertias = []
    for seed in seeds:
        rows = rng.integers(len(y), size=len(y))
        sample_x = x[rows]
        sample_y = y[rows]
        kmeans = KMeans(classes, n_init=1, random_state=seed, copy_x=False).fit(sample_x)
        pseudo_labels = _pseudo_labels(kmeans.labels_, sample_y, classes)

        by_norm = np.argsort(np.abs(sample_x).sum(axis=1))
        levels = rng.uniform(0, MAX_NOISE_LEVEL, NOISE_LEVELS)
        disagreements = []
        for level in levels:
            # Each row's flip rate is normal about the level, cut to [0, 1]. Larger norms get the larger rates.
            rates = np.empty(len(y))
            # By inversion: SciPy's truncnorm.rvs would slow the baseline, and flatter the ratios.
            quantiles = rng.uniform(special.ndtr(-level), special.ndtr(1 - level), len(y))
            rates[by_norm] = np.sort(level + special.ndtri(quantiles))
            noisy_labels = _flip_labels(sample_y, rates, classes, rng)
            disagreements.append((noisy_labels != pseudo_labels).mean())

        slope, _ = np.polyfit(levels, disagreements, deg=1)
        slopes.append(slope)
        inertias.append(kmeans.inertia_)
    p_value = stats.ttest_1samp(slopes, 0).pvalue
    return p_value, float(np.mean(inertias))


def _pseudo_labels(clusters: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    """Label each row by its cluster, with clusters matched one to one to the classes that they overlap most."""
    overlaps = np.bincount(clusters * classes + y, minlength=classes**2).reshape(classes, classes)
    _, class_of_cluster = optimize.linear_sum_assignment(overlaps, maximize=True)
    return class_of_cluster[clusters]


def _flip_labels(y: np.ndarray, rates: np.ndarray, classes: int, rng: np.random.Generator) -> np.ndarray:
    """Flip each label at its own rate, to one of the other classes."""
    is_flipped = rng.random(len(y)) < rates
    other_classes = (y + rng.integers(1, classes, len(y))) % classes
    return np.where(is_flipped, other_classes, y)
