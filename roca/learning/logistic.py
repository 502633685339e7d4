"""Multinomial logistic regression, with held-out predictions from folds."""

from dataclasses import dataclass

import numpy as np
import scipy.optimize
from scipy.special import log_softmax, softmax

from roca.learning.training import Fitted, Training

_FOLDS = 5
_MAX_ITERATIONS = 40
_TOLERANCE = 1e-5
# The log loss curves less than the squared error, so this share of ridge's penalty shrinks about as much.
_SHARE_OF_RIDGE_PENALTY = 0.15
_LEAST_PENALTY = 0.1


@dataclass(frozen=True)
class Logistic:
    # The last row is the intercept: (width + 1, classes).
    coefficients: np.ndarray

    def logits(self, x: np.ndarray) -> np.ndarray:
        return x @ self.coefficients[:-1] + self.coefficients[-1]

    def predict(self, x: np.ndarray) -> np.ndarray:
        return softmax(self.logits(x), axis=1)


def fit_logistic(training: Training, ridge_penalty: float, rng: np.random.Generator) -> Fitted:
    """Ridge has found out cheaply how much shrinking these features need."""
    penalty = max(_LEAST_PENALTY, _SHARE_OF_RIDGE_PENALTY * ridge_penalty)
    folds = (rng.permutation(training.groups.max() + 1) % _FOLDS)[training.groups]
    held_out = np.empty((training.rows, training.classes), np.float32)
    coefficients = []
    for fold in np.unique(folds):
        is_held_out = folds == fold
        model = _fit(training.x[~is_held_out], training.y[~is_held_out], training.classes, penalty)
        held_out[is_held_out] = model.predict(training.x[is_held_out])
        coefficients.append(model.coefficients)
    return Fitted(Logistic(np.mean(coefficients, axis=0)), held_out)


def _fit(x: np.ndarray, y: np.ndarray, classes: int, penalty: float) -> Logistic:
    """Scikit-learn's would refuse a fold that holds one class, and leave out the classes that a fold lacks."""
    rows = np.arange(len(y))

    def model_of(parameters: np.ndarray) -> Logistic:
        return Logistic(parameters.reshape(-1, classes).astype(np.float32))

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        model = model_of(parameters)
        slopes = model.coefficients[:-1]
        log_probabilities = log_softmax(model.logits(x), axis=1)
        loss = penalty * np.square(slopes).sum(dtype=float) / 2 - log_probabilities[rows, y].sum(dtype=float)
        residuals = np.exp(log_probabilities)
        residuals[rows, y] -= 1
        gradient = np.vstack([x.T @ residuals + penalty * slopes, residuals.sum(axis=0)])
        return loss, gradient.ravel().astype(float)

    start = np.zeros((x.shape[1] + 1, classes))
    start[-1] = np.log((np.bincount(y, minlength=classes) + 1) / (len(y) + classes))
    options = {"maxiter": _MAX_ITERATIONS, "ftol": _TOLERANCE}
    found = scipy.optimize.minimize(loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return model_of(found.x)
