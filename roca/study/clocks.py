"""Recognise columns that tell when a delivery was made: its month, a running number, or a sum that starts again."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from roca.study.batch import Batch
from roca.study.movement import distance_between
from roca.table.values import parse_numbers

# A Kolmogorov-Smirnov distance.
_APART = 0.9
_MIN_RISES = 3
_STRAIGHT = 0.93
# A sum that starts again falls to this share, and holds between so many of its usual increments.
_FALL = 0.28
_FIRST_INCREMENTS = (0.3, 1.9)


def find_clocks(earlier: Sequence[Batch], new: Batch) -> set[str]:
    """Such a column starts again from 0 or 1, or from one period's amount, without being at fault."""
    clocks = set()
    for name in new.census.columns:
        having = [batch for batch in earlier if batch.summary.columns.get(name) in ("numeric", "ignored")]
        having = [
            batch for batch in having if name in batch.census.columns and not batch.census.columns[name].categories
        ]
        if len(having) >= 2 and (_counts_time(having, name) or _starts_again(having, new, name)):
            clocks.add(name)
    return clocks


def _counts_time(earlier: Sequence[Batch], name: str) -> bool:
    """Whether it holds whole numbers, and hardly any of the same ones from one time to the next."""
    if (parse_numbers(earlier[-1].sample, name).numbers % 1 > 0).any():
        return False
    samples = [parse_numbers(batch.sample, name).numbers for batch in earlier]
    # A column that was empty, and is filled now, has not moved on.
    samples = [sample for sample in samples if not np.isnan(sample).all()]
    if len(samples) < 2 or any((sample % 1 > 0).any() for sample in samples):
        return False
    return bool(np.median([distance_between(*pair) for pair in pairwise(samples)]) >= _APART)


def _starts_again(earlier: Sequence[Batch], new: Batch, name: str) -> bool:
    """Whether it grew by about the same amount each time, and now holds about that amount."""
    size = new.size_of(name)
    last = earlier[-1].size_of(name)
    if not size or not last or size > _FALL * last:
        return False
    sizes = np.array([batch.size_of(name) or 0 for batch in earlier])
    falls = np.flatnonzero(sizes[1:] < _FALL * sizes[:-1])
    rising = (sizes[falls[-1] + 1 :] if len(falls) else sizes) / last
    if len(rising) < _MIN_RISES or not np.ptp(rising):
        return False
    steps = np.arange(len(rising))
    increment = np.polyfit(steps, rising, 1)[0]
    least, most = _FIRST_INCREMENTS
    return bool(np.corrcoef(steps, rising)[0, 1] >= _STRAIGHT and least * increment <= size / last <= most * increment)
