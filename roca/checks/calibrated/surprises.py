"""What a forest cannot learn of the labels, and whether similar rows share it.

A rule's noise is independent of the features, so one surprising label says nothing of the next row's. Classes that
produce the features come in small families, such as one writer's digits, which surprise a model together.
"""

import math

import numpy as np
import scipy

from roca.checks.calibrated.graph import nearest_rows
from roca.checks.calibrated.labels import Labels
from roca.learning.forest import Bag, Forest, TreeShape, grow_forest
from roca.learning.training import Training

TOPICS = {
    "surprises": "whether similar rows have the same surprising labels",
    "families": "whether the very nearest rows share a label far more often than the next",
    "thresholds": "whether the label follows thresholds on single columns",
    "spreads": "whether the spread of each column helps to tell the class",
    "borders": "whether the surprising labels lie at the borders between the classes",
}
_FIGURES = (
    *("surprises.nearest", "surprises.whitened", "surprises.weak_columns"),
    *("families.drop", "thresholds.gain", "spreads.gain", "borders.sure_errors"),
)
# These bound the time. The smaller classes count as one.
_MOST_ROWS = 2000
_MOST_COLUMNS = 200
_MOST_CLASSES = 10
_NEIGHBOURS = 10
_TREES = 30
_ROWS_PER_LEAF = 3
_MOST_FEATURES_PER_SPLIT = 40
# Whitening leaves alone the directions that have less variance than this.
_LEAST_VARIANCE = 0.1
# A class's variance leans on that of all classes, as if on so many more rows.
_BORROWED_ROWS = 5
_VARIANCE_FLOOR = 0.05
# Keeps the ratio of two learners that explain nothing near 1.
_LEAST_EXPLAINED = 0.02
_TINY = 1e-9


def measure_surprises(labels: Labels, rng: np.random.Generator) -> dict[str, float]:
    z, y = _bounded(labels, rng)
    if not z.shape[1] or y.max() == 0 or len(y) <= _NEIGHBOURS + 1:
        return dict.fromkeys(_FIGURES, 0.0)
    given = np.eye(y.max() + 1)[y]
    centred = given - given.mean(axis=0)
    forest, votes = _held_out_votes(z, y, rng)
    surprises = given - votes
    nearest = nearest_rows(z, _NEIGHBOURS, rng)
    importances = np.sum([tree.feature_importances_ for tree in forest.trees], axis=0)
    weak = z[:, np.argsort(importances)[: math.ceil(z.shape[1] / 2)]]
    rotation = np.linalg.qr(rng.normal(size=(z.shape[1], z.shape[1]))).Q.astype(np.float32)
    figures = (
        _shared(surprises, nearest[:, :1]),
        _shared(surprises, nearest_rows(_whitened(z), 3, rng)),
        _shared(surprises, nearest_rows(weak, 5, rng)),
        _shared(centred, nearest[:, :2]) - _shared(centred, nearest[:, 5:]),
        _log_gain(votes, _held_out_votes(z @ rotation, y, rng)[1], centred),
        _log_gain(*_naive_bayes(z, given), centred),
        _sure_errors(votes, y),
    )
    return dict(zip(_FIGURES, figures, strict=True))


def _bounded(labels: Labels, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some rows and columns, standardised, and their classes from the largest down."""
    x = labels.geometry.x
    rows = rng.permutation(labels.rows)[:_MOST_ROWS]
    x = x[np.ix_(rows, np.linspace(0, x.shape[1] - 1, min(x.shape[1], _MOST_COLUMNS)).astype(int))]
    x = x[:, np.ptp(x, axis=0) > 0].astype(float)
    ranks = np.argsort(np.argsort(-np.bincount(labels.y[rows]), kind="stable"))
    z = np.ascontiguousarray((x - x.mean(axis=0)) / x.std(axis=0), np.float32)
    return z, np.minimum(ranks[labels.y[rows]], _MOST_CLASSES - 1)


def _held_out_votes(z: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> tuple[Forest, np.ndarray]:
    halves = (rng.random(len(y)) < 0.5 for _ in range(_TREES))
    shape = TreeShape(_ROWS_PER_LEAF, min(z.shape[1], _MOST_FEATURES_PER_SPLIT))
    training = Training(z, y, int(y.max()) + 1, groups=np.arange(len(y)))
    forest, votes = grow_forest(training, (Bag(half, ~half) for half in halves), shape, rng, kept_trees=_TREES)
    assert isinstance(forest, Forest), "a forest was grown"
    return forest, votes


def _shared(values: np.ndarray, neighbours: np.ndarray) -> float:
    """The correlation between a row's values and those of its neighbours."""
    return float((values * values[neighbours].mean(axis=1)).sum() / (np.square(values).sum() + _TINY))


def _whitened(z: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(z.T @ z / len(z))
    return z @ (axes / np.sqrt(variances + _LEAST_VARIANCE))


def _log_gain(probabilities: np.ndarray, rival: np.ndarray, centred: np.ndarray) -> float:
    """How much more of the labels one learner explains than another."""

    def explained(own: np.ndarray) -> float:
        own = own - own.mean(axis=0)
        correlation = (own * centred).sum() / (np.linalg.norm(own) * np.linalg.norm(centred) + _TINY)
        return max(correlation, 0) ** 2 + _LEAST_EXPLAINED

    return float(np.log(explained(probabilities) / explained(rival)))


def _naive_bayes(z: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes' probabilities where each has its own spread in each column, and where only its mean differs."""
    counts = given.sum(axis=0)[:, None]
    means = given.T @ z / counts
    squares = np.square(z - given @ means)
    own = (given.T @ squares + _BORROWED_ROWS * squares.mean(axis=0)) / (counts + _BORROWED_ROWS) + _VARIANCE_FLOOR

    def probabilities(variances: np.ndarray) -> np.ndarray:
        costs = (np.square(z[:, None] - means) / variances + np.log(variances)).sum(axis=2)
        return scipy.special.softmax(np.log(counts.T) - costs / 2, axis=1)

    return probabilities(own), probabilities(np.ones_like(own))


def _sure_errors(votes: np.ndarray, y: np.ndarray) -> float:
    """The log of the share of the errors that fall on the half of the rows of which the forest is surest."""
    second, best = np.sort(votes, axis=1)[:, -2:].T
    is_wrong = votes.argmax(axis=1) != y
    is_sure = best - second > np.median(best - second)
    return float(np.log(((is_wrong & is_sure).sum() + 1) / (is_wrong.sum() + 2)))
