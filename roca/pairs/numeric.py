"""How well each model of two numbers fits in one direction: additive noise, noise that widens, and a distortion.

Each leaves a noise, which is independent of the cause if the model is right. The entropies of cause and noise then
add up to that of the pair, and otherwise to more.
"""

import zlib
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from roca.pairs.hsic import HSIC_ROWS, IndependenceTest, independence_test
from roca.pairs.post_nonlinear import find_distortion
from roca.pairs.splines import Spline
from roca.runtime.seeding import stream

NumericModel = Literal["additive", "widening", "post-nonlinear"]

# Each spline has one of these numbers of knots, or is a line or a constant.
_KNOTS = (2, 3, 5, 8, 12)
_ROWS_PER_KNOT = 12
_MOST_LEVERAGE = 0.9
# No row's spread is less than this share of the mean one.
_LEAST_SPREAD = 0.1
_TINY = 1e-9
# The additive model is named unless another has this much less entropy for each row.
_LEAST_GAIN = 0.03


class Fit(NamedTuple):
    # Of cause and noise together, for each row.
    entropy: float
    test: IndependenceTest


class Fits(NamedTuple):
    by_model: dict[NumericModel, Fit]
    # Of the post-nonlinear model's likeliest fit to the ranks alone.
    length_of_ranks: float
    # The additive model's error, as a share of the effect's range.
    relative_error: float

    @property
    def least_entropy(self) -> float:
        return min(fit.entropy for fit in self.by_model.values())

    @property
    def best_model(self) -> NumericModel:
        return min(self.by_model, key=lambda name: self.by_model[name].entropy + _LEAST_GAIN * (name != "additive"))


def fit_numbers(cause: np.ndarray, effect: np.ndarray) -> Fits:
    """Both variables are standardised, have no ties, and come in random order."""
    bases = _bases(cause)
    of_cause = _entropy(cause)

    def fit(noise: np.ndarray, log_slope: float = 0) -> Fit:
        """`log_slope` is the mean for the function that takes the effect to the noise."""
        return Fit(of_cause + _entropy(noise) - log_slope, independence_test(cause[:HSIC_ROWS], noise[:HSIC_ROWS]))

    residuals = effect - _held_out(bases, effect)
    spread = _spread(bases, residuals)
    # Rows with little noise should have more say in the function (Strobl and Lasko 2022).
    weighted = effect - _held_out(bases, effect, 1 / spread)
    spread = _spread(bases, weighted)
    # This model is blind to how either variable is stretched, and on normal scores its fit is so too.
    scores = normal_scores(effect)
    distortion, length = find_distortion(normal_scores(cause), scores)
    log_slope = distortion.log_slope_of_undoing(scores).mean() + _entropy(scores) - _entropy(effect)
    undone = distortion.undo(scores)
    fits: dict[NumericModel, Fit] = {
        "additive": fit(residuals),
        "widening": fit(weighted / spread, -np.log(spread).mean()),
        "post-nonlinear": fit(undone - _held_out(bases, undone), log_slope),
    }
    return Fits(fits, length, float(residuals.std() / np.ptp(effect)) + _TINY)


def is_linear_both_ways(x: np.ndarray, y: np.ndarray, alpha: float) -> bool:
    """Whether a line leaves an independent noise either way, as it does for linear Gaussian or unrelated variables."""
    for cause, effect in ((x, y), (y, x)):
        residuals = effect - np.polyval(np.polyfit(cause, effect, 1), cause)
        if independence_test(cause[:HSIC_ROWS], residuals[:HSIC_ROWS]).p_value < alpha:
            return False
    return True


def without_ties(values: np.ndarray, seed: int) -> np.ndarray:
    """Standardise the values, and spread rounded ones over their rounding step, since ties have no entropy."""
    # They are scaled down first, so that the squares of huge values do not overflow.
    values = values / np.abs(values).max()
    # The draw is seeded by the values, so that swapping x and y only mirrors the answer.
    rng = stream(seed, "ties", zlib.crc32(np.argsort(values, kind="stable").tobytes()))
    values = values + np.median(np.diff(np.unique(values))) * rng.uniform(-0.5, 0.5, len(values))
    return (values - values.mean()) / values.std()


def normal_scores(values: np.ndarray) -> np.ndarray:
    return stats.norm.ppf(stats.rankdata(values) / (len(values) + 1))


def _bases(cause: np.ndarray) -> list[np.ndarray]:
    """A long tail would leave a spline of the values free to swing, so splines of their ranks are tried too."""
    ranks = normal_scores(cause)
    counts = [count for count in _KNOTS if count * _ROWS_PER_KNOT <= len(cause)]
    splines = [Spline.basis(Spline.knots_for(own, count), own) for own in (cause, ranks) for count in counts]
    return [np.ones((len(cause), 1)), np.column_stack([np.ones(len(cause)), cause]), *splines]


def _held_out(bases: list[np.ndarray], values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """Each value's prediction from all other rows, on the basis that predicts best."""
    weighted = values * weights
    residuals = []
    for basis in bases:
        directions = np.linalg.qr(basis * np.reshape(weights, (-1, 1))).Q
        leverage = np.minimum(np.square(directions).sum(axis=1), _MOST_LEVERAGE)
        residuals.append((weighted - directions @ (directions.T @ weighted)) / (1 - leverage))
    return values - min(residuals, key=lambda own: np.abs(own).sum()) / weights


def _spread(bases: list[np.ndarray], residuals: np.ndarray) -> np.ndarray:
    sizes = np.abs(residuals)
    return np.maximum(_held_out(bases, sizes), _LEAST_SPREAD * sizes.mean() + _TINY)


def _entropy(values: np.ndarray) -> float:
    """By the spacings of the sorted values (Ebrahimi et al. 1994)."""
    jitter = np.linspace(0, _TINY, len(values))
    return float(stats.differential_entropy(np.sort(values) + jitter, method="ebrahimi"))
