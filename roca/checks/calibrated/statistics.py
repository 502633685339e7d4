"""How learnable a labelling is, and five measures of the trace that it leaves in P(X)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from roca.checks.calibrated.geometry import Geometry
from roca.checks.calibrated.matching import labels_from_scores
from roca.linear_algebra import orthonormal

STATISTICS = ("association", "gap", "mixture", "manifold", "neighbours")
MIN_SIGNAL = 1e-4


@dataclass(frozen=True)
class Labels:
    """One labelling of the geometry's rows. Y is its centred one-hot matrix, with columns divided by √count."""

    geometry: Geometry
    y: np.ndarray
    classes: int

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.y, minlength=self.classes)

    @cached_property
    def freedom(self) -> int:
        return max(1, int(np.count_nonzero(self.counts)) - 1)

    @cached_property
    def _roots(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.counts, 1)).astype(np.float32)

    @cached_property
    def _membership(self) -> sparse.csc_array:
        rows = len(self.y)
        return sparse.csc_array((np.ones(rows, np.float32), self.y, np.arange(rows + 1)), shape=(self.classes, rows))

    def matrix(self) -> np.ndarray:
        centred = (self.y[:, None] == np.arange(self.classes)) - (self.counts / len(self.y)).astype(np.float32)
        return centred / self._roots

    def project(self, centred: np.ndarray) -> np.ndarray:
        """Qᵀ Y for centred columns Q, as sums by class."""
        return (self._membership @ centred).T / self._roots

    def explained(self, basis: np.ndarray) -> float:
        """The sum of squared canonical correlations with an orthonormal basis, corrected for chance."""
        chance = basis.shape[1] / (len(self.y) - 1)
        return float((np.square(self.project(basis)).sum(dtype=float) - chance * self.freedom) / (1 - chance))

    @cached_property
    def phi_squared(self) -> np.ndarray:
        """Each clustering's φ² with the labels, corrected for chance: (sizes of k, runs)."""
        return np.array([[self._phi_squared(run) for run in runs] for runs in self.geometry.clusterings])

    def _phi_squared(self, clusters: np.ndarray) -> float:
        rows, sizes = len(self.y), np.bincount(clusters)
        cells = clusters * self.classes + self.y
        # The sum of O²/E over cells, taken row by row so that empty cells cost nothing.
        chi_squared = rows * ((np.bincount(cells)[cells] / (sizes[clusters] * self.counts[self.y])).sum() - 1)
        k = np.count_nonzero(sizes)
        return float((chi_squared - (k - 1) * self.freedom) / (rows - k))

    @cached_property
    def learnt(self) -> np.ndarray:
        """What each learner explains: the linear basis, the rich one, then the clusters at each k."""
        bases = (self.geometry.linear, self.geometry.rich)
        return np.array([*map(self.explained, bases), *self.phi_squared.mean(axis=1)])

    @property
    def signal(self) -> float:
        return max(float(self.learnt.max()), MIN_SIGNAL)

    @property
    def association(self) -> float:
        return float(self.phi_squared.mean())

    def learnability(self) -> float:
        """By how many deviations the best learner beats chance."""
        geometry = self.geometry
        clusters = [max(1, len(np.unique(geometry.clusterings[size, 0])) - 1) for size in (0, 2)]
        sizes = np.array([geometry.linear.shape[1], geometry.rich.shape[1], *clusters])
        return float((self.learnt[[0, 1, 2, 4]] * (len(self.y) - sizes) / np.sqrt(2 * sizes * self.freedom)).max())

    def mixture(self) -> float:
        """The rows' mean log density under one Gaussian per class."""
        m, present = self.geometry.mixture_dimensions, self.counts >= 2
        moments = (self._membership @ self.geometry.quadratic)[present].astype(float)
        counts = moments[:, 0]
        means = moments[:, 1 : m + 1] / counts[:, None]
        scatter = moments[:, m + 1 :].reshape(-1, m, m) - counts[:, None, None] * means[:, :, None] * means[:, None, :]
        covariance = (scatter + m * np.eye(m)) / (counts + m)[:, None, None] + 0.02 * np.eye(m)
        precision = np.linalg.inv(covariance)
        pull = np.einsum("cij,cj->ci", precision, means)
        constant = np.log(counts / len(self.y)) - (np.linalg.slogdet(covariance)[1] + (pull * means).sum(axis=1)) / 2
        coefficients = np.hstack([constant[:, None], pull, -precision.reshape(len(counts), -1) / 2])
        densities = coefficients.astype(np.float32) @ self.geometry.quadratic.T
        best = densities.max(axis=0)
        return float((best + np.log(np.exp(np.maximum(densities - best, -60)).sum(axis=0))).mean(dtype=float))

    def neighbour_agreement(self) -> float:
        """tr(Yᵀ A Y) for the neighbour average A, near enough: a constant shared by all labellings is left out."""
        nearest = self.geometry.neighbours.indices.reshape(len(self.y), -1)
        return float(((self.y[nearest] == self.y[:, None]).mean(axis=1) / self.counts[self.y]).sum() - 1)


@dataclass(frozen=True)
class Denoiser:
    """Leave-one-out ridge scores. One penalty serves every labelling, set by how noisy the real labels are."""

    shrinkage: np.ndarray
    leverage: np.ndarray

    @classmethod
    def suited_to(cls, real: Labels) -> "Denoiser":
        geometry, rows = real.geometry, len(real.y)
        learnable = np.clip(real.signal / real.freedom, 0.01, 0.95)
        penalty = (1 - learnable) / learnable * geometry.variances.sum() / rows
        shrinkage = (geometry.variances / (geometry.variances + penalty)).astype(np.float32)
        return cls(shrinkage[:, None], (np.square(geometry.linear) @ shrinkage + 1 / rows)[:, None])

    def scores(self, labels: Labels) -> np.ndarray:
        basis = labels.geometry.linear
        fitted = basis @ (self.shrinkage * labels.project(basis))
        return (fitted - self.leverage * labels.matrix()) / (1 - np.minimum(self.leverage, 0.99))


def trace(labels: Labels, denoiser: Denoiser, rescale: float = 1.0) -> np.ndarray:
    """The statistics, in the order of STATISTICS. `rescale` applies to the two that grow in step with the signal."""
    geometry, scores = labels.geometry, denoiser.scores(labels)
    predicted = labels_from_scores(scores * np.sqrt(labels.counts, dtype=np.float32), labels.counts / len(labels.y))
    denoised = Labels(geometry, predicted, labels.classes)
    directions, _ = orthonormal(scores, min(labels.freedom, geometry.linear.shape[1]))
    gap = np.square(denoised.project(directions)).sum(dtype=float) / max(1, directions.shape[1])
    manifold = labels.explained(geometry.smooth)
    return np.array(
        [labels.association * rescale, gap, labels.mixture(), manifold * rescale, denoised.neighbour_agreement()]
    )
