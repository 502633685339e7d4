"""Whether neighbouring rows are alike, as in a time series. There the world comes in episodes, and a fault need not."""

import numpy as np
import scipy

from roca.table.arrays import is_categorical, level_codes

# Of the marked rows, this share starts a run of its own.
_SCATTERED = 0.5
_WINDOW = 15


def serial_correlation(values: np.ndarray) -> float:
    """From about 0, where a row says nothing of the next, to 1. It goes by ranks, or by categories being the same."""
    if len(values) < 3:
        return 0.0
    codes = level_codes(values)
    counts = np.bincount(codes)
    if len(counts) == 1:
        return 0.0
    if is_categorical(values):
        by_chance = np.square(counts / len(codes)).sum()
        return float((np.mean(codes[1:] == codes[:-1]) - by_chance) / (1 - by_chance))
    ranks = (np.cumsum(counts) - counts / 2)[codes]
    ranks -= ranks.mean()
    return float(ranks[1:] @ ranks[:-1] / (ranks @ ranks))


def run_starts(marks: np.ndarray) -> np.ndarray:
    return marks & ~np.r_[False, marks[:-1]]


def are_scattered(marks: np.ndarray) -> bool:
    return bool(run_starts(marks).sum() >= _SCATTERED * marks.sum())


def running_median(numbers: np.ndarray) -> np.ndarray:
    return scipy.ndimage.median_filter(numbers, _WINDOW, mode="mirror")


def from_neighbours(numbers: np.ndarray, leap: float) -> np.ndarray:
    """For each row, the mean of the nearest number on each side that lies within `leap` of the running median."""
    rows = np.flatnonzero(~np.isnan(numbers))
    if len(rows) > 2:
        rows = rows[np.abs(numbers[rows] - running_median(numbers[rows])) <= leap]
    if len(rows) < 2:
        return np.zeros(len(numbers))
    before = np.searchsorted(rows, np.arange(len(numbers))) - 1
    after = np.searchsorted(rows, np.arange(len(numbers)), side="right")
    before, after = np.where(before < 0, after, before), np.where(after == len(rows), before, after)
    return (numbers[rows[before]] + numbers[rows[after]]) / 2
