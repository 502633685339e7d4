"""Two samples, with what several tests need of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roca.learning.calibration import calibrate
from roca.runtime.seeding import stream
from roca.shift.class_shares import ClassShares, count_shares, estimate_shares
from roca.shift.descriptors import descriptors
from roca.shift.findings import MIN_ROWS
from roca.study.numbers import StackedNumbers
from roca.study.stack import Stack
from roca.study.votes import reference_votes


@dataclass(frozen=True)
class TwoSamples:
    """The reference's sample and the new one. Each derived value is computed once, and only if a test asks for it."""

    pair: Stack
    seed: int

    @cached_property
    def features(self) -> np.ndarray:
        """What the tests of means compare: (rows, descriptors)."""
        return descriptors(self.pair.x, stream(self.seed, "descriptors"))

    @cached_property
    def numbers(self) -> StackedNumbers:
        return StackedNumbers(self.pair, self.seed)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """What a model of the reference predicts: (rows, classes)."""
        return reference_votes(self.pair, stream(self.seed, "forest")).astype(float)

    @cached_property
    def has_new_labels(self) -> bool:
        """Whether enough of the new rows have labels to use them."""
        is_new = self.pair.is_new
        return bool((self.pair.is_labelled & is_new).sum() >= min(MIN_ROWS, is_new.sum()))

    @cached_property
    def new_class_shares(self) -> ClassShares:
        """Counted if there are new labels, and otherwise estimated from the features."""
        y = self.pair.y
        is_new = self.pair.is_new
        if self.has_new_labels:
            return count_shares(y[self.pair.is_labelled & is_new], len(self.pair.classes))
        calibrated = calibrate(self.probabilities, y, is_known=~is_new)
        return estimate_shares(calibrated, y, is_new, stream(self.seed, "shares"))

    @cached_property
    def old_class_shares(self) -> ClassShares:
        """Counted in the reference's sample."""
        return count_shares(self.pair.y[~self.pair.is_new], len(self.pair.classes))
