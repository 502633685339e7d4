"""The scale on which a number's noise is most nearly even: its own, a logarithm's, or one between."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roca.learning.ridge import fit_ridge
from roca.learning.training import Training
from roca.table.conditioning import quantiles

# As multiples of the numbers' typical size. The scale is straight below the bend, and a logarithm above it.
_BENDS = (1e6, 2.0, 0.5, 0.1, 0.01)
# A curved scale must gain this much log-likelihood for each row.
_LEAST_GAIN = 0.01
_MOST_ROWS = 2000
# Student's curve with so many degrees of freedom stands for real residuals, which have long tails.
DEGREES_OF_FREEDOM = 4
# The median size of a normal variable, in deviations.
_MEDIAN_SIZE = 0.6745
# The exponential of a larger number would overflow.
_FURTHEST = 600
_TINY = 1e-9


def robust_deviation(residuals: np.ndarray) -> float:
    """The deviation of normal residuals, whatever a few wild ones do. It stays above 0 where most of them are 0."""
    sizes = np.abs(residuals)
    middle, high = quantiles(sizes, (0.5, 0.9))
    return max(float(middle) / _MEDIAN_SIZE, float(high) / 4, float(sizes.mean()) / 100, _TINY)


def log_student(deviations: np.ndarray) -> np.ndarray:
    """The log density of Student's curve."""
    return np.log(3 / 8) - (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(np.square(deviations) / DEGREES_OF_FREEDOM)


@dataclass(frozen=True)
class Warp:
    """An inverse hyperbolic sine, standardised. Unlike a logarithm, it takes zeros and negative numbers."""

    bend: float
    centre: float
    deviation: float

    @classmethod
    def of(cls, numbers: np.ndarray, bend: float) -> Self:
        bent = np.arcsinh(numbers / bend)
        low, centre, high = quantiles(bent, (0.05, 0.5, 0.95)).tolist()
        return cls(bend, centre, (high - low) / 3.3 or float(bent.std()) or 1.0)

    def apply(self, numbers: np.ndarray) -> np.ndarray:
        return (np.arcsinh(numbers / self.bend) - self.centre) / self.deviation

    def undo(self, warped: np.ndarray) -> np.ndarray:
        return self.bend * np.sinh(np.clip(warped.astype(float) * self.deviation + self.centre, -_FURTHEST, _FURTHEST))

    def rounded(self, numbers: np.ndarray) -> np.ndarray:
        """To the digits that mean something: to about a thirtieth of how much the labels vary at that size."""
        powers = np.floor(np.log10(np.exp(-self.log_slope(numbers)) / 10)).astype(int)
        return np.array(
            [round(number, -power) for number, power in zip(numbers.tolist(), powers.tolist(), strict=True)]
        )

    def log_slope(self, numbers: np.ndarray) -> np.ndarray:
        return -np.log(np.hypot(numbers, self.bend) * self.deviation)


def find_warp(x: np.ndarray, numbers: np.ndarray) -> Warp:
    """The one under which a linear model makes the numbers likeliest (Box and Cox 1964)."""
    step = 1 + len(numbers) // _MOST_ROWS
    sizes = np.abs(numbers[numbers != 0])
    size = float(np.median(sizes)) if len(sizes) else 1.0
    straight, *curved = (Warp.of(numbers, bend * size) for bend in _BENDS)

    def log_likelihood(warp: Warp) -> float:
        own = numbers[::step]
        warped = warp.apply(own)
        _, held_out = fit_ridge(Training(x[::step], np.clip(warped, -5, 5), 1, np.arange(len(own))))
        residuals = warped - held_out[:, 0]
        deviation = robust_deviation(residuals)
        # A sharp bend would gain without end from a pile of zeros.
        slopes = warp.log_slope(np.maximum(np.abs(own), quantiles(np.append(sizes, size), 0.05)))
        return float(np.mean(log_student(residuals / deviation) + slopes) - np.log(deviation))

    best = max(curved, key=log_likelihood)
    return best if log_likelihood(best) > log_likelihood(straight) + _LEAST_GAIN else straight
