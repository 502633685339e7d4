"""What the real labels say on their own, before they meet the surrogates."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from roca.checks.calibrated.geometry import RUNS
from roca.checks.calibrated.statistics import Labels, trace
from roca.checks.calibrated.surrogates import Observed

_CORRELATED_COLUMNS = 2000


@dataclass(frozen=True)
class Evidence:
    rows: int
    classes: int
    columns: int
    encoded_columns: int
    trace: np.ndarray
    signal: float
    learnability: float
    share: float
    share_error: float
    # The columns' correlations over those that a common cause predicts: 0 for causes, 1 or more for effects.
    beta: float
    beta_error: float
    warnings: list[str]

    @property
    def is_noisy(self) -> bool:
        """Under a third of the labelling can be learnt. The test then has little power, so its silence says little."""
        return self.signal < (self.classes - 1) / 3


def gather_evidence(observed: Observed) -> Evidence:
    labels, geometry = observed.labels, observed.labels.geometry
    share = labels.association / labels.signal
    return Evidence(
        len(labels.y),
        labels.classes,
        int(geometry.sources[-1]) + 1,
        geometry.x.shape[1],
        trace(labels, observed.denoiser),
        labels.signal,
        labels.learnability(),
        share,
        _share_error(labels, share),
        *_common_cause(labels),
        observed.warnings,
    )


def _share_error(labels: Labels, share: float) -> float:
    """The delta method on each row's part in the association and the signal, plus the luck of k-means."""
    geometry, matrix, rows = labels.geometry, labels.matrix(), len(labels.y)
    totals = np.square(matrix).sum(axis=1)

    def row_parts(fitted: np.ndarray, size: int) -> np.ndarray:
        parts = (totals - np.square(matrix - fitted).sum(axis=1)) / (1 - size / rows)
        # Y's columns are scaled by their own counts, so a row also has a part in that scale.
        return parts - parts.sum() * totals / totals.sum()

    def cluster_parts(clusters: np.ndarray) -> np.ndarray:
        sizes = np.bincount(clusters)
        sums = sparse.csc_array((np.ones(rows, np.float32), clusters, np.arange(rows + 1))) @ matrix
        return row_parts(
            (sums / np.maximum(sizes, 1).astype(np.float32)[:, None])[clusters], int(np.count_nonzero(sizes))
        )

    learners = [row_parts(basis @ labels.project(basis), basis.shape[1]) for basis in (geometry.linear, geometry.rich)]
    learners += [np.mean([cluster_parts(run) for run in runs], axis=0) for runs in geometry.clusterings]
    influence = np.mean(learners[2:], axis=0) - share * learners[int(labels.learnt.argmax())]
    luck = labels.phi_squared.var(axis=1, ddof=1).mean() / (RUNS * len(labels.phi_squared))
    return float(np.sqrt(rows * influence.var() + luck) / labels.signal)


def _common_cause(labels: Labels) -> tuple[float, float]:
    """Regress the correlations between columns on those that the label would make if it were their cause."""
    geometry, rows = labels.geometry, len(labels.y)
    z, sources = geometry.x / geometry.x.std(axis=0), geometry.sources
    if z.shape[1] > _CORRELATED_COLUMNS:
        spaced = np.linspace(0, z.shape[1] - 1, _CORRELATED_COLUMNS).astype(int)
        z, sources = z[:, spaced], sources[spaced]
    across = sources[:, None] != sources
    if not across.any():
        return 0.0, np.inf
    total, class_means = (z.T @ z / rows)[across].astype(float), labels.project(z)
    between = (class_means @ class_means.T)[across] / rows - labels.freedom / rows * total
    size = max(between @ between, 1e-30)
    beta = between @ total / size
    # Correlations from any other source blur beta just as sampling noise does.
    blur = max(1 / rows, np.square(total - beta * between).mean())
    return float(beta), float(np.sqrt(2 * blur / size))
