"""Ridge regression on a number or on indicators of classes, linear or by a kernel, with exact held-out predictions."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from roca.learning.training import Fitted, Training

# As shares of the features' total sum of squares.
_PENALTIES = np.logspace(-6, -1, 11)
# The penalty is chosen on this many cells of the indicators.
_CELLS_FOR_PENALTY = 200_000
_FEWEST_LANDMARKS = 400
_MOST_LANDMARKS = 1000
_ROWS_PER_LANDMARK = 10
# The kernel falls to exp(-this) at the mean squared distance between rows.
_KERNEL_DECAY = 1.5
# Keeps the landmarks' kernel matrix invertible.
_JITTER = 1e-4


@dataclass(frozen=True)
class Ridge:
    # (width, classes) and (classes,).
    coefficients: np.ndarray
    intercept: np.ndarray
    penalty: float

    def predict(self, x: np.ndarray) -> np.ndarray:
        return x @ self.coefficients + self.intercept


@dataclass(frozen=True)
class _Kernel:
    """Each row's Gaussian similarity to some landmark rows (Nyström's method)."""

    landmarks: np.ndarray
    decay: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        exponent = x @ (2 * self.decay * self.landmarks.T)
        exponent -= self.decay * np.einsum("nd,nd->n", x, x)[:, None]
        exponent -= self.decay * np.einsum("nd,nd->n", self.landmarks, self.landmarks)
        return np.exp(exponent, out=exponent)


@dataclass(frozen=True)
class KernelRidge:
    kernel: _Kernel
    ridge: Ridge

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.ridge.predict(self.kernel(x))


def fit_ridge(training: Training) -> tuple[Ridge, np.ndarray]:
    """Gives the model, and its held-out predictions."""
    return _fit(training.x, training, metric=None)


def fit_kernel_ridge(training: Training, rng: np.random.Generator) -> Fitted:
    wanted = int(np.clip(training.rows // _ROWS_PER_LANDMARK, _FEWEST_LANDMARKS, _MOST_LANDMARKS))
    landmarks = training.x[rng.permutation(training.rows)[:wanted]]
    mean_squared_distance = 2 * float(training.x.var(axis=0).sum()) or 1.0
    kernel = _Kernel(landmarks, _KERNEL_DECAY / mean_squared_distance)
    metric = kernel(landmarks.astype(float)) + _JITTER * np.eye(len(landmarks))
    ridge, held_out = _fit(kernel(training.x), training, metric)
    return Fitted(KernelRidge(kernel, ridge), held_out)


def _fit(features: np.ndarray, training: Training, metric: np.ndarray | None) -> tuple[Ridge, np.ndarray]:
    """The penalty is on the coefficients' norm under `metric`. One decomposition serves every penalty."""
    means = features.mean(axis=0, dtype=float)
    centred = features - means
    squares, axes = scipy.linalg.eigh(centred.T @ centred, metric)
    squares = np.maximum(squares, 0)
    path = _Path(centred.astype(np.float32) @ axes.astype(np.float32), squares, training)

    step = max(1, training.rows * training.classes // _CELLS_FOR_PENALTY)
    penalties = _PENALTIES * max(squares.sum(), 1)
    penalty = min(penalties, key=lambda penalty: path.held_out_error(penalty, slice(None, None, step)))
    coefficients = axes @ path.coefficients(penalty)
    intercept = training.class_shares - means @ coefficients
    ridge = Ridge(coefficients.astype(np.float32), intercept.astype(np.float32), float(penalty))
    return ridge, path.held_out(penalty, slice(None))


class _Path:
    """The fits for all penalties, on features that are centred and orthogonal."""

    def __init__(self, features: np.ndarray, squares: np.ndarray, training: Training) -> None:
        self._features = features
        self._squared_features = np.square(features)
        self._squares = squares
        self._training = training
        self._indicators = training.outputs_by(np.arange(training.rows))
        self._labels_by_group = training.outputs_by(training.groups)
        self._group_sizes = np.bincount(training.groups)[training.groups]
        self._products = (self._indicators.T @ features).T

    def coefficients(self, penalty: float) -> np.ndarray:
        return (self._products / (self._squares + penalty)[:, None]).astype(np.float32)

    def held_out(self, penalty: float, rows: slice) -> np.ndarray:
        """A fit is linear in the labels, so a group's own part in it can be taken out exactly: (rows, classes)."""
        training = self._training
        fitted = self._features[rows] @ self.coefficients(penalty) + training.class_shares
        shrinkage = (1 / (self._squares + penalty)).astype(np.float32)
        leverage = self._squared_features[rows] @ shrinkage + 1 / training.rows
        own_labels = self._labels_by_group[training.groups[rows]].toarray()
        others_part = np.maximum(1 - self._group_sizes[rows] * leverage, np.finfo(np.float32).eps)
        return ((fitted - leverage[:, None] * own_labels) / others_part[:, None]).astype(np.float32)

    def held_out_error(self, penalty: float, rows: slice) -> float:
        return float(np.square(self.held_out(penalty, rows) - self._indicators[rows].toarray()).sum())
