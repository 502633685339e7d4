"""Predict Y from X with an additive noise model, forwards or backwards."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from roca.pairs.additive_noise import Spline
from roca.pairs.distribution import Distribution
from roca.settings import Direction

_GRID = 400
_CHUNK = 4096


@dataclass(frozen=True)
class Predictor:
    """P(Y | X), where effect = function(cause) + noise. Only the anticausal direction uses `cause`."""

    direction: Direction
    function: Spline
    noise: Distribution
    cause: Distribution

    def predict(self, x: Any) -> np.ndarray:
        """The mean of Y at each x."""
        x = np.asarray(x, float).ravel()
        if self.direction == "causal":
            return self.function(x) + self.noise.mean
        evidence, moment = self._integrals(x)
        return moment / evidence

    def log_density(self, x: Any, y: Any) -> np.ndarray:
        """log P(y | x) for each pair."""
        x, y = np.asarray(x, float).ravel(), np.asarray(y, float).ravel()
        if self.direction == "causal":
            return np.log(self.noise.density(y - self.function(x)))
        return np.log(self.noise.density(x - self.function(y)) * self.cause.density(y) / self._integrals(x)[0])

    def _integrals(self, x: np.ndarray) -> np.ndarray:
        """∫ P(x, y) dy and ∫ y P(x, y) dy."""
        reach = 4 * self.cause.blur
        grid = np.linspace(self.cause.points.min() - reach, self.cause.points.max() + reach, _GRID)
        masses, means = (
            self.cause.density(grid) * (grid[1] - grid[0]) * grid ** np.arange(2)[:, None],
            self.function(grid),
        )
        chunks = np.array_split(x, 1 + len(x) // _CHUNK)
        return np.hstack([masses @ self.noise.density(chunk - means[:, None]) for chunk in chunks])
