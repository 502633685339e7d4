"""Find the thirds of a label that is a number. The tests of the direction take them for classes."""

import math
from collections.abc import Sequence

import numpy as np

from roca.runtime.executor import Map
from roca.runtime.seeding import stream
from roca.settings import ColumnSettings
from roca.table.parts import Part
from roca.table.profile import labelled_rows
from roca.table.sample import sample_positions, split_positions
from roca.table.summary import LabelCut
from roca.table.values import parse_numbers

_QUANTILES = (1 / 3, 2 / 3)
_SAMPLED_LABELS = 100_000
# An edge is rounded to so many digits of the labels' typical distance from it.
_EDGE_DIGITS = 3


def find_cut(
    parts: Sequence[Part], offsets: np.ndarray, label: str, columns: ColumnSettings, of_all_rows: bool, run: Map
) -> LabelCut | None:
    """`offsets` count the labelled rows, or all. The audit's seed has no say, so any two audits agree."""
    positions = sample_positions(int(offsets[-1]), _SAMPLED_LABELS, stream(0, "label cut"))
    numbers = np.concatenate(
        [np.empty(0), *(run(_label_numbers, split_positions(parts, offsets, positions), label, columns, of_all_rows))]
    )
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return None
    # Where most labels share the highest value, an edge there would leave the top class empty.
    highest_edge = numbers[numbers < numbers.max()].max(initial=numbers.min())
    edges = np.minimum(np.quantile(numbers, _QUANTILES, method="lower"), highest_edge)
    return LabelCut(edges=sorted({_rounded(float(edge), numbers) for edge in edges}))


def _label_numbers(
    wanted: tuple[Part, np.ndarray], label: str, columns: ColumnSettings, of_all_rows: bool
) -> np.ndarray:
    part, positions = wanted
    taken = []
    start = 0
    for table in part.tables():
        counted = table if of_all_rows else labelled_rows(table, label, columns)
        numbers = parse_numbers(counted, label, columns.missing_labels).numbers
        end = start + len(numbers)
        taken.append(numbers[positions[(positions >= start) & (positions < end)] - start])
        start = end
    return np.concatenate(taken)


def _rounded(edge: float, numbers: np.ndarray) -> float:
    """A value that many labels have stays as it is, since they would all change sides with it."""
    distance = np.median(np.abs(numbers - edge))
    if np.count_nonzero(numbers == edge) > 1 or not distance:
        return edge
    return round(edge, _EDGE_DIGITS - 1 - math.floor(math.log10(distance)))
