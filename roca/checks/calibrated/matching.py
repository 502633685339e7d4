"""Turn a matrix of scores into labels with given class shares."""

import numpy as np

_ROUNDS = 40
_LARGEST_STEP = 0.3


def labels_from_scores(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    rows, classes = scores.shape
    if classes == 2:
        lead = scores[:, 1] - scores[:, 0]
        return (lead > np.quantile(lead, shares[0])).astype(np.intp)
    standard = np.array(scores.T, np.float32, order="C")
    standard -= standard.mean(axis=1, keepdims=True)
    standard /= np.maximum(standard.std(axis=1, keepdims=True), 1e-20)
    offsets, steps, previous = np.zeros(classes), np.full(classes, _LARGEST_STEP), np.zeros(classes)
    shifted = np.empty_like(standard)
    for _ in range(_ROUNDS):
        np.add(standard, offsets.astype(np.float32)[:, None], out=shifted)
        wins = (shifted == shifted.max(axis=0)).view(np.uint8).sum(axis=1, dtype=np.uint32)
        shortfall = np.log((shares + 0.001) / (wins / rows + 0.001))
        if np.abs(shortfall).max() < 0.02:
            break
        # A fixed step oscillates and loses whole classes.
        steps = np.where(shortfall * previous < 0, steps / 2, np.minimum(steps * 1.2, _LARGEST_STEP))
        offsets += steps * shortfall
        previous = shortfall
    return shifted.argmax(axis=0)
