"""Predict each row's label from the other rows, which takes the label noise out of a labelling."""

from dataclasses import dataclass

import numpy as np

from roca.checks.calibrated.labels import Labels
from roca.checks.calibrated.matching import labels_from_scores

# Bounds on the learnable share of the labelling, which keep the penalty finite and above zero.
_MIN_LEARNABLE = 0.01
_MAX_LEARNABLE = 0.95
# Leaving a row out divides by 1 - leverage.
_MAX_LEVERAGE = 0.99


@dataclass(frozen=True)
class Denoised:
    """A labelling, and what the denoiser makes of it."""

    given: Labels
    # The leave-one-out ridge scores: (rows, classes).
    scores: np.ndarray
    # The classes that the scores predict, in the shares of the given labels.
    predicted: Labels


@dataclass(frozen=True)
class Denoiser:
    """Leave-one-out ridge regression. One penalty serves every labelling, set by how noisy the real labels are."""

    # What the penalty leaves of each linear direction: (directions, 1).
    shrinkage: np.ndarray
    # The weight of each row's own label in its fitted value: (rows, 1).
    leverage: np.ndarray

    @classmethod
    def suited_to(cls, real: Labels) -> "Denoiser":
        """Choose the penalty in proportion to the real labels' ratio of noise to signal."""
        variances = real.geometry.variances
        learnable = np.clip(real.signal / real.degrees_of_freedom, _MIN_LEARNABLE, _MAX_LEARNABLE)
        penalty = (1 - learnable) / learnable * variances.sum() / real.rows
        shrinkage = (variances / (variances + penalty)).astype(np.float32)
        leverage = np.square(real.geometry.linear) @ shrinkage + 1 / real.rows
        return cls(shrinkage=shrinkage[:, None], leverage=leverage[:, None])

    def scores(self, labels: Labels) -> np.ndarray:
        """Each row's fitted value of Y, had it been left out of the fit: (rows, classes)."""
        basis = labels.geometry.linear
        fitted = basis @ (self.shrinkage * labels.project(basis))
        # In place, since with many classes each copy is tens of megabytes.
        own_part = labels.matrix()
        own_part *= self.leverage
        fitted -= own_part
        fitted /= 1 - np.minimum(self.leverage, _MAX_LEVERAGE)
        return fitted

    def denoise(self, labels: Labels) -> Denoised:
        scores = self.scores(labels)
        # Y's columns were divided by √count.
        unscaled = scores * np.sqrt(labels.counts, dtype=np.float32)
        predicted = labels_from_scores(unscaled, labels.class_shares)
        return Denoised(given=labels, scores=scores, predicted=Labels(labels.geometry, predicted, labels.classes))
