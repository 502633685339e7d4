"""Whether the features leave the true class in too much doubt to tell a wrong label from an outcome of chance."""

import numpy as np

from roca.learning.label_noise.noise import NoiseModel, fit_noise

# The features must remove at least two thirds of the wrong guesses at the true class.
_MOST_DOUBT_LEFT = 1 / 3
# Mistakes between overlapping classes spoil the rate once they pass these shares of all mistakes, and of the rows.
_TOLERATED_OF_MISTAKES = 1 / 3
_TOLERATED_OF_ROWS = 0.02
_PAIRS_TRIED = 5
# Within a pair, mistakes often go one way only. A narrower prior would pass those off as overlap.
_PAIR_RATE_PRIOR = 1.0
# Of the wrong labels that a rate counts, at least this share must be suspects.
_LEAST_SHARE_OF_SUSPECTS = 1 / 3


def doubt_left(true_classes: np.ndarray) -> float:
    """How often the likeliest class is not the true one, by these probabilities of (rows, classes)."""
    return float(1 - true_classes.max(axis=1).mean())


def is_too_doubtful(true_classes: np.ndarray) -> bool:
    without_features = 1 - true_classes.mean(axis=0).max()
    return bool(doubt_left(true_classes) >= _MOST_DOUBT_LEFT * without_features)


def rests_on_no_row(rate: float, share_of_suspects: float) -> bool:
    """Whether the rate is a little doubt about many rows. Wrong labels among classes that part can be pointed out."""
    return rate > _TOLERATED_OF_ROWS and share_of_suspects < _LEAST_SHARE_OF_SUSPECTS * rate


def rests_on_overlap(noise: NoiseModel, scores: np.ndarray, y: np.ndarray) -> bool:
    """Whether much of the rate comes from pairs of classes that, taken alone, are too doubtful to have one.

    Classes that part well make the model sure of itself, and it then takes the overlap of two others for mistakes.
    `scores` is (scores, rows, classes).
    """
    classes = scores.shape[2]
    likeliest = noise.true_classes(scores).argmax(axis=1)
    error_probabilities = noise.error_probabilities(scores, y)
    tolerated = max(_TOLERATED_OF_MISTAKES * error_probabilities.sum(), _TOLERATED_OF_ROWS * len(y))
    pair_of_row = np.minimum(likeliest, y) * classes + np.maximum(likeliest, y)
    mistakes = np.bincount(pair_of_row, error_probabilities * (likeliest != y))
    commonest = [code for code in np.argsort(-mistakes)[:_PAIRS_TRIED] if mistakes[code] > 0]
    if classes == 2 or mistakes[commonest].sum() <= tolerated:
        return False

    in_overlaps = 0.0
    for code in commonest:
        pair = list(divmod(code, classes))
        rows = np.isin(y, pair) & np.isin(likeliest, pair)
        pair_scores = scores[:, rows][:, :, pair]
        pair_labels = (y[rows] == pair[1]).astype(int)
        alone = fit_noise(pair_scores, pair_labels, by_class=True, class_rate_prior=_PAIR_RATE_PRIOR).model
        if is_too_doubtful(alone.true_classes(pair_scores)):
            in_overlaps += mistakes[code]
    return bool(in_overlaps > tolerated)
