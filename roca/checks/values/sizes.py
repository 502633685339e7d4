"""By what factor each numeric column's size has changed, and by what factors it usually does.

The factor is measured twice: from the column alone, and given the other columns. The second is far steadier where
columns drift together.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from roca.runtime.executor import batched
from roca.study.order import are_scattered, run_starts
from roca.study.stack import Stack
from roca.table.arrays import is_categorical, is_vector
from roca.table.conditioning import quantiles

_MIN_VALUES = 15
_MIN_BURSTS = 60
_SPARSE = 0.2
_TRIMMED = (0.05, 0.95)
_RIDGE = 0.01
_MOST_ALIKE = 0.95
# A wider table is measured in pieces of so many columns, and none is held against the others.
_MAX_RELATED_COLUMNS = 300
_TINY = 1e-9


@dataclass(frozen=True)
class Offsets:
    """The logarithm of each column's factor. Each array is (columns,)."""

    new: np.ndarray
    # The root mean square of the earlier deliveries' offsets, together with what chance gives.
    usual: np.ndarray
    # How far the new delivery lies from the nearest earlier one.
    beyond_all: np.ndarray

    @classmethod
    def of(cls, by_group: np.ndarray, chance_variances: np.ndarray, least: np.ndarray | float = 0) -> Self:
        """`by_group` is (groups, columns). The usual variance is at least `least`."""
        usual = np.sqrt(np.maximum(np.square(by_group[:-1]).mean(axis=0) + chance_variances, least) + _TINY)
        # An earlier delivery is held against the others, which stretches its offset by this much.
        earlier = by_group[:-1] * (1 - 1 / (len(by_group) - 1))
        return cls(new=by_group[-1].copy(), usual=usual, beyond_all=np.abs(by_group[-1] - earlier).min(axis=0))

    @property
    def deviations(self) -> np.ndarray:
        return np.abs(self.new) / self.usual

    def exceeds(self, offset: float, deviations: float) -> np.ndarray:
        return (np.abs(self.new) >= offset) & (self.deviations >= deviations)


class Sizes:
    """The mean logarithm of some columns' sizes in each group, less that in the rest of the baseline."""

    def __init__(self, stack: Stack, names: list[str]) -> None:
        weights = np.array([_weights_to_compare(stack, group) for group in stack.groups])
        offsets = []
        variances = []
        for some in batched(names, _MAX_RELATED_COLUMNS):
            logs = np.array([_log_sizes(stack.columns[name], stack) for name in some]).T
            offsets.append(_mean_offsets(logs, weights))
            variances.append([_chance_variances(logs, stack), _episode_variances(logs, stack)])
        self._offsets = np.hstack(offsets)
        self._chance_variances, self._episode_variances = np.hstack(variances)
        self._residual_maps = None
        if 1 < len(names) <= _MAX_RELATED_COLUMNS:
            centred = np.nan_to_num(logs - np.nanmean(logs[~stack.is_new], axis=0))
            maps = [_residual_map(centred[stack.rest_of_baseline(group)]) for group in stack.groups]
            self._residual_maps = np.array(maps)
            residuals = centred @ maps[-1].T
            self._residual_variances = (_chance_variances(residuals, stack), _episode_variances(residuals, stack))

    def alone(self) -> Offsets:
        return Offsets.of(self._offsets, self._chance_variances, self._episode_variances)

    def steadiest(self) -> Offsets:
        """For each column, its offset given the other columns, where that usually varies less than its own."""
        alone = self.alone()
        if self._residual_maps is None:
            return alone
        related = Offsets.of(np.einsum("gij,gj->gi", self._residual_maps, self._offsets), *self._residual_variances)
        is_steadier = related.usual < alone.usual
        # A column that has hardly moved itself is only the partner of one that has.
        bounded = _nearer_zero(related.new, 2 * alone.new)
        new = np.where(is_steadier, bounded, alone.new)
        return replace(alone, new=new, usual=np.where(is_steadier, related.usual, alone.usual))

    def take_back(self, place: int, offset: float) -> None:
        """Undo a column's factor in the new delivery."""
        self._offsets[-1, place] -= offset


def has_sizes(values: np.ndarray, stack: Stack) -> bool:
    """Whether the column has enough numbers other than zero, both in the baseline and in the new delivery."""
    if is_vector(values) or is_categorical(values):
        return False
    has_size = np.abs(values) > 0
    # Values that come in a few bursts, as hours of rain do, count once for each burst.
    is_sparse = has_size.mean() < _SPARSE
    counted = run_starts(has_size) if is_sparse else has_size
    least = _MIN_BURSTS if is_sparse and not are_scattered(has_size) else _MIN_VALUES
    return bool(min((counted & stack.is_new).sum(), (counted & ~stack.is_new).sum()) >= least)


def _log_sizes(values: np.ndarray, stack: Stack) -> np.ndarray:
    """The logarithm of each value's size, with each group's tails pulled in. Zeros and gaps are NaN: (rows,)."""
    sizes = np.abs(values)
    logs = np.log(np.where(sizes > 0, sizes, np.nan))
    for group in stack.groups:
        present = group & (sizes > 0)
        if present.any():
            own = logs[present]
            logs[present] = np.clip(own, *quantiles(own, _TRIMMED))
    return logs


def _weights_to_compare(stack: Stack, group: np.ndarray) -> list[np.ndarray]:
    """Those of the group, of the rest of the baseline, and of that rest at the group's class shares."""
    rest = stack.rest_of_baseline(group)
    return [group, rest, stack.weights_to_match(rest, group)]


def _mean_offsets(logs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each group's means less the rest's: (groups, columns). What new class shares explain does not count."""
    is_present = ~np.isnan(logs)
    totals = weights @ is_present.astype(float)
    means = weights @ np.where(is_present, logs, 0) / np.where(totals > 0, totals, np.nan)
    plain = means[:, 0] - means[:, 1]
    matched = means[:, 0] - means[:, 2]
    return np.nan_to_num(_nearer_zero(plain, np.where(np.isnan(matched), plain, matched)))


def _nearer_zero(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two numbers with one sign, the smaller in size. Of two with different signs, zero."""
    return np.median([first, second, np.zeros_like(first)], axis=0)


def _chance_variances(logs: np.ndarray, stack: Stack) -> np.ndarray:
    """The variance of the new delivery's means: (columns,)."""
    new_logs = logs[stack.is_new]
    variances = np.maximum(np.nanvar(new_logs, axis=0), np.nanvar(logs[~stack.is_new], axis=0))
    return variances / (~np.isnan(new_logs)).sum(axis=0)


def _episode_variances(logs: np.ndarray, stack: Stack) -> np.ndarray:
    """The same where neighbouring rows are alike, and so worth fewer. A file that is sorted by class is no series."""
    new = pd.DataFrame(logs[stack.is_new])
    centred = np.nan_to_num((new - new.groupby(stack.y[stack.is_new]).transform("mean")).to_numpy())
    squares = np.maximum(np.square(centred).sum(axis=0), _TINY)
    alike = np.clip((centred[1:] * centred[:-1]).sum(axis=0) / squares, 0, _MOST_ALIKE)
    return squares / np.square(new.count().to_numpy()) * (1 + alike) / (1 - alike)


def _residual_map(centred: np.ndarray) -> np.ndarray:
    """The matrix that takes each column to its residual in a ridge regression on the others: (columns, columns)."""
    covariance = centred.T @ centred / len(centred)
    precision = np.linalg.inv(covariance + np.diag(_RIDGE * covariance.diagonal() + _TINY))
    return precision / precision.diagonal()[:, None]
