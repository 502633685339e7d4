"""The held-out predictions of a label that is a number, on a stack. They are on the scale of `warp`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roca.learning.numbers.errors import are_codes, are_strays
from roca.learning.numbers.regression import fit_quickly
from roca.learning.numbers.warp import Warp, find_warp, robust_deviation
from roca.learning.training import Training, group_copies
from roca.runtime.seeding import stream
from roca.study.baseline import MIN_ROWS
from roca.study.stack import Stack

# The earlier groups are left out in at most so many turns.
_MOST_FOLDS = 4
# With a smaller share of distinct rows, twins come by nature, and holding them all out would leave nothing to learn.
_MOSTLY_DISTINCT = 0.1
# As a share of the values' standard deviation.
_LEAST_SCALE = 0.5
_ROUNDS = 8


@dataclass(frozen=True)
class StackedNumbers:
    """Each array is (rows,), with NaN where there is nothing to say."""

    stack: Stack
    seed: int

    @cached_property
    def labels(self) -> np.ndarray:
        """In their own units. A code that is usual, such as -200 for a missing reading, counts as no label."""
        stack = self.stack
        known = stack.numbers[~stack.is_new] if stack.has_earlier_numbers else stack.numbers
        return np.where(np.isin(stack.numbers, known[are_codes(known)]), np.nan, stack.numbers)

    @cached_property
    def is_known(self) -> np.ndarray:
        return ~np.isnan(self.labels)

    @cached_property
    def is_stray(self) -> np.ndarray:
        """Those that lie far from all the other labels of their own delivery. They teach no model, and score none."""
        return np.any([are_strays(np.where(group, self.labels, np.nan)) for group in self.stack.groups], axis=0)

    @cached_property
    def old(self) -> np.ndarray:
        return self.is_known & ~self.stack.is_new

    @cached_property
    def new(self) -> np.ndarray:
        return self.is_known & self.stack.is_new

    @property
    def has_new_labels(self) -> bool:
        return bool(self.new.sum() >= MIN_ROWS)

    @cached_property
    def earlier(self) -> list[np.ndarray]:
        """A mask for each earlier group that has numbers."""
        return [rows for group in self.stack.groups[:-1] if (rows := group & self.old).any()]

    @property
    def large_earlier(self) -> list[np.ndarray]:
        """Those that are large enough to show what is usual, or else all of them as one."""
        return [rows for rows in self.earlier if rows.sum() >= MIN_ROWS] or [self.old]

    @cached_property
    def warp(self) -> Warp:
        rows = self.old if self.stack.has_earlier_numbers else self.is_known
        return find_warp(self.stack.x[rows], self.labels[rows])

    @cached_property
    def warped(self) -> np.ndarray:
        return self.warp.apply(self.labels)

    @cached_property
    def by_old_model(self) -> np.ndarray:
        """No earlier group is predicted by a model that has seen it, so its errors show what is usual."""
        predicted = self.predict(self.old, "old model")
        groups = self.earlier
        for fold in range(min(len(groups), _MOST_FOLDS)):
            left_out = np.any(groups[fold::_MOST_FOLDS], axis=0)
            if (self.old & ~left_out).sum() >= MIN_ROWS:
                predicted[left_out] = self.predict(self.old & ~left_out, f"old model without {fold}")[left_out]
        return predicted

    @cached_property
    def by_own_model(self) -> np.ndarray:
        """By a model of the new rows alone, which no drift can mislead."""
        return self.predict(self.new, "own model")

    def predict(self, taught: np.ndarray, purpose: str, values: np.ndarray | None = None) -> np.ndarray:
        """Learn `values`, or else the labels, from these rows. No row's own value, or its twin's, has a say in it."""
        values = self.warped if values is None else values
        taught = taught & ~self.is_stray
        stack = self.stack
        hashes, first, twins = np.unique(stack.hashes[taught], return_index=True, return_inverse=True)
        # The learners clip what lies far from 0, and new labels can all lie far from the old.
        centre = np.median(values[taught])
        scale = max(robust_deviation(values[taught] - centre), _LEAST_SCALE * values[taught].std()) or 1.0
        groups = twins if len(hashes) >= _MOSTLY_DISTINCT * len(twins) else group_copies(stack.hashes[taught])
        training = Training(stack.x[taught], (values[taught] - centre) / scale, 1, groups)
        regression, held_out = fit_quickly(training, stream(self.seed, purpose))
        found = np.minimum(np.searchsorted(hashes, stack.hashes), len(hashes) - 1)
        predicted = held_out[first[found]]
        predicted[taught] = held_out
        is_unseen = hashes[found] != stack.hashes
        if is_unseen.any():
            predicted[is_unseen] = regression.predict(stack.x[is_unseen])
        return centre + scale * predicted


def refitted(values: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """The slope and the intercept that bring the predictions nearest to the values, whatever a few wild ones do."""
    slope, intercept = 1.0, float(np.median(values - predicted))
    if not np.ptp(predicted):
        return slope, intercept
    for _ in range(_ROUNDS):
        residuals = values - slope * predicted - intercept
        weights = 1 / np.sqrt(1 + np.square(residuals / (2 * robust_deviation(residuals))))
        centre = predicted.mean()
        design = np.column_stack([predicted - centre, np.ones(len(values))])
        slope, level = np.linalg.lstsq(design * weights[:, None], values * weights)[0].tolist()
        intercept = level - slope * centre
    return slope, intercept
