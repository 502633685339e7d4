"""Predict Y from X with an additive noise model, forwards or backwards."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from roca.pairs.distribution import Distribution
from roca.pairs.splines import Spline
from roca.settings import Direction

# Integrals over Y are sums on a grid that reaches this many blurs beyond the outermost points of its distribution.
_GRID_MARGIN = 4
_GRID_POINTS = 400
# Bounds the memory of the table of likelihoods, which has a column for each row of X.
_CHUNK_ROWS = 4096


@dataclass(frozen=True)
class Predictor:
    """P(Y | X), where effect = function(cause) + noise.

    `adapt` makes these.

    Parameters
    ----------
    direction : {"causal", "anticausal"}
        "causal" if X is the cause. Otherwise Y is, and the model is turned round by Bayes' rule.
    function : Spline
        φ, from cause to effect.
    noise : Distribution
        The distribution of the noise.
    cause : Distribution
        The distribution of the cause. Only the anticausal direction uses it.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import Distribution, Predictor, fit_additive_noise
    >>> rng = np.random.default_rng(0)
    >>> y = rng.uniform(0, 4, 200)
    >>> x = 3 * y + rng.normal(0, 0.3, 200)
    >>> model = fit_additive_noise(cause=y, effect=x)
    >>> predictor = Predictor("anticausal", model.function, model.noise, cause=Distribution.of(y))
    >>> predictor.predict([3.0, 6.0]).round()
    array([1., 2.])
    """

    direction: Direction
    function: Spline
    noise: Distribution
    cause: Distribution

    def predict(self, x: ArrayLike) -> np.ndarray:
        """The mean of Y at each x, of shape (rows,)."""
        x = np.asarray(x, float).ravel()
        if self.direction == "causal":
            return self.function(x) + self.noise.mean
        evidence, first_moment = self._integrate_over_y(x)
        return first_moment / evidence

    def log_density(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """log P(y | x) for each pair, of shape (rows,)."""
        x = np.asarray(x, float).ravel()
        y = np.asarray(y, float).ravel()
        if self.direction == "causal":
            return np.log(self.noise.density(y - self.function(x)))
        likelihood = self.noise.density(x - self.function(y))
        prior = self.cause.density(y)
        evidence, _ = self._integrate_over_y(x)
        return np.log(likelihood * prior / evidence)

    def _integrate_over_y(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """∫ P(x, y) dy and ∫ y P(x, y) dy at each x, where Y is the cause."""
        margin = _GRID_MARGIN * self.cause.blur
        grid = np.linspace(self.cause.points.min() - margin, self.cause.points.max() + margin, _GRID_POINTS)
        spacing = grid[1] - grid[0]
        prior_masses = self.cause.density(grid) * spacing
        # One row for each integral, so that one product gives both.
        weights = np.stack([prior_masses, prior_masses * grid])
        noiseless_x = self.function(grid)

        integrals = []
        for chunk in np.array_split(x, 1 + len(x) // _CHUNK_ROWS):
            likelihoods = self.noise.density(chunk - noiseless_x[:, None])
            integrals.append(weights @ likelihoods)
        evidence, first_moment = np.hstack(integrals)
        return evidence, first_moment
