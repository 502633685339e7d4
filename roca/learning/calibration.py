"""Turn a forest's votes into probabilities that can be taken at their word."""

import numpy as np
import scipy
from scipy import special

# Keeps the logarithm finite for a class that got no votes.
_VOTE_FLOOR = 0.01
# Keeps the calibration finite where the classes are separable.
_RIDGE_PENALTY = 0.05


def calibrate(probabilities: np.ndarray, y: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Calibrate probabilities, (rows, classes), on the labels of the rows in the mask `is_known`.

    This fits one temperature and a bias per class. The estimate of shares needs both.
    """
    classes = probabilities.shape[1]
    logits = np.log(probabilities + _VOTE_FLOOR)
    old_logits = logits[is_known]
    one_hot = np.eye(classes)[y[is_known]]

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
