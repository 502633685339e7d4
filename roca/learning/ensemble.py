"""The quick learners, side by side."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from roca.learning.forest import fit_forest
from roca.learning.linear_algebra import principal_axes
from roca.learning.logistic import fit_logistic
from roca.learning.ridge import fit_kernel_ridge, fit_ridge
from roca.learning.training import Fitted, Learner, Training

# "given" stands for the user's own probabilities.
Source = Literal["ridge", "kernel", "logistic", "forest", "given"]
# Each is (rows, classes).
Predictions = Mapping[Source, np.ndarray]

# Wider inputs are cut to their principal components, except for the forest.
_MAX_WIDTH = 1600
_COMPONENTS = 400
# With more classes, the forest and the logistic regression cost much more than they add.
_MOST_CLASSES_FOR_ALL_LEARNERS = 100


@dataclass(frozen=True)
class Ensemble:
    learners: Mapping[Source, Learner]
    # (width, components), or None where the inputs are narrow enough.
    axes: np.ndarray | None

    def predict(self, x: np.ndarray) -> Predictions:
        narrow = x if self.axes is None else x @ self.axes
        return {name: learner.predict(x if name == "forest" else narrow) for name, learner in self.learners.items()}

    def only(self, names: Collection[Source]) -> Self:
        return replace(self, learners={name: learner for name, learner in self.learners.items() if name in names})


def fit_ensemble(training: Training, rng: np.random.Generator) -> tuple[Ensemble, Predictions]:
    """Also gives each learner's held-out predictions for the training rows."""
    axes = principal_axes(training.x, _COMPONENTS) if training.x.shape[1] > _MAX_WIDTH else None
    narrow = training if axes is None else replace(training, x=training.x @ axes)
    ridge, held_out = fit_ridge(narrow)
    fitted: dict[Source, Fitted] = {"ridge": Fitted(ridge, held_out), "kernel": fit_kernel_ridge(narrow, rng)}
    if training.classes <= _MOST_CLASSES_FOR_ALL_LEARNERS:
        fitted["logistic"] = fit_logistic(narrow, ridge.penalty, rng)
        fitted["forest"] = fit_forest(training, rng)
    ensemble = Ensemble({name: each.learner for name, each in fitted.items()}, axes)
    return ensemble, {name: each.held_out for name, each in fitted.items()}
