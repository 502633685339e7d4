"""The shape of a labelling's trace: which columns and directions carry it, and how the classes lie.

Unlike the statistics, these have no p-value and no better side. The fitted model finds out which way each points.
To add one, write its function, give it a record in SHAPES, and fit the model again.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from roca.checks.calibrated.denoiser import Denoised
from roca.checks.calibrated.labels import MIN_SIGNAL, Labels

# A labelling that no line explains must not divide by zero. This is a share of its signal.
_LEAST_LINEAR = 0.02
# Beyond these, a moment tells of a few outliers.
_MOST_SKEW = 2.0
_MOST_KURTOSIS = 20.0
# A column counts as half touched once the label explains this share of what it explains of the strongest one.
_HALF_TOUCHED = 0.1
_VARIANCE_FLOOR = 0.02
_TINY = 1e-12


@dataclass(frozen=True)
class Shape:
    name: str
    # What it measures, in the report's words.
    title: str
    measure: Callable[[Denoised], float]


def _linear(labels: Labels) -> float:
    return max(labels.learnt.linear, _LEAST_LINEAR * labels.signal)


def _log_ratio(value: float, reference: float) -> float:
    return float(np.log(max(value, _LEAST_LINEAR * reference) / reference))


def _evenness(amounts: np.ndarray) -> float:
    """The log of the share of the columns that hold these amounts, in effect."""
    amounts = amounts + _TINY
    return float(np.log(amounts.sum() ** 2 / (len(amounts) * np.square(amounts).sum())))


def spread(labelling: Denoised) -> float:
    """Effects are many, and each tells a little. Causes are few."""
    return _evenness(labelling.given.column_strengths)


def breadth(labelling: Denoised) -> float:
    """The share of the columns that the label touches. Unlike `spread`, it counts weak columns nearly in full."""
    strengths = labelling.given.column_strengths
    return float((strengths / (strengths + _HALF_TOUCHED * strengths.max() + _TINY)).mean())


def redundancy(labelling: Denoised) -> float:
    """What the columns explain one by one, over what they explain together."""
    labels = labelling.given
    return _log_ratio(labels.column_strengths.sum(), _linear(labels))


def top(labelling: Denoised) -> float:
    """What the strongest column explains, over what all do."""
    labels = labelling.given
    return _log_ratio(labels.column_strengths.max(), _linear(labels))


def nonlinearity(labelling: Denoised) -> float:
    labels = labelling.given
    return float(np.log(labels.signal / _linear(labels)))


def decorrelation(labelling: Denoised) -> float:
    """The mean squared correlation between columns, over the same within the classes."""
    labels = labelling.given
    columns = labels.geometry.columns
    if not columns.pairs.any():
        return 0.0
    scaled_means = labels.project(columns.z)
    within = columns.correlations - scaled_means @ scaled_means.T / labels.rows
    deviations = np.sqrt(np.maximum(np.diag(within), _VARIANCE_FLOOR))
    within /= np.outer(deviations, deviations)
    chance = 2 / labels.rows
    overall = np.square(columns.correlations[columns.pairs]).mean()
    return float(np.log((overall + chance) / (np.square(within[columns.pairs]).mean() + chance)))


def spectrum(labelling: Denoised) -> float:
    """The mean log variance of the principal directions, weighted by what each explains, in their deviations."""
    labels = labelling.given
    geometry = labels.geometry
    explained = np.square(labels.project(geometry.linear)).sum(axis=1, dtype=float)
    weights = np.maximum(explained - labels.degrees_of_freedom / labels.rows, 0) + _TINY
    logs = np.log(geometry.variances + _VARIANCE_FLOOR * geometry.variances.mean())
    return float((np.average(logs, weights=weights) - logs.mean()) / (logs.std() + _VARIANCE_FLOOR))


def scatter(labelling: Denoised) -> float:
    """How much the classes differ in the columns' spread, over how much they differ in their means."""
    labels = labelling.given
    columns = labels.geometry.columns
    z = columns.z
    means = labels.sum_by_class(z) / np.maximum(labels.counts, 1).astype(np.float32)[:, None]
    distances = np.abs(z - means[labels.y])
    distances -= distances.mean(axis=0)
    in_spread = labels.between_classes(distances)
    in_means = labels.between_classes(z)
    # The spread of a column with two values follows from its mean.
    floor = _LEAST_LINEAR * in_means.sum() + MIN_SIGNAL
    return float(np.log((in_spread[columns.is_graded].sum() + floor) / (in_means[columns.is_graded].sum() + floor)))


def _own_score_moment(labelling: Denoised, order: int) -> np.ndarray:
    """A standardised moment of each class's score among its own rows: (classes,)."""
    labels = labelling.given
    own = labelling.scores[np.arange(labels.rows), labels.y].astype(float)

    def class_means(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels.y, values, labels.classes) / np.maximum(labels.counts, 1)

    centred = own - class_means(own)[labels.y]
    standardised = centred / (np.sqrt(class_means(centred * centred)) + _TINY)[labels.y]
    # A product is several times faster than a power.
    return class_means(np.prod([standardised] * order, axis=0))


def skew(labelling: Denoised) -> float:
    """A class that was cut from a score is short on the side of the cut."""
    skews = np.clip(_own_score_moment(labelling, 3), -_MOST_SKEW, _MOST_SKEW)
    return float(skews @ labelling.given.class_shares)


def tails(labelling: Denoised) -> float:
    kurtoses = np.clip(_own_score_moment(labelling, 4), 1, _MOST_KURTOSIS)
    return float(np.log(kurtoses) @ labelling.given.class_shares)


def locality(labelling: Denoised) -> float:
    """How often neighbours share the given label, against the signal."""
    labels = labelling.given
    agreement = (labels.y[labels.geometry.nearest] == labels.y[:, None]).mean(axis=1)
    return _log_ratio((agreement / labels.counts[labels.y]).sum() - 1, labels.signal)


def sparsity(labelling: Denoised) -> float:
    """As `spread`, for the columns' weights in a linear rule."""
    columns = labelling.given.geometry.columns
    weights = columns.precision @ labelling.given.project(columns.z)
    return _evenness(np.square(weights).sum(axis=1))


def suppression(labelling: Denoised) -> float:
    """The cosine between what the columns tell alone, and their weights in a linear rule."""
    columns = labelling.given.geometry.columns
    alone = labelling.given.project(columns.z)
    weights = columns.precision @ alone
    return float((alone * weights).sum() / (np.linalg.norm(alone) * np.linalg.norm(weights) + _TINY))


SHAPES = (
    Shape("spread", "how evenly the columns share the trace of the label", spread),
    Shape("breadth", "how many of the columns the label touches", breadth),
    Shape("redundancy", "how far the columns repeat each other's news of the label", redundancy),
    Shape("top", "how much the strongest column tells alone", top),
    Shape("nonlinearity", "how far the borders between the classes bend", nonlinearity),
    Shape("decorrelation", "how much of the columns' correlation the label explains", decorrelation),
    Shape("spectrum", "whether the label follows the data's main directions", spectrum),
    Shape("scatter", "how much the classes differ in their spread", scatter),
    Shape("skew", "whether the classes look cut from one score", skew),
    Shape("tails", "how far each class trails off", tails),
    Shape("locality", "how often similar rows share a label", locality),
    Shape("sparsity", "how many columns a rule for the label needs", sparsity),
    Shape("suppression", "whether the columns tell the same alone as together", suppression),
)


def measure_shapes(labelling: Denoised) -> np.ndarray:
    """Each of SHAPES, in order: (shapes,)."""
    return np.array([shape.measure(labelling) for shape in SHAPES])
