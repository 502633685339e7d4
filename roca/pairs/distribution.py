"""A distribution on the real line."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_MOST_POINTS = 400
# A value far from all that were seen is unlikely, not impossible.
_TAIL = 1e-3


@dataclass(frozen=True)
class Distribution:
    """Weighted points, each blurred by a Gaussian of deviation `blur`."""

    points: np.ndarray
    weights: np.ndarray
    blur: float

    @classmethod
    def of(cls, sample: np.ndarray) -> Self:
        """A kernel estimate that keeps the sample's mean and variance."""
        count = min(len(sample), _MOST_POINTS)
        points = np.quantile(sample, (np.arange(count) + 0.5) / count, method="inverted_cdf")
        share = 0.7 * len(sample) ** -0.2
        points = sample.mean() + (points - points.mean()) * np.sqrt(1 - share**2)
        return cls(points, np.full(count, 1 / count), max(share * sample.std(), 1e-12))

    @property
    def mean(self) -> float:
        return float(self.weights @ self.points)

    @property
    def deviation(self) -> float:
        return float(np.sqrt(self.weights @ np.square(self.points - self.mean) + self.blur**2))

    def density(self, values: Any) -> np.ndarray:
        # Tabulated, because it is asked for on whole grids of values.
        grid = np.linspace(self.points.min() - 8 * self.blur, self.points.max() + 8 * self.blur, 2048)
        table = np.exp(-0.5 * np.square((grid[:, None] - self.points) / self.blur)) @ self.weights
        body = np.interp(values, grid, table / (self.blur * np.sqrt(2 * np.pi)), left=0, right=0)
        tail = 1 / (np.pi * self.deviation * (1 + np.square((np.asarray(values) - self.mean) / self.deviation)))
        return (1 - _TAIL) * body + _TAIL * tail

    def sample(self, size: int, *, seed: int = 0) -> np.ndarray:
        rng = np.random.default_rng(seed)
        return rng.choice(self.points, size, p=self.weights) + rng.normal(0, self.blur, size)
