"""Inject noise into one replicate, and test the slopes of all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy

from roca.checks.paper.bootstraps import Bootstraps
from roca.checks.paper.noise import inject_by_counts
from roca.checks.paper.result import ClusterTable, CurvePoint, PaperResult
from roca.runtime.seeding import stream
from roca.settings import AuditSettings

# The paper draws its noise levels from U(0, 0.5).
MAX_LEVEL = 0.5
_CURVE_POINTS = 10
# The result's table has at most this many classes and clusters.
_MAX_SHOWN = 26


@dataclass(frozen=True)
class Measurement:
    """One replicate under noise. Each array is (levels,)."""

    levels: np.ndarray
    # The share of noisy labels that differ from the pseudo-labels.
    disagreement: np.ndarray
    # The share of labels that were really flipped.
    realised: np.ndarray

    @property
    def slope(self) -> float:
        """The least-squares slope of disagreement against noise level."""
        slope, _intercept = np.polyfit(self.levels, self.disagreement, 1)
        return float(slope)


def measure(replicate: int, agreement: np.ndarray, classes: int, settings: AuditSettings) -> Measurement:
    """Inject noise at random levels into one replicate, whose `agreement` is (bins, [disagree, agree])."""
    rng = stream(settings.seed, "noise", replicate)
    levels = rng.uniform(0, MAX_LEVEL, settings.levels)
    disagreement, realised = inject_by_counts(agreement, classes, levels, settings.sigma, rng)
    return Measurement(levels=levels, disagreement=disagreement, realised=realised)


def t_test(
    measurements: Sequence[Measurement], bootstraps: Bootstraps, classes: Sequence[str], settings: AuditSettings
) -> PaperResult:
    """Test the replicates' slopes against zero, and give the paper's verdict."""
    slopes = np.array([measurement.slope for measurement in measurements])
    p_value = slopes_p_value(slopes)
    disagreeing, agreeing = bootstraps.agreement.sum(axis=(0, 1))
    return PaperResult(
        verdict="anticausal" if p_value < settings.alpha else "causal",
        p_value=p_value,
        slope=slopes.mean(),
        slopes=slopes.tolist(),
        agreement=agreeing / (disagreeing + agreeing),
        inertia=bootstraps.inertia,
        curve=_curve(measurement_table(measurements)),
        clusters=_cluster_table(bootstraps, classes),
    )


def slopes_p_value(slopes: np.ndarray) -> float:
    """The two-sided p-value of a t-test that the mean slope is zero."""
    # Equal slopes have no variance, so t is undefined.
    if np.ptp(slopes) == 0:
        return 0.0 if slopes.any() else 1.0
    # Importing scipy.stats for this would take longer than injecting the noise.
    t = slopes.mean() / np.sqrt(slopes.var(ddof=1) / len(slopes))
    return float(2 * scipy.special.stdtr(len(slopes) - 1, -abs(t)))


def measurement_table(measurements: Sequence[Measurement]) -> pa.Table:
    """All the measurements, with one row for each replicate and level."""
    replicates = [np.full(len(measurement.levels), number) for number, measurement in enumerate(measurements)]
    return pa.table(
        {
            "bootstrap": np.concatenate(replicates),
            "level": np.concatenate([measurement.levels for measurement in measurements]),
            "realised": np.concatenate([measurement.realised for measurement in measurements]),
            "disagreement": np.concatenate([measurement.disagreement for measurement in measurements]),
        }
    )


def _curve(table: pa.Table) -> list[CurvePoint]:
    """Average the measurements within equal bins of noise level."""
    level = table["level"].to_numpy()
    realised = table["realised"].to_numpy()
    disagreement = table["disagreement"].to_numpy()
    bins = (level / MAX_LEVEL * _CURVE_POINTS).astype(int)
    points = []
    for number in np.unique(bins):
        in_bin = bins == number
        point = CurvePoint(
            level=level[in_bin].mean(),
            realised=realised[in_bin].mean(),
            disagreement=disagreement[in_bin].mean(),
            deviation=disagreement[in_bin].std(),
        )
        points.append(point)
    return points


def _cluster_table(bootstraps: Bootstraps, classes: Sequence[str]) -> ClusterTable:
    """Cut the first replicate's table down to the largest classes, and the clusters that hold most of them."""
    shown_classes = np.sort(_largest(bootstraps.table.sum(axis=0)))
    counts = bootstraps.table[:, shown_classes]
    largest_clusters = _largest(counts.sum(axis=1))
    # In the order of the classes that they stand for, so that agreement lies on the diagonal.
    shown_clusters = largest_clusters[np.argsort(bootstraps.pseudo_labels[largest_clusters], kind="stable")]
    return ClusterTable(
        classes=[classes[code] for code in shown_classes],
        clusters=shown_clusters.tolist(),
        counts=counts[shown_clusters].astype(int).tolist(),
    )


def _largest(sizes: np.ndarray) -> np.ndarray:
    """The positions of the sizes that are large enough to show, largest first."""
    return np.argsort(-sizes, kind="stable")[:_MAX_SHOWN]
