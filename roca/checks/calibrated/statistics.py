"""The measures of the trace that a labelling leaves in P(X).

To add one, write its function and give it a record in STATISTICS.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from roca.checks.calibrated.denoiser import Denoised
from roca.checks.calibrated.labels import Labels
from roca.learning.linear_algebra import leading_directions, orthonormal

# Added to each class's variances in the mixture, so that a class with tied rows keeps a finite density.
_VARIANCE_FLOOR = 0.02
# A class this far below a row's best, in log density, adds nothing. The floor keeps float32 from underflowing.
_MIN_LOG_RATIO = -60
# From here on, the decomposition of the scores is most of what a labelling costs.
_MANY_CLASSES = 128


@dataclass(frozen=True)
class TraceStatistic:
    """One measure of how well a labelling fits P(X). A higher value is a better fit."""

    # Its key in report.json.
    name: str
    # What a high value means, in the report's words.
    title: str
    measure: Callable[[Denoised], float]
    # Whether it grows in step with the signal, so that a surrogate's value is rescaled to the real labels' signal.
    scales_with_signal: bool


def association(labelling: Denoised) -> float:
    """The mean φ² between the labels and the clusterings."""
    return labelling.given.association


def gap(labelling: Denoised) -> float:
    """The share of the scores' variance that lies between the predicted classes, as a mean over their directions."""
    given = labelling.given
    rank = min(given.degrees_of_freedom, given.geometry.linear.shape[1])
    if given.classes < _MANY_CLASSES:
        directions, _ = orthonormal(labelling.scores, rank)
    else:
        directions = leading_directions(labelling.scores, rank)
    between_classes = np.square(labelling.predicted.project(directions)).sum(dtype=float)
    return float(between_classes / max(1, directions.shape[1]))


def mixture(labelling: Denoised) -> float:
    """The rows' mean log density under one Gaussian per class, up to a constant."""
    coefficients = _gaussian_coefficients(labelling.given)
    # (classes, rows)
    log_densities = coefficients.astype(np.float32) @ labelling.given.geometry.quadratic.T
    best = log_densities.max(axis=0)
    ratios = np.exp(np.maximum(log_densities - best, _MIN_LOG_RATIO))
    return float((best + np.log(ratios.sum(axis=0))).mean(dtype=float))


def _gaussian_coefficients(labels: Labels) -> np.ndarray:
    """Fit a Gaussian to each class of two rows or more.

    Returns the log of its share times its density, as coefficients of the geometry's quadratic terms: (classes, terms).
    """
    dimensions = labels.geometry.mixture_dimensions
    moments = labels.sum_by_class(labels.geometry.quadratic)[labels.counts >= 2].astype(float)
    counts = moments[:, 0]
    sums = moments[:, 1 : dimensions + 1]
    products = moments[:, dimensions + 1 :].reshape(-1, dimensions, dimensions)

    means = sums / counts[:, None]
    scatter = products - counts[:, None, None] * means[:, :, None] * means[:, None, :]
    # Shrunk towards the covariance of all rows, the identity, as if by one more row per dimension.
    identity = np.eye(dimensions)
    shrunk = (scatter + dimensions * identity) / (counts + dimensions)[:, None, None]
    covariance = shrunk + _VARIANCE_FLOOR * identity
    precision = np.linalg.inv(covariance)
    log_determinant = np.linalg.slogdet(covariance).logabsdet

    linear = np.einsum("cij,cj->ci", precision, means)
    constant = np.log(counts / labels.rows) - (log_determinant + (linear * means).sum(axis=1)) / 2
    quadratic = -precision.reshape(len(counts), -1) / 2
    return np.hstack([constant[:, None], linear, quadratic])


def manifold(labelling: Denoised) -> float:
    """How much of the labels the smoothest functions on the neighbour graph explain."""
    given = labelling.given
    return given.explained_by(given.geometry.smooth)


def neighbour_agreement(labelling: Denoised) -> float:
    """How often neighbours get the same predicted label, summed over the classes.

    This is tr(Yᵀ A Y) for the neighbour average A, near enough: a constant shared by all labellings is left out.
    """
    predicted = labelling.predicted
    y = predicted.y
    agreement = (y[predicted.geometry.nearest] == y[:, None]).mean(axis=1)
    return float((agreement / predicted.counts[y]).sum() - 1)


STATISTICS = (
    TraceStatistic(
        name="association",
        title="Clusters agree with the labels",
        measure=association,
        scales_with_signal=True,
    ),
    TraceStatistic(
        name="gap",
        title="The classes part where rows are sparse",
        measure=gap,
        scales_with_signal=False,
    ),
    TraceStatistic(
        name="mixture",
        title="The classes describe the density",
        measure=mixture,
        scales_with_signal=False,
    ),
    TraceStatistic(
        name="manifold",
        title="The labels vary slowly across the data",
        measure=manifold,
        scales_with_signal=True,
    ),
    TraceStatistic(
        name="neighbours",
        title="Neighbours get the same predicted label",
        measure=neighbour_agreement,
        scales_with_signal=False,
    ),
)


def trace(labelling: Denoised, rescale: float = 1.0) -> np.ndarray:
    """Measure each of STATISTICS, in order: (statistics,). `rescale` multiplies those that scale with the signal."""
    values = []
    for statistic in STATISTICS:
        value = statistic.measure(labelling)
        if statistic.scales_with_signal:
            value *= rescale
        values.append(value)
    return np.array(values)
