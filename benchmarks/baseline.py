"""RoCA as anyone would write it, and the data that it is timed on."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import optimize, special, stats
from sklearn.cluster import KMeans

SHARD_ROWS = 125_000


def shard(number: int, rows: int = SHARD_ROWS, columns: int = 128, classes: int = 10) -> tuple[np.ndarray, np.ndarray]:
    centres = (0.25 * np.random.default_rng(0).normal(size=(classes, columns))).astype(np.float32)
    rng = np.random.default_rng([1, number])
    y = rng.integers(classes, size=rows)
    return centres[y] + rng.standard_normal((rows, columns), np.float32), y


def write_shards(folder: Path, rows: int, first: int = 0, **shape: int) -> Path:
    """Another `first` draws other rows from the same population."""
    folder.mkdir(exist_ok=True)
    for number, start in enumerate(range(0, rows, SHARD_ROWS)):
        x, y = shard(first + number, min(SHARD_ROWS, rows - start), **shape)
        table = pa.table({f"x{i}": column for i, column in enumerate(np.ascontiguousarray(x.T))} | {"label": y})
        pq.write_table(table, folder / f"part-{number:04}.parquet", use_dictionary=False)
    return folder


def plain_roca(x: np.ndarray, y: np.ndarray, bootstraps: int = 30) -> tuple[float, float]:
    """The p-value and the mean inertia, from standardised features and labels 0 to C - 1."""
    rng, classes, slopes, inertias = np.random.default_rng(0), y.max() + 1, [], []
    for seed in range(bootstraps):
        rows = rng.integers(len(y), size=len(y))
        xs, ys = x[rows], y[rows]
        model = KMeans(classes, n_init=1, random_state=seed).fit(xs)
        table = np.bincount(model.labels_ * classes + ys, minlength=classes**2).reshape(classes, classes)
        pseudo = optimize.linear_sum_assignment(table, maximize=True)[1][model.labels_]
        norms, levels, disagreement = np.abs(xs).sum(axis=1), rng.uniform(0, 0.5, 20), []
        for level in levels:
            rates = np.empty(len(ys))
            # By inversion: SciPy's truncnorm.rvs would slow the baseline, and flatter the ratios.
            quantiles = rng.uniform(special.ndtr(-level), special.ndtr(1 - level), len(ys))
            rates[np.argsort(norms)] = np.sort(level + special.ndtri(quantiles))
            noisy = np.where(rng.random(len(ys)) < rates, (ys + rng.integers(1, classes, len(ys))) % classes, ys)
            disagreement.append((noisy != pseudo).mean())
        slopes.append(np.polyfit(levels, disagreement, 1)[0])
        inertias.append(model.inertia_)
    return stats.ttest_1samp(slopes, 0).pvalue, float(np.mean(inertias))
