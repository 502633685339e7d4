"""One labelling of the sampled rows, and how much of it can be learnt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from roca.checks.calibrated.geometry import Geometry
from roca.learning.linear_algebra import squared_norms

# The signal is a divisor, so it must stay above zero for labels that cannot be learnt.
MIN_SIGNAL = 1e-4
_MIN_SQUARES = 1e-6
# The clusterings that count as learners when the labels are compared with chance.
_LEARNER_CLUSTERS_PER_CLASS = (1, 4)


@dataclass(frozen=True)
class Learnt:
    """What each learner explains of a labelling, corrected for chance: from about 0 to the degrees of freedom."""

    linear: float
    rich: float
    # By clusters per class, the mean over the runs of k-means.
    clusters: dict[int, float]

    @property
    def best(self) -> float:
        return max(self.linear, self.rich, *self.clusters.values())


@dataclass(frozen=True)
class Labels:
    """One labelling of the geometry's rows. Y is its centred one-hot matrix, with columns divided by √count."""

    geometry: Geometry
    # Each row's class: (rows,).
    y: np.ndarray
    classes: int

    @property
    def rows(self) -> int:
        return len(self.y)

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows in each class: (classes,)."""
        return np.bincount(self.y, minlength=self.classes)

    @property
    def class_shares(self) -> np.ndarray:
        return self.counts / self.rows

    @cached_property
    def degrees_of_freedom(self) -> int:
        """The rank of Y: one less than the classes that occur, but at least 1."""
        return max(1, int(np.count_nonzero(self.counts)) - 1)

    @cached_property
    def _root_counts(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.counts, 1)).astype(np.float32)

    @cached_property
    def _membership(self) -> sparse.csc_array:
        return membership_matrix(self.y, self.classes)

    def matrix(self) -> np.ndarray:
        """Y: (rows, classes)."""
        shares = self.class_shares.astype(np.float32)
        matrix = np.tile(-shares / self._root_counts, (self.rows, 1))
        matrix[np.arange(self.rows), self.y] = ((1 - shares) / self._root_counts)[self.y]
        return matrix

    def sum_by_class(self, columns: np.ndarray) -> np.ndarray:
        """Sum (rows, columns) into (classes, columns)."""
        return self._membership @ columns

    def project(self, centred: np.ndarray) -> np.ndarray:
        """Qᵀ Y for centred columns Q, as sums by class: (columns, classes)."""
        return self.sum_by_class(centred).T / self._root_counts

    def between_classes(self, centred: np.ndarray, squares: np.ndarray | None = None) -> np.ndarray:
        """η²: the share of each column's variance that lies between the classes, beyond chance: (columns,).

        `squares` are the columns' sums of squares, where they are known.
        """
        if squares is None:
            squares = squared_norms(centred.T)
        shares = np.square(self.project(centred)).sum(axis=1, dtype=float) / np.maximum(squares, _MIN_SQUARES)
        return np.maximum(shares - self.degrees_of_freedom / self.rows, 0)

    @cached_property
    def column_strengths(self) -> np.ndarray:
        """The η² of each encoded column."""
        return self.between_classes(self.geometry.x, self.geometry.squares)

    def explained_by(self, basis: np.ndarray) -> float:
        """The sum of squared canonical correlations with an orthonormal basis, corrected for chance."""
        squared_correlations = np.square(self.project(basis)).sum(dtype=float)
        chance = basis.shape[1] / (self.rows - 1)
        return float((squared_correlations - chance * self.degrees_of_freedom) / (1 - chance))

    @cached_property
    def phi_squared(self) -> np.ndarray:
        """Each clustering's φ² with the labels, corrected for chance: (sizes of k, runs)."""
        return np.array([[self._phi_squared(run) for run in runs] for runs in self.geometry.clusterings.values()])

    def _phi_squared(self, clusters: np.ndarray) -> float:
        cluster_sizes = np.bincount(clusters)
        cells = clusters * self.classes + self.y
        # The sum of O²/E over cells, taken row by row so that empty cells cost nothing.
        observed = np.bincount(cells)[cells]
        margin_products = cluster_sizes[clusters] * self.counts[self.y]
        chi_squared = self.rows * ((observed / margin_products).sum() - 1)
        k = np.count_nonzero(cluster_sizes)
        chance = (k - 1) * self.degrees_of_freedom
        return float((chi_squared - chance) / (self.rows - k))

    @cached_property
    def learnt(self) -> Learnt:
        mean_phi_squared = self.phi_squared.mean(axis=1).tolist()
        return Learnt(
            linear=self.explained_by(self.geometry.linear),
            rich=self.explained_by(self.geometry.rich),
            clusters=dict(zip(self.geometry.clusterings, mean_phi_squared, strict=True)),
        )

    @property
    def signal(self) -> float:
        """The most that any learner explains."""
        return max(self.learnt.best, MIN_SIGNAL)

    @property
    def association(self) -> float:
        """The mean φ² over all clusterings."""
        return float(self.phi_squared.mean())

    def learnability(self) -> float:
        """By how many deviations the best learner beats chance."""
        deviations = [
            self._deviations_above_chance(self.learnt.linear, self.geometry.linear.shape[1]),
            self._deviations_above_chance(self.learnt.rich, self.geometry.rich.shape[1]),
        ]
        for per_class in _LEARNER_CLUSTERS_PER_CLASS:
            first_run = self.geometry.clusterings[per_class][0]
            parameters = max(1, len(np.unique(first_run)) - 1)
            deviations.append(self._deviations_above_chance(self.learnt.clusters[per_class], parameters))
        return float(np.max(deviations))

    def _deviations_above_chance(self, explained: float, parameters: int) -> float:
        """The z-score of a learner's χ², which by chance has a variance of twice its degrees of freedom."""
        excess = explained * (self.rows - parameters)
        return excess / np.sqrt(2 * parameters * self.degrees_of_freedom)


def membership_matrix(groups: np.ndarray, count: int) -> sparse.csc_array:
    """The (count, rows) matrix that sums rows by their group."""
    rows = len(groups)
    return sparse.csc_array((np.ones(rows, np.float32), groups, np.arange(rows + 1)), shape=(count, rows))
