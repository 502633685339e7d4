"""Estimate a batch's class shares without its labels: a calibrated forest, then expectation-maximisation."""

import numpy as np
import scipy
from scipy import special

_TREES = 150
_RESAMPLES = 60


def held_out_probabilities(
    x: np.ndarray, y: np.ndarray, is_new: np.ndarray, classes: int, rng: np.random.Generator
) -> np.ndarray:
    """Class probabilities for every row, from trees grown on reference rows other than itself.

    A new row gets as many trees as a reference row does, so that the two are predicted equally well.
    """
    from sklearn.tree import ExtraTreeClassifier

    old = np.flatnonzero(~is_new)
    votes = np.zeros((len(x), classes))
    for _ in range(_TREES):
        drawn = rng.random(len(x)) < 0.632
        drawn[old[0]] |= not drawn[old].any()
        tree = ExtraTreeClassifier(max_features=max(0.3, x.shape[1] ** -0.5), random_state=rng.integers(2**31))
        tree.fit(x[drawn & ~is_new], y[drawn & ~is_new])
        votes[np.ix_(~drawn, tree.classes_)] += tree.predict_proba(x[~drawn])
    return votes / votes.sum(axis=1, keepdims=True)


def calibrate(probabilities: np.ndarray, y: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """One temperature and a bias per class, fitted on the reference. The estimate of shares needs both."""
    logits = np.log(probabilities + 0.01)
    known, truth = logits[~is_new], np.eye(logits.shape[1])[y[~is_new]]

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_chances = special.log_softmax(parameters[0] * known + parameters[1:], axis=1)
        error = np.exp(log_chances) - truth
        gradient = np.append((error * known).sum(), error.sum(axis=0))
        return -(truth * log_chances).sum() + 0.05 * parameters @ parameters, gradient + 0.1 * parameters

    best = scipy.optimize.minimize(loss, np.append(1.0, np.zeros(logits.shape[1])), jac=True, method="L-BFGS-B").x
    return special.softmax(best[0] * logits + best[1:], axis=1)


def estimate_shares(calibrated: np.ndarray, y: np.ndarray, is_new: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The shares and the bounds of their 95% intervals: (3, classes)."""
    old, new, labels = calibrated[~is_new], calibrated[is_new], y[~is_new]
    likelihood = new / np.maximum(old.mean(axis=0), 1e-12)
    shares = _most_likely(likelihood, np.ones(len(new)), old.mean(axis=0), 500)
    # The estimate errs through both samples. The reference's part is what the same estimate makes of resampled
    # reference rows that are weighted to these shares.
    present = np.bincount(labels, minlength=len(shares))
    tilt, old_likelihood = shares[labels] / present[labels], old / np.maximum(old.mean(axis=0), 1e-12)
    start = 0.9 * shares + 0.1 / len(shares)
    replicates = np.array(
        [
            _most_likely(likelihood, rng.exponential(size=len(new)), start, 60)
            - _most_likely(old_likelihood, _within_classes(rng.exponential(size=len(old)), labels) * tilt, start, 60)
            for _ in range(_RESAMPLES if len(shares) <= 100 else 10)
        ]
    )
    reach = 1.96 * np.sqrt(np.square(replicates).mean(axis=0))
    return np.clip([shares, shares - reach, shares + reach], 0, 1)


def _within_classes(weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return weights * np.bincount(labels)[labels] / np.bincount(labels, weights)[labels]


def _most_likely(likelihood: np.ndarray, weights: np.ndarray, shares: np.ndarray, rounds: int) -> np.ndarray:
    for _ in range(rounds):
        previous, shares = shares, shares * ((weights / (likelihood @ shares)) @ likelihood) / weights.sum()
        if np.abs(shares - previous).max() < 1e-5:
            break
    return shares


def counted_shares(y: np.ndarray, classes: int) -> np.ndarray:
    """The shares among these labels, with Jeffreys intervals: (3, classes)."""
    counts = np.bincount(y, minlength=classes)
    low, high = (special.betaincinv(counts + 0.5, len(y) - counts + 0.5, level) for level in (0.025, 0.975))
    shares = counts / len(y)
    return np.array([shares, np.minimum(low, shares), np.maximum(high, shares)])
