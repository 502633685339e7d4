"""The level of each numeric column through the deliveries. A change that someone accepted is its new level."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from roca.findings.problem import Problem
from roca.study.batch import Batch
from roca.study.movement import distance_between
from roca.table.census import Census
from roca.table.conditioning import quantiles
from roca.table.values import parse_numbers

_LEVELS = np.linspace(0.05, 0.95, 19)
# A Kolmogorov-Smirnov distance. A change in some of the rows leaves the level where it was.
_MOVED_AS_A_WHOLE = 0.5


def at_accepted_levels(batches: Sequence[Batch], accepted: Mapping[str, Sequence[Problem]]) -> list[Batch]:
    """Convert the samples before each accepted change, so that they still show how much the column varies.

    `batches` are oldest first, and `accepted` gives by name the problems that someone overruled.
    """
    batches = list(batches)
    for place, batch in enumerate(batches):
        for problem in accepted.get(batch.name, ()):
            if place and problem.kind in ("rescaled", "implausible_values") and problem.faulty_columns:
                batches[:place] = _converted(batches[:place], batch, problem)
    return batches


def _converted(earlier: list[Batch], batch: Batch, problem: Problem) -> list[Batch]:
    name = problem.names[0]
    having = [each for each in earlier if each.holds_numbers(name)]
    if not having or not batch.holds_numbers(name):
        return earlier
    old, new = (parse_numbers(each.sample, name).numbers for each in (having[-1], batch))
    old, new = old[~np.isnan(old)], new[~np.isnan(new)]
    if not len(old) or not len(new) or (problem.kind != "rescaled" and distance_between(old, new) < _MOVED_AS_A_WHOLE):
        return earlier
    factor, offset = _conversion(old, new)

    def convert(each: Batch) -> Batch:
        numbers = pa.array(factor * parse_numbers(each.sample, name).numbers + offset, from_pandas=True)
        return replace(each, sample=each.sample.set_column(each.sample.column_names.index(name), name, numbers))

    return [convert(each) if each.holds_numbers(name) else each for each in earlier]


def _conversion(old: np.ndarray, new: np.ndarray) -> tuple[float, float]:
    """A factor and an offset. A factor alone keeps zeros and signs as they are, so it is taken where it nearly fits."""
    if (np.abs(old) > 0).any() and (np.abs(new) > 0).any():
        old, new = old[old != 0], new[new != 0]
    before, after = quantiles(old, _LEVELS), quantiles(new, _LEVELS)
    size = float(np.abs(after).sum() / max(np.abs(before).sum(), np.finfo(float).tiny))
    stretch = float(after.std() / before.std()) if before.std() else 1.0
    offset = float(np.mean(after - stretch * before))
    misfits = {
        (size, 0.0): np.abs(size * before - after).sum(),
        (-size, 0.0): 1.1 * np.abs(-size * before[::-1] - after).sum(),
        (stretch, offset): 3 * np.abs(stretch * before + offset - after).sum(),
    }
    return min(misfits, key=lambda conversion: misfits[conversion])


def sizes_in(censuses: Iterable[Census]) -> dict[str, list[float]]:
    sizes = defaultdict(list)
    for census in censuses:
        for name, counts in census.columns.items():
            if counts.size:
                sizes[name].append(counts.size)
    return dict(sizes)
