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


def labels_from_scores(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Give each row its best-scoring class, after offsetting the scores so that each class gets about its share.

    `scores` is (rows, classes), and `shares` is (classes,).
    """
    rows, classes = scores.shape
    if classes == 2:
        lead = scores[:, 1] - scores[:, 0]
        return (lead > np.quantile(lead, shares[0])).astype(np.intp)

    standardised = _standardise_by_class(scores)
    shifted = np.empty_like(standardised)
    offsets = np.zeros(classes)
    steps = np.full(classes, _LARGEST_STEP)
    previous_shortfall = np.zeros(classes)
    for _ in range(_MAX_ROUNDS):
        np.add(standardised, offsets.astype(np.float32)[:, None], out=shifted)
        is_best = shifted == shifted.max(axis=0)
        wins = is_best.view(np.uint8).sum(axis=1, dtype=np.uint32)
        shortfall = np.log((shares + _SHARE_SMOOTHING) / (wins / rows + _SHARE_SMOOTHING))
        if np.abs(shortfall).max() < _TOLERANCE:
            break
        # A fixed step oscillates and loses whole classes.
        overshot = shortfall * previous_shortfall < 0
        steps = np.where(overshot, steps / 2, np.minimum(steps * _STEP_GROWTH, _LARGEST_STEP))
        offsets += steps * shortfall
        previous_shortfall = shortfall
    return shifted.argmax(axis=0)


def _standardise_by_class(scores: np.ndarray) -> np.ndarray:
    """Each class's scores with mean 0 and deviation 1, transposed to (classes, rows)."""
    standardised = np.array(scores.T, np.float32, order="C")
    standardised -= standardised.mean(axis=1, keepdims=True)
    standardised /= np.maximum(standardised.std(axis=1, keepdims=True), _MIN_DEVIATION)
    return standardised
