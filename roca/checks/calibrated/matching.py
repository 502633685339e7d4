"""Turn a matrix of scores into labels with given class shares."""

import numpy as np

_MAX_ROUNDS = 40
# The search stops once every class is within about 2% of its share.
_TOLERANCE = 0.02
_LARGEST_STEP = 0.3
_STEP_GROWTH = 1.2
# Added to both shares in their ratio, which stays finite for a class that wins no row.
_SHARE_SMOOTHING = 0.001
# Keeps a class with constant scores from dividing by zero.
_MIN_DEVIATION = 1e-20
_MANY_CLASSES = 128
_TILE_ROWS = 400


def labels_from_scores(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Give each row its best-scoring class, after offsetting the scores so that each class gets about its share.

    `scores` is (rows, classes), and `shares` is (classes,).
    """
    rows, classes = scores.shape
    if classes == 2:
        lead = scores[:, 1] - scores[:, 0]
        return (lead > np.quantile(lead, shares[0])).astype(np.intp)

    contest = _ManyClasses(scores) if classes >= _MANY_CLASSES else _FewClasses(scores)
    offsets = np.zeros(classes)
    steps = np.full(classes, _LARGEST_STEP)
    previous_shortfall = np.zeros(classes)
    for _ in range(_MAX_ROUNDS):
        wins = contest.count_wins(offsets.astype(np.float32))
        shortfall = np.log((shares + _SHARE_SMOOTHING) / (wins / rows + _SHARE_SMOOTHING))
        if np.abs(shortfall).max() < _TOLERANCE:
            break
        # A fixed step oscillates and loses whole classes.
        overshot = shortfall * previous_shortfall < 0
        steps = np.where(overshot, steps / 2, np.minimum(steps * _STEP_GROWTH, _LARGEST_STEP))
        offsets += steps * shortfall
        previous_shortfall = shortfall
    return contest.winners()


class _FewClasses:
    """Holds each class's scores with mean 0 and deviation 1, transposed to (classes, rows)."""

    def __init__(self, scores: np.ndarray) -> None:
        standardised = np.array(scores.T, np.float32, order="C")
        standardised -= standardised.mean(axis=1, keepdims=True)
        standardised /= np.maximum(standardised.std(axis=1, keepdims=True), _MIN_DEVIATION)
        self._standardised = standardised
        self._shifted = np.empty_like(standardised)

    def count_wins(self, offsets: np.ndarray) -> np.ndarray:
        np.add(self._standardised, offsets[:, None], out=self._shifted)
        is_best = self._shifted == self._shifted.max(axis=0)
        return is_best.view(np.uint8).sum(axis=1, dtype=np.uint32)

    def winners(self) -> np.ndarray:
        """Each row's best class under the last offsets."""
        return self._shifted.argmax(axis=0)


class _ManyClasses:
    """The same in tiles of rows, each visited once in a round, since the whole no longer fits the processor's cache."""

    def __init__(self, scores: np.ndarray) -> None:
        means = scores.mean(axis=0, dtype=float).astype(np.float32)
        self._tiles = [
            np.ascontiguousarray((scores[start : start + _TILE_ROWS] - means).T, np.float32)
            for start in range(0, len(scores), _TILE_ROWS)
        ]
        squares = sum(np.einsum("cn,cn->c", tile, tile) for tile in self._tiles)
        deviations = np.maximum(np.sqrt(squares / len(scores)), _MIN_DEVIATION)
        for tile in self._tiles:
            tile /= deviations[:, None]
        self._winners = np.zeros(len(scores), np.intp)

    def count_wins(self, offsets: np.ndarray) -> np.ndarray:
        from roca.clustering.fused import best_after_penalties

        self._winners = np.concatenate([best_after_penalties(tile, -offsets) for tile in self._tiles], dtype=np.intp)
        return np.bincount(self._winners, minlength=len(offsets))

    def winners(self) -> np.ndarray:
        return self._winners
