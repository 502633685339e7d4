"""Recognise columns that tell when a delivery was made, such as its month or a running number."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from roca.study.batch import Batch
from roca.study.movement import distance_between
from roca.table.values import parse_numbers

# A Kolmogorov-Smirnov distance.
_APART = 0.9


def find_clocks(earlier: Sequence[Batch], names: Sequence[str]) -> set[str]:
    """Those of the numeric columns that hold whole numbers, and hardly any of the same ones from one time to the next.

    Such a column starts again from 0 or 1 without being at fault.
    """
    clocks = set()
    for name in names:
        samples = [parse_numbers(batch.sample, name).numbers for batch in earlier if name in batch.census.columns]
        if len(samples) < 2 or any((sample % 1 > 0).any() for sample in samples):
            continue
        if np.median([distance_between(*pair) for pair in pairwise(samples)]) >= _APART:
            clocks.add(name)
    return clocks
