"""Each row's probability of a wrong number, and the number that was expected.

A label is sound, or its decimal point has slipped, or it has nothing to do with its row. The shares of those are
fitted by expectation-maximisation. An error that is no larger than the noise cannot be seen.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy

from roca.learning.linear_algebra import principal_axes
from roca.learning.numbers.regression import Expected, Regression, Spread, fit_spread, fit_thoroughly
from roca.learning.numbers.warp import Warp, find_warp, log_student
from roca.learning.training import Training, group_copies
from roca.runtime.seeding import stream
from roca.table.dataset import Dataset
from roca.table.encoding import Encoder
from roca.table.ranges import Limits
from roca.table.row_hashes import hash_rows

# The label is so many times what it should be.
SLIPS = (10.0, 0.1, 100.0, 0.01, 1000.0, 0.001)
# The kinds of label, in this order: sound, another row's, wild, and then one for each slip.
_FIRST_SLIP = 3
# Before any row is seen, the kinds have these shares, which count as so many rows.
_PRIOR_SHARES = np.array([0.98, 0.012, 0.002, 0.002, 0.002, *[0.0005] * 4])
_PRIOR_ROWS = 100
_ROUNDS = 50
# In deviations of the warped labels.
_WILD_SPREAD = 4
# Wider inputs are cut to so many principal components.
_MAX_WIDTH = 600
_COMPONENTS = 200
_ROWS_AT_A_TIME = 2048


class NumberScores(NamedTuple):
    """Each is (rows,)."""

    error_probability: np.ndarray
    # In the label's own units.
    expected: np.ndarray
    # How far the label lies above the expected one, in deviations of its row's noise.
    deviations: np.ndarray
    # The likeliest of SLIPS where that is likelier than all else together, and otherwise 1.
    slip: np.ndarray


@dataclass(frozen=True)
class Mixture:
    warp: Warp
    shares: np.ndarray

    @classmethod
    def fit(cls, warp: Warp, numbers: np.ndarray, expected: Expected) -> "Mixture":
        log_densities = _log_densities(warp, numbers, expected)
        shares = _PRIOR_SHARES
        for _ in range(_ROUNDS):
            rows = scipy.special.softmax(log_densities + np.log(shares), axis=1).sum(axis=0)
            shares = (rows + _PRIOR_ROWS * _PRIOR_SHARES) / (len(numbers) + _PRIOR_ROWS)
        return cls(warp, shares)

    def score(self, numbers: np.ndarray, expected: Expected) -> NumberScores:
        kinds = scipy.special.softmax(_log_densities(self.warp, numbers, expected) + np.log(self.shares), axis=1)
        slips = kinds[:, _FIRST_SLIP:]
        return NumberScores(
            error_probability=kinds[:, 1:].sum(axis=1).clip(max=1),
            expected=self.warp.undo(expected.centre),
            deviations=(self.warp.apply(numbers) - expected.centre) / expected.spread,
            slip=np.where(slips.max(axis=1) > 0.5, np.array(SLIPS)[slips.argmax(axis=1)], 1),
        )


def _log_densities(warp: Warp, numbers: np.ndarray, expected: Expected) -> np.ndarray:
    """Of each number under each kind: (rows, kinds)."""

    def around(centre: np.ndarray | float, spread: np.ndarray | float, factor: float = 1) -> np.ndarray:
        restored = numbers / factor
        deviations = np.clip((warp.apply(restored) - centre) / spread, -1e100, 1e100)
        return log_student(deviations) - np.log(spread * factor) + warp.log_slope(restored)

    # No slip turns a zero into another number, or another number into zero.
    slipped = [np.where(numbers == 0, -np.inf, around(*expected, factor)) for factor in SLIPS]
    return np.column_stack([around(*expected), around(0, 1), around(0, _WILD_SPREAD), *slipped])


@dataclass(frozen=True)
class NumberModel:
    """It scores any row without a learner that saw its label."""

    encoder: Encoder
    # (width, components), or None where the inputs are narrow enough.
    axes: np.ndarray | None
    regression: Regression
    spread: Spread
    mixture: Mixture
    # The sorted hashes of the sampled rows' features, and what was expected of each while it was held out.
    keys: np.ndarray
    held_out: Expected
    # The scores of the training sample, row for row.
    sampled: NumberScores

    def score(self, table: pa.Table, hashes: np.ndarray, numbers: np.ndarray) -> NumberScores:
        """`hashes` are the exact ones of the rows' features."""
        found = np.minimum(np.searchsorted(self.keys, hashes), len(self.keys) - 1)
        centre, spread = self.held_out.centre[found], self.held_out.spread[found]
        unseen = np.flatnonzero(self.keys[found] != hashes)
        x = _narrowed(self.encoder.encode_by_column(table), self.axes) if len(unseen) else np.empty(0)
        for start in range(0, len(unseen), _ROWS_AT_A_TIME):
            rows = unseen[start : start + _ROWS_AT_A_TIME]
            centre[rows] = self.regression.predict(x[rows])
            spread[rows] = self.spread.predict(x[rows], centre[rows])
        return self.mixture.score(numbers, Expected(centre, spread))


def fit_number_model(dataset: Dataset, seed: int, hidden: Collection[str] = ()) -> NumberModel:
    """Fit on the training sample. The learners do not see the `hidden` columns."""
    rng = stream(seed, "number model")
    table = dataset.training_sample
    numbers = dataset.target.numbers(table)
    encoder = dataset.encoder.without(hidden).for_learners(table)
    x = encoder.encode_by_column(table)
    axes = principal_axes(x, _COMPONENTS) if x.shape[1] > _MAX_WIDTH else None
    x = _narrowed(x, axes)
    hashes = hash_rows(table, dataset.summary.features, is_exact=True)

    is_taught = ~are_codes(numbers)
    warp = find_warp(x[is_taught], numbers[is_taught])
    training = Training(x[is_taught], warp.apply(numbers[is_taught]), 1, group_copies(hashes[is_taught]))
    centre, deviation = np.empty((2, len(numbers)))
    regression, centre[is_taught] = fit_thoroughly(training, rng)
    spread, deviation[is_taught] = fit_spread(training, centre[is_taught], rng)
    if not is_taught.all():
        centre[~is_taught] = regression.predict(x[~is_taught])
        deviation[~is_taught] = spread.predict(x[~is_taught], centre[~is_taught])
    expected = Expected(centre, deviation)
    mixture = Mixture.fit(warp, numbers, expected)
    keys, first = np.unique(hashes, return_index=True)
    of_keys = Expected(centre[first], deviation[first])
    return NumberModel(encoder, axes, regression, spread, mixture, keys, of_keys, mixture.score(numbers, expected))


def are_codes(numbers: np.ndarray) -> np.ndarray:
    """Which of the numbers stand for something else, as -200 does among concentrations."""
    limits = Limits.of_baseline(numbers[~np.isnan(numbers)])
    # Zero is a real amount, however far the others lie from it.
    return np.isin(numbers, [code for code in limits.codes if code] if limits else [])


def are_strays(numbers: np.ndarray) -> np.ndarray:
    """Which of the numbers lie beyond a wide gap. One such would outweigh all the others in a mean."""
    known = numbers[~np.isnan(numbers)]
    limits = Limits.of_own_bulk(known) if len(known) else None
    return limits.are_far(numbers) if limits else np.zeros(len(numbers), bool)


def _narrowed(x: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
    return x if axes is None else x @ axes
