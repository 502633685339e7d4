"""The distributions that simulated features are drawn from. Arrays have shape (rows, columns)."""

from typing import Literal

import numpy as np
import pandas as pd

Features = Literal["independent", "correlated", "skewed", "heavy_tailed", "clustered", "categorical"]
# A categorical column is a numeric one cut into levels of unequal sizes.
LEVEL_NAMES = np.array(["a", "b", "c", "d"])
_LEVEL_EDGES = (-0.8, 0.0, 0.6)
# Student's t with fewer degrees of freedom has no finite variance.
_HEAVY_TAIL_DEGREES_OF_FREEDOM = 3
_MIN_CLUSTERS = 3
_MAX_CLUSTERS = 8
# The deviation of the clusters' centres, over that of the rows within a cluster.
_CLUSTER_SPREAD = 1.5
# Keeps a constant column from being divided by zero.
_MIN_DEVIATION = 1e-12


def draw_features(features: Features, rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Draw numbers of this kind. Categorical features are standard normal until `to_frame` cuts them into levels."""
    # Every kind makes these draws, so that one seed gives all kinds the same normal values to start from.
    mixing = rng.normal(size=(columns, columns))
    clusters = rng.integers(_MIN_CLUSTERS, _MAX_CLUSTERS + 1)
    centres = rng.normal(size=(clusters, columns))
    normal = rng.normal(size=(rows, columns))

    if features == "correlated":
        # Each source is weaker than the one before, so that a few dominate all columns.
        damping = np.sqrt(np.arange(1, columns + 1))
        return standardise(normal @ (mixing / damping[:, None]))
    if features == "skewed":
        return np.exp(normal)
    if features == "heavy_tailed":
        return rng.standard_t(_HEAVY_TAIL_DEGREES_OF_FREEDOM, size=(rows, columns))
    if features == "clustered":
        cluster_of_row = rng.integers(clusters, size=rows)
        return standardise(normal + _CLUSTER_SPREAD * centres[cluster_of_row])
    return normal


def standardise(x: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and deviation 1."""
    return (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), _MIN_DEVIATION)


def level_codes(x: np.ndarray) -> np.ndarray:
    """Cut each number into a level, given as its position in `LEVEL_NAMES`."""
    return np.digitize(x, _LEVEL_EDGES)


def to_frame(x: np.ndarray, features: Features) -> pd.DataFrame:
    """Name the columns x0, x1 and so on, and cut them into levels if they are categorical."""
    names = [f"x{column}" for column in range(x.shape[1])]
    if features == "categorical":
        return pd.DataFrame(LEVEL_NAMES[level_codes(x)], columns=names)
    return pd.DataFrame(x, columns=names)
