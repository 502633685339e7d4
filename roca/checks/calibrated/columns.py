"""A bounded choice of the sample's columns, with their correlations."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Every labelling goes over each pair of them, so wider data is thinned to this many.
_MAX_COLUMNS = 256
# Keeps the inverse finite where columns repeat each other.
_LEAST_RIDGE = 0.02


@dataclass(frozen=True)
class Columns:
    # Standardised: (rows, columns).
    z: np.ndarray
    correlations: np.ndarray
    # Their inverse, with a ridge.
    precision: np.ndarray
    # Which correlations say something. Those that encode one source column are correlated whatever the label does.
    pairs: np.ndarray
    # Whether each has over two values.
    is_graded: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, sources: np.ndarray) -> Self:
        """`x` is centred, and each of its columns varies."""
        chosen = np.linspace(0, x.shape[1] - 1, min(x.shape[1], _MAX_COLUMNS)).astype(int)
        z = np.ascontiguousarray(x[:, chosen])
        z /= z.std(axis=0)
        is_between = (z > z.min(axis=0)) & (z < z.max(axis=0))
        correlations = z.T @ z / len(z)
        ridge = _LEAST_RIDGE + len(chosen) / len(z)
        return cls(
            z=z,
            correlations=correlations,
            precision=np.linalg.inv(correlations + ridge * np.eye(len(chosen))),
            pairs=sources[chosen, None] != sources[chosen],
            is_graded=is_between.any(axis=0),
        )
