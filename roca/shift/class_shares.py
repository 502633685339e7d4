"""A batch's class shares: counted from its labels, or estimated without them.

The estimate takes a forest's calibrated probabilities, and runs expectation-maximisation (EM) on the new rows.
"""

from dataclasses import dataclass

import numpy as np
import scipy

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
