"""What the real labels say on their own, before they meet the surrogates."""

from dataclasses import dataclass

import numpy as np

from roca.checks.calibrated.geometry import RUNS
from roca.checks.calibrated.labels import Labels, membership_matrix
from roca.checks.calibrated.reach import Reach
from roca.checks.calibrated.replicas import draw_replicas
from roca.checks.calibrated.shapes import measure_shapes
from roca.checks.calibrated.statistics import trace
from roca.checks.calibrated.surprises import measure_surprises
from roca.checks.calibrated.surrogates import Observed
from roca.checks.calibrated.uncut import measure_uncut
from roca.runtime.seeding import stream

_REPLICAS = 4
_COLUMNS_NAMED = 5
# As a share of the strongest column's η².
_WORTH_NAMING = 0.2
# β needs the correlation of every pair of columns, so wider data is thinned to this many.
_MAX_CORRELATED_COLUMNS = 2000
# Keeps labels that predict no correlation at all from dividing by zero.
_MIN_SUM_OF_SQUARES = 1e-30


@dataclass(frozen=True)
class Evidence:
    """The measurements of the real labels that the verdict rests on. Each `_error` is a standard error."""

    reach: Reach
    columns: int
    # The value of each of STATISTICS.
    trace: np.ndarray
    # The value of each of SHAPES.
    shapes: np.ndarray
    # The means of both over the replicas.
    replica_trace: np.ndarray
    replica_shapes: np.ndarray
    # The figures that need no surrogate, by name.
    own_figures: dict[str, float]
    # The most that any learner explains of the labels: up to classes - 1.
    signal: float
    # The cluster share: the part of the signal that clusters carry.
    share: float
    share_error: float
    # The columns' correlations over those that a common cause predicts: 0 for causes, 1 or more for effects.
    beta: float
    beta_error: float
    # The names of the columns that differ most between the classes.
    strongest_columns: list[str]
    warnings: list[str]

    @property
    def is_noisy(self) -> bool:
        """Under a third of the labelling can be learnt. The test then has little power, so its silence says little."""
        return self.signal < (self.reach.classes - 1) / 3


def gather_evidence(observed: Observed, seed: int) -> Evidence:
    """Measure the real labels."""
    labels = observed.labels
    share = labels.association / labels.signal
    beta, beta_error = _common_cause(labels)
    labelling = observed.denoiser.denoise(labels)
    replicas = draw_replicas(labels, observed.denoiser, _REPLICAS, stream(seed, "replicas"))
    traces = []
    shapes = []
    for replica in map(observed.denoiser.denoise, replicas):
        traces.append(trace(replica))
        shapes.append(measure_shapes(replica))
    surprises = measure_surprises(labels, stream(seed, "surprises"))
    uncut = measure_uncut(labels.geometry.x, observed.numbers, stream(seed, "uncut"))
    return Evidence(
        reach=Reach(
            rows=labels.rows,
            classes=labels.classes,
            encoded_columns=labels.geometry.x.shape[1],
            minority_rows=labels.rows - int(labels.counts.max()),
            learnability=labels.learnability(),
        ),
        columns=labels.geometry.source_columns,
        trace=trace(labelling),
        shapes=measure_shapes(labelling),
        replica_trace=np.mean(traces, axis=0),
        replica_shapes=np.mean(shapes, axis=0),
        own_figures=surprises | uncut,
        signal=labels.signal,
        share=share,
        share_error=_share_error(labels, share),
        beta=beta,
        beta_error=beta_error,
        strongest_columns=_strongest_columns(observed),
        warnings=observed.warnings,
    )


def _strongest_columns(observed: Observed) -> list[str]:
    strengths = observed.labels.column_strengths
    strong = [column for column in np.argsort(-strengths) if strengths[column] > _WORTH_NAMING * strengths.max()]
    return list(dict.fromkeys(observed.names[column] for column in strong))[:_COLUMNS_NAMED]


class _RowParts:
    """Each row's part in what a learner explains of the labels. The methods return (rows,)."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._matrix = labels.matrix()
        self._totals = np.square(self._matrix).sum(axis=1)

    def of_basis(self, basis: np.ndarray) -> np.ndarray:
        fitted = basis @ self._labels.project(basis)
        return self._of_fit(fitted, parameters=basis.shape[1])

    def of_clusterings(self, runs: np.ndarray) -> np.ndarray:
        """The mean over several runs of k-means, given as (runs, rows)."""
        return np.mean([self._of_clusters(run) for run in runs], axis=0)

    def _of_clusters(self, clusters: np.ndarray) -> np.ndarray:
        sizes = np.bincount(clusters)
        sums = membership_matrix(clusters, len(sizes)) @ self._matrix
        means = sums / np.maximum(sizes, 1).astype(np.float32)[:, None]
        return self._of_fit(means[clusters], parameters=int(np.count_nonzero(sizes)))

    def _of_fit(self, fitted: np.ndarray, parameters: int) -> np.ndarray:
        unexplained = np.square(self._matrix - fitted).sum(axis=1)
        parts = (self._totals - unexplained) / (1 - parameters / self._labels.rows)
        # Y's columns are scaled by their own counts, so a row also has a part in that scale.
        return parts - parts.sum() * self._totals / self._totals.sum()


def _share_error(labels: Labels, share: float) -> float:
    """The standard error of the cluster share.

    It is the delta method on each row's part in the association and the signal, plus the luck of k-means.
    """
    geometry = labels.geometry
    row_parts = _RowParts(labels)
    cluster_parts = {per_class: row_parts.of_clusterings(runs) for per_class, runs in geometry.clusterings.items()}
    association_parts = np.mean(list(cluster_parts.values()), axis=0)

    learnt = labels.learnt
    if learnt.linear == learnt.best:
        signal_parts = row_parts.of_basis(geometry.linear)
    elif learnt.rich == learnt.best:
        signal_parts = row_parts.of_basis(geometry.rich)
    else:
        best_per_class = max(learnt.clusters, key=lambda per_class: learnt.clusters[per_class])
        signal_parts = cluster_parts[best_per_class]

    influence = association_parts - share * signal_parts
    sampling_variance = labels.rows * influence.var()
    variance_between_runs = labels.phi_squared.var(axis=1, ddof=1).mean()
    k_means_variance = variance_between_runs / (RUNS * len(geometry.clusterings))
    return float(np.sqrt(sampling_variance + k_means_variance) / labels.signal)


def _common_cause(labels: Labels) -> tuple[float, float]:
    """Regress the correlations between columns on those that the label would make if it were their cause.

    Returns the slope β and its standard error.
    """
    rows = labels.rows
    z = labels.geometry.x / labels.geometry.x.std(axis=0)
    sources = labels.geometry.sources
    if z.shape[1] > _MAX_CORRELATED_COLUMNS:
        evenly_spaced = np.linspace(0, z.shape[1] - 1, _MAX_CORRELATED_COLUMNS).astype(int)
        z = z[:, evenly_spaced]
        sources = sources[evenly_spaced]
    # Columns that encode the same source column are correlated whatever the label does.
    pairs = sources[:, None] != sources
    if not pairs.any():
        return 0.0, np.inf

    correlations = (z.T @ z / rows)[pairs].astype(float)
    scaled_class_means = labels.project(z)
    between_classes = (scaled_class_means @ scaled_class_means.T)[pairs] / rows
    by_chance = labels.degrees_of_freedom / rows * correlations
    predicted = between_classes - by_chance

    sum_of_squares = max(predicted @ predicted, _MIN_SUM_OF_SQUARES)
    beta = predicted @ correlations / sum_of_squares
    # Correlations from any other source blur beta just as sampling noise does.
    residual_variance = max(1 / rows, np.square(correlations - beta * predicted).mean())
    # Each pair of columns was counted twice.
    return float(beta), float(np.sqrt(2 * residual_variance / sum_of_squares))
