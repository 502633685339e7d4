"""The centres from which k-means starts: greedy k-means++ (Arthur and Vassilvitskii 2007) on weighted rows."""

import numpy as np

from roca.learning.linear_algebra import squared_norms

# From here on, one more centre changes few distances, so candidates can be drawn many steps ahead.
_MANY_CLUSTERS = 512
_CANDIDATES_IN_STOCK = 128


def kmeans_plus_plus(x: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Gives (k, width) from `x` of (rows, width) and `weights` of (rows,)."""
    if weights.any():
        in_resample = weights > 0
        x = x[in_resample]
        weights = weights[in_resample]
    is_many = k >= _MANY_CLUSTERS
    weights = weights.astype(np.float32 if is_many else float)
    source = _Stock(x, weights, rng) if is_many else _Candidates(x, weights, rng)
    # As in scikit-learn.
    candidates_per_centre = 2 + int(np.log(k))

    chosen: list[int] = []
    # Each row's squared distance to its nearest centre so far.
    distances = np.full(len(x), np.inf)
    for _ in range(k):
        # What the distances would be with each candidate as a centre: (candidates, rows).
        candidates, new_distances = source.draw(distances, candidates_per_centre) if chosen else source.draw_first()
        np.minimum(new_distances, distances, out=new_distances)
        best = int(np.argmin(new_distances @ weights))
        chosen.append(candidates[best])
        distances = new_distances[best]
    return x[chosen]


class _Candidates:
    """Draws rows in proportion to their weighted squared distances. With them, it gives their distances to all rows."""

    def __init__(self, x: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> None:
        self._x = x
        self._weights = weights.astype(float)
        self._rng = rng
        self._norms = squared_norms(x).astype(weights.dtype)
        # For the middle term of |a - b|² = |a|² - 2 a·b + |b|².
        self._minus_twice_columns = np.ascontiguousarray(-2 * x.T)

    def draw_first(self) -> tuple[np.ndarray, np.ndarray]:
        return self._draw_by(self._weights, 1)

    def draw(self, distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        return self._draw_by(self._weights * distances, count)

    def _draw_by(self, mass: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """With replacement. Where the mass is all zero, the last row is drawn."""
        cumulative = np.cumsum(mass)
        drawn = np.searchsorted(cumulative, self._rng.random(count) * cumulative[-1], side="right")
        rows = np.minimum(drawn, len(mass) - 1)
        distances = (self._x[rows] @ self._minus_twice_columns).astype(self._norms.dtype, copy=False)
        distances += self._norms
        distances += self._norms[rows, None]
        # Rounding can leave a distance just under zero.
        return rows, np.maximum(distances, 0, out=distances)


class _Stock(_Candidates):
    """Draws many candidates at once, since one large matrix product is far quicker than many small ones.

    Each is later accepted with the share of its distance that is left by then. That rejection sampling gives exactly
    the distribution of a fresh draw.
    """

    def __init__(self, x: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__(x, weights, rng)
        self._rows = np.empty(0, int)
        self._their_distances = np.empty((0, len(x)), np.float32)
        # A candidate stands while its distance to the centres is at least this.
        self._bars = np.empty(0)
        self._used = 0

    def draw(self, distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        stands = distances[self._rows] >= self._bars
        taken = self._used + np.flatnonzero(stands[self._used :])[:count]
        if len(taken) < count:
            self._rows, self._their_distances = super().draw(distances, _CANDIDATES_IN_STOCK)
            self._bars = self._rng.random(_CANDIDATES_IN_STOCK) * distances[self._rows]
            taken = np.arange(count)
        self._used = taken[-1] + 1
        return self._rows[taken], self._their_distances[taken]
