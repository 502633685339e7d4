"""Predict a warped number, and how far from that it usually lies. Every prediction here is (rows,)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from roca.learning.forest import fit_forest
from roca.learning.numbers.warp import log_student, robust_deviation
from roca.learning.ridge import fit_kernel_ridge, fit_ridge
from roca.learning.training import Learner, Training

# In deviations of the warped numbers. A wild one must not bend the first fit.
_FURTHEST = 5
# In deviations of the residuals. A label further off teaches nothing in the second fit.
_TAUGHT = 3.5
_QUICK_SHARE_PER_TREE = 0.4
_THOROUGH_ROWS_PER_LEAF = 2
_ROWS_PER_LEAF_OF_SPREAD = 15
# No row's spread is less than this share of the usual one.
_LEAST_SPREAD = 0.25


class Expected(NamedTuple):
    centre: np.ndarray
    spread: np.ndarray


@dataclass(frozen=True)
class Regression:
    """A line, and a weighted sum of other learners. Some of those have learnt only what the line leaves."""

    line: Learner
    # Each gets the line's prediction as one more column.
    others: Sequence[Learner]
    # The line's comes first.
    weights: np.ndarray
    intercept: float

    def predict(self, x: np.ndarray) -> np.ndarray:
        linear = self.line.predict(x)
        extended = _extended(x, linear)
        predictions = np.hstack([linear, *(learner.predict(extended) for learner in self.others)])
        return predictions @ self.weights + self.intercept


def fit_quickly(training: Training, rng: np.random.Generator) -> tuple[Regression, np.ndarray]:
    """A line and a forest of its residuals. Also gives the held-out predictions."""
    training = replace(training, y=np.clip(training.y, -_FURTHEST, _FURTHEST))
    line, linear = fit_ridge(training)
    left = replace(training, x=_extended(training.x, linear), y=training.y - linear[:, 0])
    forest, bends = fit_forest(left, rng, largest_share=_QUICK_SHARE_PER_TREE)
    # Where the line leaves only noise, the forest would add to it.
    share = float(np.clip(bends[:, 0] @ left.y / max(bends[:, 0] @ bends[:, 0], 1e-12), 0, 1))
    return Regression(line, [forest], np.array([1, share]), 0.0), (linear + share * bends)[:, 0].astype(float)


def fit_thoroughly(training: Training, rng: np.random.Generator) -> tuple[Regression, np.ndarray]:
    """It is fitted twice, and the second time without the labels that lay far off. Also gives held-out predictions."""
    _, first = fit_quickly(training, rng)
    residuals = training.y - first
    _, spread = fit_spread(training, first, rng)
    y = np.where(np.abs(residuals) > _TAUGHT * spread, first, np.clip(training.y, -_FURTHEST, _FURTHEST))
    line, linear = fit_ridge(replace(training, y=y))
    whole = replace(training, x=_extended(training.x, linear), y=y)
    left = replace(whole, y=y - linear[:, 0])
    fitted = [
        fit_forest(whole, rng, _THOROUGH_ROWS_PER_LEAF),
        fit_forest(left, rng, _THOROUGH_ROWS_PER_LEAF),
        fit_kernel_ridge(left, rng),
    ]
    held_out = np.hstack([linear, *(each.held_out for each in fitted)]).astype(float)
    means = held_out.mean(axis=0)
    weights, _ = scipy.optimize.nnls(held_out - means, y - y.mean())
    intercept = float(y.mean() - means @ weights)
    return Regression(line, [each.learner for each in fitted], weights, intercept), held_out @ weights + intercept


@dataclass(frozen=True)
class Spread:
    """The deviation of a row's noise, as a power of what a forest expects of its residual's size."""

    forest: Learner
    usual: float
    power: float
    factor: float

    def predict(self, x: np.ndarray, centre: np.ndarray) -> np.ndarray:
        return self.of_sizes(self.forest.predict(_extended(x, centre[:, None]))[:, 0])

    def of_sizes(self, sizes: np.ndarray) -> np.ndarray:
        return self.usual * self.factor * np.maximum(sizes.astype(float), _LEAST_SPREAD) ** self.power


def fit_spread(training: Training, centre: np.ndarray, rng: np.random.Generator) -> tuple[Spread, np.ndarray]:
    """`centre` holds held-out predictions. Also gives each row's held-out spread."""
    residuals = training.y - centre
    usual = robust_deviation(residuals)
    sizes = np.minimum(np.abs(residuals) / usual, _TAUGHT)
    of_sizes = replace(training, x=_extended(training.x, centre[:, None]), y=sizes)
    forest, expected = fit_forest(of_sizes, rng, _ROWS_PER_LEAF_OF_SPREAD, _QUICK_SHARE_PER_TREE)

    def with_power(power: float) -> Spread:
        unscaled = Spread(forest, usual, power, factor=1)
        return replace(unscaled, factor=robust_deviation(residuals / unscaled.of_sizes(expected[:, 0])))

    def log_likelihood(spread: Spread) -> float:
        deviations = spread.of_sizes(expected[:, 0])
        return float(np.mean(log_student(residuals / deviations) - np.log(deviations)))

    best = max(map(with_power, (0, 0.5, 1, 1.5)), key=log_likelihood)
    return best, best.of_sizes(expected[:, 0])


def _extended(x: np.ndarray, column: np.ndarray) -> np.ndarray:
    return np.hstack([x, column], dtype=np.float32)
