"""Fit the true classes and the labelling's noise together.

The true class is drawn from softmax(sum of weighted scores + offsets). It is then labelled wrongly at its own rate, as
one of the other classes. What tells noise from doubt is disagreement that remains where the scores leave no doubt.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.optimize
import scipy.sparse
from scipy.special import expit, softmax

# Beyond this, the name of a class would no longer mean that class.
_HIGHEST_RATE = 0.6
_STARTING_LOGIT = -1.0
# With more classes, a sample cannot tell which of them each is mistaken for.
_MOST_CLASSES_FOR_CONFUSIONS = 50
_MAX_ITERATIONS = 100
_TOLERANCE = 1e-7
_TINY = 1e-30
# The hardness of every row, where it is not told apart.
_MIDDLING = np.zeros(1)

# The standard deviations of the parameters' normal priors.
_WEIGHT_PRIOR = 3.0
_OFFSET_PRIOR = 1.0
_CLASS_RATE_PRIOR = 0.3
_CONFUSION_PRIOR = 1.0
_HARDNESS_PRIOR = 0.5
# The prior on the rate, as so many imagined rows.
_PRIOR_RIGHT_ROWS = 4.0
_PRIOR_WRONG_ROWS = 0.5


@dataclass(frozen=True)
class NoiseModel:
    # (scores,) and (classes,).
    weights: np.ndarray
    offsets: np.ndarray
    # They set how often each true class is labelled wrongly, on a row of middling hardness: (classes,).
    rate_logits: np.ndarray
    # What those gain with each unit of a row's hardness.
    hardness_effect: float
    # Which label a true class gets by mistake: (classes, labels). None where all the others are as likely.
    confusions: np.ndarray | None

    def true_classes(self, scores: np.ndarray) -> np.ndarray:
        """The probabilities before a row's label is seen: (rows, classes) from (scores, rows, classes)."""
        logits = np.tensordot(self.weights.astype(scores.dtype), scores, axes=1)
        return softmax(logits + self.offsets, axis=1)

    def rates(self, hardness: np.ndarray) -> np.ndarray:
        """(rows, classes) from (rows,)."""
        return _HIGHEST_RATE * expit(self.rate_logits + self.hardness_effect * hardness[:, None])

    def paths(self, true_classes: np.ndarray, y: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The chance of each row's label as a right one, (rows,), and as a mistake for each class, (rows, classes)."""
        rows = np.arange(len(y))
        mistaken = true_classes * rates
        right = true_classes[rows, y] - mistaken[rows, y]
        mistaken *= 1 / (len(self.offsets) - 1) if self.confusions is None else self.confusions.T[y]
        mistaken[rows, y] = 0
        return right, mistaken

    def error_probabilities(self, scores: np.ndarray, y: np.ndarray, hardness: np.ndarray = _MIDDLING) -> np.ndarray:
        right, mistaken = self.paths(self.true_classes(scores), y, self.rates(hardness))
        wrong = mistaken.sum(axis=1)
        return wrong / (right + wrong + _TINY)


class NoiseFit(NamedTuple):
    model: NoiseModel
    # The negative log posterior, per row.
    loss: float


def fit_noise(
    scores: np.ndarray,
    y: np.ndarray,
    by_class: bool,
    hardness: np.ndarray = _MIDDLING,
    class_rate_prior: float = _CLASS_RATE_PRIOR,
) -> NoiseFit:
    """Find the most probable parameters. `scores` is (scores, rows, classes), and out of sample.

    Without `by_class`, every class is as likely to be mistaken, and for any other. `hardness` runs from -1 for the
    easiest row to 1 for the hardest. With it, the rate may rise with it, as that of people does.
    `class_rate_prior` is how far the classes' rates are expected to differ, in logits.
    """
    posterior = _Posterior(scores, y, by_class, hardness, class_rate_prior)
    options = {"maxiter": _MAX_ITERATIONS, "ftol": _TOLERANCE}
    found = scipy.optimize.minimize(
        posterior.loss, posterior.start(), jac=True, method="L-BFGS-B", bounds=posterior.bounds(), options=options
    )
    return NoiseFit(posterior.model(found.x), float(found.fun) / len(y))


class _Parameters(NamedTuple):
    """The pieces of the optimiser's vector. Those that are not fitted are empty."""

    weights: np.ndarray
    offsets: np.ndarray
    rate_logit: np.ndarray
    hardness_effect: np.ndarray
    class_rate_logits: np.ndarray
    confusion_logits: np.ndarray


class _Posterior:
    def __init__(
        self, scores: np.ndarray, y: np.ndarray, by_class: bool, hardness: np.ndarray, class_rate_prior: float
    ) -> None:
        count, rows, classes = scores.shape
        self._scores = scores.astype(float)
        self._y = y
        self._hardness = hardness
        self._classes = classes
        self._labelled_as = scipy.sparse.csr_array((np.ones(rows), (y, np.arange(rows))), (classes, rows))
        self._class_rates = classes if by_class else 0
        confusions = classes**2 if by_class and 2 < classes <= _MOST_CLASSES_FOR_CONFUSIONS else 0
        # Like the lists below, in the order of `_Parameters`.
        self._sizes = [count, classes, 1, 1, self._class_rates, confusions]
        deviations = [_WEIGHT_PRIOR, _OFFSET_PRIOR, np.inf, _HARDNESS_PRIOR, class_rate_prior, _CONFUSION_PRIOR]
        self._precisions = 1 / np.square(np.repeat(deviations, self._sizes))

    def start(self) -> np.ndarray:
        return np.repeat([1 / len(self._scores), 0, _STARTING_LOGIT, 0, 0, 0], self._sizes)

    def bounds(self) -> scipy.optimize.Bounds:
        """A score cannot count against its class, and hardness cannot make a label safer."""
        return scipy.optimize.Bounds(np.repeat([0, -np.inf, -np.inf, 0, -np.inf, -np.inf], self._sizes), np.inf)

    def model(self, vector: np.ndarray) -> NoiseModel:
        parameters = _Parameters(*np.split(vector, np.cumsum(self._sizes)[:-1]))
        rate_logits = np.repeat(parameters.rate_logit, self._classes)
        rate_logits[: self._class_rates] += parameters.class_rate_logits
        confusions = None
        if parameters.confusion_logits.size:
            square = parameters.confusion_logits.reshape(self._classes, self._classes)
            confusions = softmax(np.where(np.eye(self._classes, dtype=bool), -np.inf, square), axis=1)
        return NoiseModel(
            weights=parameters.weights,
            offsets=parameters.offsets,
            rate_logits=rate_logits,
            hardness_effect=parameters.hardness_effect.item(),
            confusions=confusions,
        )

    def loss(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior, and its gradient."""
        model = self.model(vector)
        true_classes = model.true_classes(self._scores)
        rates = model.rates(self._hardness)
        right, mistaken = model.paths(true_classes, self._y, rates)
        likelihood = right + mistaken.sum(axis=1) + _TINY
        rate_prior = _PRIOR_RIGHT_ROWS * np.log1p(-rates) + _PRIOR_WRONG_ROWS * np.log(rates + _TINY)
        value = np.log(likelihood).sum() + rate_prior.mean() - self._precisions @ np.square(vector) / 2

        is_right = np.zeros_like(mistaken)
        is_right[np.arange(len(right)), self._y] = right / likelihood
        gradient = self._gradient(model, true_classes, rates, is_right, mistaken / likelihood[:, None])
        return -value, self._precisions * vector - gradient

    def _gradient(
        self, model: NoiseModel, true_classes: np.ndarray, rates: np.ndarray, right: np.ndarray, mistaken: np.ndarray
    ) -> np.ndarray:
        """It is that of the complete data's likelihood, with each row's posterior in place of its true class.

        That posterior comes in two parts of (rows, classes): the label is `right`, or it is `mistaken`.
        """
        residuals = right + mistaken - true_classes
        right_rows = right + _PRIOR_RIGHT_ROWS / right.size
        wrong_rows = mistaken + _PRIOR_WRONG_ROWS / right.size
        of_rates = (wrong_rows - right_rows * (rates / (1 - rates))) * (1 - rates / _HIGHEST_RATE)
        of_class_rates = of_rates.sum(axis=0)

        of_confusions = np.empty(0)
        if model.confusions is not None:
            counts = (self._labelled_as @ mistaken).T
            of_confusions = (counts - counts.sum(axis=1, keepdims=True) * model.confusions).ravel()
        pieces = _Parameters(
            weights=np.tensordot(self._scores, residuals, axes=2),
            offsets=residuals.sum(axis=0),
            rate_logit=of_class_rates.sum(keepdims=True),
            hardness_effect=(of_rates.sum(axis=1) * self._hardness).sum(keepdims=True),
            class_rate_logits=of_class_rates[: self._class_rates],
            confusion_logits=of_confusions,
        )
        return np.concatenate(pieces)
