"""Follow a numeric label whose distribution has moved, where it produces the features (the paper's 3.1.1 and 3.2.1).

The old model's prediction sums the features up in one number, which is an effect of the label. That leaves a pair.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from roca.pairs import Adaptation, adapt
from roca.pairs.inputs import MIN_ROWS
from roca.study.numbers import refitted

_KNOTS = 41
# Beyond these quantiles of the predictions, too few rows tell what to add.
_TYPICAL = (0.02, 0.98)
_MOST_WEIGHT = 20
_DRAWN = 20_000


@dataclass(frozen=True)
class LabelShift:
    """All numbers are on the warped scale."""

    adaptation: Adaptation

    @classmethod
    def of(cls, old_labels: np.ndarray, old_predicted: np.ndarray, new: np.ndarray, are_labels: bool) -> Self | None:
        """`new` holds the new labels, or else the predictions for the new rows. None if those tell nothing."""
        if any(len(values) < MIN_ROWS or not np.ptp(values) for values in (old_labels, old_predicted, new)):
            return None
        if are_labels:
            adaptation = adapt("anticausal", old_predicted, old_labels, new_y=new)
        else:
            adaptation = adapt("anticausal", old_predicted, old_labels, new_x=new, changed="cause")
        return cls(adaptation) if adaptation.adapted else None

    def corrected(self, predicted: np.ndarray) -> np.ndarray:
        """Only the difference that the new distribution makes is added, so the model keeps its own calibration."""
        low, high = np.quantile(predicted, _TYPICAL)
        knots = np.quantile(predicted.clip(low, high), np.linspace(0, 1, _KNOTS))
        new = self.adaptation.predictor
        old = replace(new, cause=self.adaptation.unadapted.cause)
        # The estimated distribution has bumps that are only chance, so the difference is smoothed to a line.
        line = refitted(new.predict(knots) - old.predict(knots), knots)
        return predicted + np.polyval(line, predicted.clip(low, high))

    def weights(self, old_labels: np.ndarray) -> np.ndarray:
        """They give the old rows the new distribution of the label."""
        new, old = (each.cause.density(old_labels) for each in (self.adaptation.predictor, self.adaptation.unadapted))
        return np.minimum(new / old, _MOST_WEIGHT)

    def new_labels(self) -> np.ndarray:
        """A sample of them."""
        return self.adaptation.predictor.cause.sample(_DRAWN)
