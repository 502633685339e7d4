"""A batch's class shares: counted from its labels, or estimated without them.

The estimate takes a forest's probabilities, calibrates them, and runs expectation-maximisation (EM) on the new rows.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy import special

_TREES = 150
# The share of distinct rows in a bootstrap sample, 1 - 1/e.
_ROWS_PER_TREE = 0.632
_MIN_FEATURES_PER_SPLIT = 0.3

# Keeps the logarithm finite for a class that got no votes.
_VOTE_FLOOR = 0.01
# Keeps the calibration finite where the classes are separable.
_RIDGE_PENALTY = 0.05

_EM_ROUNDS = 500
_EM_TOLERANCE = 1e-5
# Resamples start near their answer, so they need fewer rounds.
_EM_ROUNDS_PER_RESAMPLE = 60
_RESAMPLES = 60
# A resample costs more with every class.
_MANY_CLASSES = 100
_RESAMPLES_FOR_MANY_CLASSES = 10
# A 95% interval reaches this many standard errors to each side.
_NORMAL_95 = 1.96


@dataclass(frozen=True)
class ClassShares:
    """Each class's share of a batch, and the bounds of its 95% interval. Each array is (classes,)."""

    shares: np.ndarray
    low: np.ndarray
    high: np.ndarray


def count_shares(y: np.ndarray, classes: int) -> ClassShares:
    """The shares among these labels, with Jeffreys intervals."""
    counts = np.bincount(y, minlength=classes)
    shares = counts / len(y)
    low, high = scipy.stats.beta.ppf([[0.025], [0.975]], counts + 0.5, len(y) - counts + 0.5)
    # Jeffreys' bounds never reach 0 or 1, though a share can.
    return ClassShares(shares=shares, low=np.minimum(low, shares), high=np.maximum(high, shares))


def held_out_probabilities(
    x: np.ndarray, y: np.ndarray, is_new: np.ndarray, classes: int, rng: np.random.Generator
) -> np.ndarray:
    """Class probabilities for every row, from trees grown on reference rows other than itself: (rows, classes).

    A new row gets as many trees as a reference row does, so that the two are predicted equally well.
    """
    from sklearn.tree import ExtraTreeClassifier

    old_rows = np.flatnonzero(~is_new)
    # As a share of the columns, but at least the usual square root of their number.
    features_per_split = max(_MIN_FEATURES_PER_SPLIT, x.shape[1] ** -0.5)
    votes = np.zeros((len(x), classes))
    for _ in range(_TREES):
        is_drawn = rng.random(len(x)) < _ROWS_PER_TREE
        if not is_drawn[old_rows].any():
            # A tree needs a row to grow on.
            is_drawn[old_rows[0]] = True
        is_training = is_drawn & ~is_new
        tree = ExtraTreeClassifier(max_features=features_per_split, random_state=rng.integers(2**31))
        tree.fit(x[is_training], y[is_training])
        votes[np.ix_(~is_drawn, tree.classes_)] += tree.predict_proba(x[~is_drawn])
    return votes / votes.sum(axis=1, keepdims=True)


def calibrate(probabilities: np.ndarray, y: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Calibrate probabilities, (rows, classes), on the reference's labels.

    This fits one temperature and a bias per class. The estimate of shares needs both.
    """
    classes = probabilities.shape[1]
    logits = np.log(probabilities + _VOTE_FLOOR)
    old_logits = logits[~is_new]
    one_hot = np.eye(classes)[y[~is_new]]

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = special.log_softmax(_rescaled(old_logits, parameters), axis=1)
        cross_entropy = -(one_hot * log_probabilities).sum()
        penalty = _RIDGE_PENALTY * parameters @ parameters
        error = np.exp(log_probabilities) - one_hot
        gradient = np.append((error * old_logits).sum(), error.sum(axis=0))
        return cross_entropy + penalty, gradient + 2 * _RIDGE_PENALTY * parameters

    unchanged = np.append(1.0, np.zeros(classes))
    fit = scipy.optimize.minimize(loss_and_gradient, unchanged, jac=True, method="L-BFGS-B")
    return special.softmax(_rescaled(logits, fit.x), axis=1)


def _rescaled(logits: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Apply a calibration, which the optimiser holds as one vector: (1 + classes,)."""
    inverse_temperature = parameters[0]
    biases = parameters[1:]
    return inverse_temperature * logits + biases


def estimate_shares(calibrated: np.ndarray, y: np.ndarray, is_new: np.ndarray, rng: np.random.Generator) -> ClassShares:
    """The new rows' most likely class shares, from calibrated probabilities, (rows, classes), of both samples."""
    old = calibrated[~is_new]
    new = calibrated[is_new]
    # By Bayes' rule, P(y|x) / P(y) is P(x|y) up to a factor that all classes share.
    old_shares = old.mean(axis=0)
    divisor = np.maximum(old_shares, 1e-12)
    old_likelihood = old / divisor
    new_likelihood = new / divisor

    shares = _most_likely_shares(new_likelihood, weights=np.ones(len(new)), start=old_shares, rounds=_EM_ROUNDS)
    margin = _NORMAL_95 * _standard_errors(shares, new_likelihood, old_likelihood, y[~is_new], rng)
    return ClassShares(
        shares=np.clip(shares, 0, 1),
        low=np.clip(shares - margin, 0, 1),
        high=np.clip(shares + margin, 0, 1),
    )


def _standard_errors(
    shares: np.ndarray,
    new_likelihood: np.ndarray,
    old_likelihood: np.ndarray,
    old_labels: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """The error of each estimated share, by a bootstrap that gives rows random weights: (classes,).

    The estimate errs through both samples. The reference's part is what the same estimate makes of resampled
    reference rows that are weighted to these shares.
    """
    classes = len(shares)
    old_counts = np.bincount(old_labels, minlength=classes)
    to_new_shares = shares[old_labels] / old_counts[old_labels]
    # EM cannot leave a share of zero, so it starts a little towards equal shares.
    start = 0.9 * shares + 0.1 / classes
    resamples = _RESAMPLES if classes <= _MANY_CLASSES else _RESAMPLES_FOR_MANY_CLASSES

    errors = []
    for _ in range(resamples):
        new_weights = rng.exponential(size=len(new_likelihood))
        old_weights = _keeping_class_sizes(rng.exponential(size=len(old_likelihood)), old_labels) * to_new_shares
        from_new = _most_likely_shares(new_likelihood, new_weights, start, _EM_ROUNDS_PER_RESAMPLE)
        from_old = _most_likely_shares(old_likelihood, old_weights, start, _EM_ROUNDS_PER_RESAMPLE)
        errors.append(from_new - from_old)
    return np.sqrt(np.square(errors).mean(axis=0))


def _keeping_class_sizes(weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rescale the rows' weights so that each class weighs as much as it has rows."""
    class_sizes = np.bincount(labels)
    class_weights = np.bincount(labels, weights)
    return weights * class_sizes[labels] / class_weights[labels]


def _most_likely_shares(likelihood: np.ndarray, weights: np.ndarray, start: np.ndarray, rounds: int) -> np.ndarray:
    """Run EM for the shares of a mixture. `likelihood` is (rows, classes), and `weights` is (rows,)."""
    shares = start
    for _ in range(rounds):
        previous = shares
        row_likelihood = likelihood @ previous
        shares = previous * ((weights / row_likelihood) @ likelihood) / weights.sum()
        if np.abs(shares - previous).max() < _EM_TOLERANCE:
            break
    return shares
