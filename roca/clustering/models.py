"""Fitted clusterers, one per bootstrap replicate, that assign any block of rows."""

from dataclasses import dataclass

import numpy as np

from roca.clustering.kernels import nearest_kernel


@dataclass(frozen=True)
class Centres:
    """k-means centres: (replicates, k, width)."""

    centres: np.ndarray
    fused: bool = False

    def assign(self, x: np.ndarray, replicates: slice = slice(None)) -> np.ndarray:
        """Each row's cluster in each of these replicates: (replicates, rows)."""
        return nearest_kernel(self.fused)(x, self.centres[replicates])


@dataclass(frozen=True)
class Heads:
    """Clustering heads: for each replicate, a network with one hidden ReLU layer and one output for each cluster."""

    hidden: np.ndarray  # (replicates, width, units)
    hidden_bias: np.ndarray  # (replicates, units)
    output: np.ndarray  # (replicates, units, k)
    output_bias: np.ndarray  # (replicates, k)

    def assign(self, x: np.ndarray, replicates: slice = slice(None)) -> np.ndarray:
        """Each row's cluster in each of these replicates: (replicates, rows)."""
        all_replicates = range(len(self.hidden))
        return np.array([self._logits(x, replicate).argmax(axis=1) for replicate in all_replicates[replicates]])

    def _logits(self, x: np.ndarray, replicate: int) -> np.ndarray:
        activations = np.maximum(x @ self.hidden[replicate] + self.hidden_bias[replicate], 0)
        return activations @ self.output[replicate] + self.output_bias[replicate]


Clusterer = Centres | Heads
