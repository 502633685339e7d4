"""Fitted clusterers, one per bootstrap replicate, that assign any block of rows."""

from dataclasses import dataclass

import numpy as np

from roca.clustering.lloyd import nearest


@dataclass(frozen=True)
class Centres:
    """k-means centres: (replicates, k, width)."""

    centres: np.ndarray

    def assign(self, x: np.ndarray, replicates: slice = slice(None)) -> np.ndarray:
        return nearest(x, self.centres[replicates])


@dataclass(frozen=True)
class Heads:
    """Two-layer clustering heads. The first axis of each array is the replicate."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def assign(self, x: np.ndarray, replicates: slice = slice(None)) -> np.ndarray:
        layers = (array[replicates] for array in (self.hidden, self.hidden_bias, self.output, self.output_bias))
        return np.array([(np.maximum(x @ w + b, 0) @ v + c).argmax(axis=1) for w, b, v, c in zip(*layers, strict=True)])


Clusterer = Centres | Heads
