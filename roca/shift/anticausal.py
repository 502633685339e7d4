"""Where the label produces the features: did P(Y) move, or P(X|Y)?"""

import numpy as np
import scipy
from scipy import sparse, special

from roca.shift.findings import CAUSE_ALPHA, MECHANISM_ALPHA, MIN_OFFSET, MIN_POINTS, finding, hotelling
from roca.shift.pooled import whitened
from roca.shift.result import Finding

_PERMUTATIONS = 200
_MOVED_SHARE = "the share of rows that would have to change class"


def _class_sums(features: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray) -> np.ndarray:
    return sparse.csc_array((weights, y, np.arange(len(y) + 1)), shape=(classes, len(y))) @ features


def _class_means(features: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    return _class_sums(features, y, classes, 1 / np.bincount(y)[y])


def shares_by_labels(y: np.ndarray, is_new: np.ndarray) -> Finding:
    table = np.array([np.bincount(y[side], minlength=y.max() + 1) for side in (~is_new, is_new)])
    table = table[:, table.sum(axis=0) > 0]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(y)
    p_value = special.chdtrc(max(1, table.shape[1] - 1), (np.square(table - expected) / expected).sum())
    old, new = table / table.sum(axis=1, keepdims=True)
    return finding(p_value, CAUSE_ALPHA, np.abs(new - old).sum() / 2, MIN_POINTS, _MOVED_SHARE)


def shares_by_predictions(probabilities: np.ndarray, is_new: np.ndarray, moved: float) -> Finding:
    """Class shares move the mean prediction, and testing that alone has more power than testing every feature."""
    standard = probabilities / np.maximum(probabilities.std(axis=0), 0.02)
    return finding(
        hotelling(whitened(standard, len(is_new) // 10), is_new), CAUSE_ALPHA, moved, MIN_POINTS, _MOVED_SHARE
    )


def mechanism_by_labels(
    features: np.ndarray, y: np.ndarray, is_new: np.ndarray, rng: np.random.Generator
) -> tuple[Finding, np.ndarray]:
    """Compare the deliveries within each class. Also gives how far each class moved, in deviations."""
    classes = y.max() + 1
    sizes, new_sizes = np.bincount(y), np.bincount(y[is_new], minlength=classes)
    white = whitened(features - _class_means(features, y, classes)[y], len(y) // 10)
    effective = new_sizes * (sizes - new_sizes) / np.maximum(sizes, 1)
    if effective.sum() < 5:
        return Finding(status="not_tested", detail="the deliveries have hardly a class in common"), np.zeros(classes)

    def distances(side: np.ndarray) -> np.ndarray:
        """For each class and for all together, the squared distance between the deliveries times its precision."""
        sums = _class_sums(white, y, classes, side.astype(float))
        return np.append(
            np.square(sums).sum(1) / np.maximum(effective, 1e-9), np.square(sums.sum(0)).sum() / effective.sum()
        )

    by_class = np.argsort(y, kind="stable")
    null = []
    for _ in range(_PERMUTATIONS):
        shuffled = np.empty_like(is_new)
        shuffled[by_class] = is_new[np.argsort(y + rng.random(len(y)))]
        null.append(distances(shuffled))
    real, chance = distances(is_new), np.array(null)
    # Classes may each move their own way, or all alike.
    p_value = min(1.0, 2 * min(_tail(real[:-1].sum(), chance[:, :-1].sum(axis=1)), _tail(real[-1], chance[:, -1])))
    excess = np.maximum(real - chance.mean(axis=0), 0)[:-1]
    moved = np.where(excess > 3 * chance.std(axis=0)[:-1], np.sqrt(excess / np.maximum(effective, 1e-9)), 0)
    effect = np.sqrt(excess.sum() / effective.sum())
    return finding(p_value, MECHANISM_ALPHA, effect, 2 * MIN_OFFSET, "how far a class moved, in deviations"), moved


def _tail(value: float, null: np.ndarray) -> float:
    """A gamma fitted to the permutations reaches further into the tail than they do."""
    if null.var() < 1e-12:
        return 1.0
    return float(special.gammaincc(null.mean() ** 2 / null.var(), value * null.mean() / null.var()))


def mechanism_by_mixture(features: np.ndarray, y: np.ndarray, is_new: np.ndarray) -> Finding:
    """Without new labels: is the new mean a mixture of the reference's class means?"""
    labels = np.unique(y[~is_new], return_inverse=True)[1]
    sizes, rows = np.bincount(labels), int(is_new.sum())
    white = whitened(features, min(rows, len(labels)) // 5)
    if white.shape[1] < len(sizes):
        return Finding(status="not_tested", detail="too few rows or columns for so many classes, without new labels")
    means = _class_means(white[~is_new], labels, len(sizes))
    residuals, target = white[~is_new] - means[labels], white[is_new].mean(axis=0)
    within, identity = residuals.T @ residuals / len(labels), np.eye(white.shape[1])
    shares = sizes / len(labels)
    for _ in range(3):
        # A small class's own scatter is unreliable, so it leans on the scatter of all classes.
        own = sizes / (sizes + 10)
        weights = (own * shares**2 / sizes / np.maximum(sizes - 1, 1))[labels]
        covariance = (residuals.T * weights) @ residuals + ((1 - own) * shares**2 / sizes).sum() * within
        covariance += (np.cov(white[is_new], rowvar=False) + 0.01 * identity) / rows
        sharpen = np.linalg.inv(np.linalg.cholesky(covariance))
        design, wanted = sharpen @ means.T, sharpen @ target
        heavy = 100 * np.abs(design).max()
        shares = scipy.optimize.nnls(np.vstack([design, np.full(len(sizes), heavy)]), np.append(wanted, heavy))[0]
    misfit, freedom = np.square(design @ shares - wanted).sum(), white.shape[1] - np.count_nonzero(shares) + 1
    # The covariance is estimated, so the misfit is an F and not a χ². Its rows count as Satterthwaite has it.
    parts = np.append(shares**2 / sizes, 1 / rows)
    spare = max(parts.sum() ** 2 / (parts**2 / np.append(sizes + 10, rows)).sum() - freedom, 5)
    p_value = special.fdtrc(freedom, spare, misfit * spare / (freedom * (spare + freedom)))
    offset = np.abs(features[is_new].mean(axis=0) - shares @ _class_means(features[~is_new], labels, len(sizes))).max()
    return finding(
        p_value, MECHANISM_ALPHA, offset, MIN_OFFSET, "the largest offset that no class shares explain, in sd"
    )
