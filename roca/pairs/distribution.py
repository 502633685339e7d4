"""A distribution on the real line."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

# A larger sample is summarised by this many quantiles, which bounds the cost of the density.
_MAX_POINTS = 400
# The density divides by the blur, so even a constant sample gets some.
_MIN_BLUR = 1e-12
# A value far from all that were seen is unlikely, not impossible: this share of the density is a Cauchy tail.
_TAIL_SHARE = 1e-3
_TABLE_SIZE = 2048
# This many blurs beyond the outermost points, only the tail is left.
_TABLE_MARGIN = 8


@dataclass(frozen=True)
class Distribution:
    """A distribution made of weighted points, each blurred by a Gaussian.

    Parameters
    ----------
    points : ndarray of shape (points,)
        The centres of the Gaussians.
    weights : ndarray of shape (points,)
        The probability of each point. They sum to 1.
    blur : float
        The standard deviation of each Gaussian.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import Distribution
    >>> two_peaks = Distribution(points=np.array([0.0, 8.0]), weights=np.array([0.5, 0.5]), blur=3.0)
    >>> two_peaks.mean
    4.0
    >>> two_peaks.deviation
    5.0
    """

    points: np.ndarray
    weights: np.ndarray
    blur: float

    @classmethod
    def of(cls, sample: np.ndarray) -> Self:
        """Make a kernel estimate that keeps the mean and variance of a sample of shape (rows,)."""
        count = min(len(sample), _MAX_POINTS)
        quantiles = np.quantile(sample, (np.arange(count) + 0.5) / count, method="inverted_cdf")
        # The blur as a share of the sample's deviation. It falls with the rows as in Silverman's rule.
        relative_blur = 0.7 * len(sample) ** -0.2
        # The points are drawn together by as much variance as the blur adds.
        points = sample.mean() + (quantiles - quantiles.mean()) * np.sqrt(1 - relative_blur**2)
        blur = max(relative_blur * sample.std(), _MIN_BLUR)
        return cls(points=points, weights=np.full(count, 1 / count), blur=blur)

    @property
    def mean(self) -> float:
        """The expected value."""
        return float(self.weights @ self.points)

    @property
    def deviation(self) -> float:
        """The standard deviation, with the blur included."""
        variance_of_points = self.weights @ np.square(self.points - self.mean)
        return float(np.sqrt(variance_of_points + self.blur**2))

    def density(self, values: ArrayLike) -> np.ndarray:
        """The probability density at each of the values, in their shape."""
        values = np.asarray(values)
        return (1 - _TAIL_SHARE) * self._body_density(values) + _TAIL_SHARE * self._tail_density(values)

    def sample(self, size: int, *, seed: int = 0) -> np.ndarray:
        """Draw `size` values."""
        rng = np.random.default_rng(seed)
        points = rng.choice(self.points, size, p=self.weights)
        return points + rng.normal(0, self.blur, size)

    def _body_density(self, values: np.ndarray) -> np.ndarray:
        """The density of the blurred points. It is tabulated, because it is asked for on whole grids of values."""
        margin = _TABLE_MARGIN * self.blur
        grid = np.linspace(self.points.min() - margin, self.points.max() + margin, _TABLE_SIZE)
        kernels = np.exp(-0.5 * np.square((grid[:, None] - self.points) / self.blur))
        table = kernels @ self.weights / (self.blur * np.sqrt(2 * np.pi))
        return np.interp(values, grid, table, left=0, right=0)

    def _tail_density(self, values: np.ndarray) -> np.ndarray:
        """The density of a Cauchy distribution, centred on the mean and scaled by the deviation."""
        return 1 / (np.pi * self.deviation * (1 + np.square((values - self.mean) / self.deviation)))
