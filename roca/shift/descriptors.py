"""Turn encoded rows into the features whose means the tests compare."""

import numpy as np
import pandas as pd

from roca.learning.linear_algebra import orthonormal

_COSINES = 32
_FULL_TURN = 6.28

# Whitening would blow up a direction with less variance than this, though it holds little but noise.
_MIN_VARIANCE = 0.01


def descriptors(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bounded, standardised functions of a row, whose means tell distributions apart: (rows, descriptors).

    Ranks show a change of location, their squares one of spread, and random cosines one of shape or dependence.
    """
    columns = x.shape[1]
    ranks = _standardised(pd.DataFrame(x).rank().to_numpy())

    # The square of a column with two values says nothing that the column does not.
    is_graded = np.array([len(np.unique(column)) > 2 for column in x.T])
    squares = ranks[:, is_graded] ** 2

    frequencies = rng.normal(size=(columns, _COSINES))
    phases = rng.uniform(0, _FULL_TURN, _COSINES)
    cosines = np.cos(ranks @ frequencies / np.sqrt(columns) + phases)
    return np.hstack([ranks, _standardised(np.hstack([squares, cosines]))])


def whitened(features: np.ndarray, max_directions: int) -> np.ndarray:
    """Uncorrelated combinations of unit variance, without the directions that barely vary: (rows, directions)."""
    rows = len(features)
    basis, squares = orthonormal(features, max(2, max_directions))
    varies = squares > _MIN_VARIANCE * rows
    return basis[:, varies].astype(float) * np.sqrt(rows)


def _standardised(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-9)
