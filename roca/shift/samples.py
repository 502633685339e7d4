"""Two samples, with what several tests need of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roca.runtime.seeding import stream
from roca.shift.class_shares import ClassShares, calibrate, count_shares, estimate_shares, held_out_probabilities
from roca.shift.descriptors import compact, descriptors
from roca.shift.findings import MIN_ROWS
from roca.shift.pooled import NO_LABEL, Pooled


@dataclass(frozen=True)
class Samples:
    """The reference's sample and the new one. Each derived value is computed once, and only if a test asks for it."""

    pooled: Pooled
    seed: int

    @cached_property
    def x(self) -> np.ndarray:
        """The rows as a learner takes them: (rows, encoded columns)."""
        return compact(self.pooled.encode().matrix)

    @cached_property
    def features(self) -> np.ndarray:
        """What the tests of means compare: (rows, descriptors)."""
        return descriptors(self.x, stream(self.seed, "descriptors"))

    @cached_property
    def probabilities(self) -> np.ndarray:
        """What a model of the reference predicts: (rows, classes)."""
        pooled = self.pooled
        return held_out_probabilities(self.x, pooled.y, pooled.is_new, len(pooled.classes), stream(self.seed, "forest"))

    @cached_property
    def is_labelled(self) -> np.ndarray:
        """Which rows have a label: (rows,)."""
        return self.pooled.y != NO_LABEL

    @cached_property
    def has_new_labels(self) -> bool:
        """Whether enough of the new rows have labels to use them."""
        is_new = self.pooled.is_new
        return bool((self.is_labelled & is_new).sum() >= min(MIN_ROWS, is_new.sum()))

    @cached_property
    def new_class_shares(self) -> ClassShares:
        """Counted if there are new labels, and otherwise estimated from the features."""
        y = self.pooled.y
        is_new = self.pooled.is_new
        if self.has_new_labels:
            return count_shares(y[self.is_labelled & is_new], len(self.pooled.classes))
        calibrated = calibrate(self.probabilities, y, is_new)
        return estimate_shares(calibrated, y, is_new, stream(self.seed, "shares"))

    @cached_property
    def old_class_shares(self) -> ClassShares:
        """Counted in the reference's sample."""
        return count_shares(self.pooled.y[~self.pooled.is_new], len(self.pooled.classes))
