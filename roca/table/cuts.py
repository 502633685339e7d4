"""Turn a label that holds a quantity, such as a price, into classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.runtime.executor import Map
from roca.runtime.seeding import stream
from roca.settings import ColumnSettings
from roca.table.parts import Part
from roca.table.profile import labelled_rows
from roca.table.sample import sample_positions, split_positions
from roca.table.summary import LabelCut
from roca.table.values import as_text, parse_numbers

_QUANTILES = (1 / 3, 2 / 3)
_SAMPLED_LABELS = 100_000
# An edge is rounded to so many digits of the labels' typical distance from it.
_EDGE_DIGITS = 3


def find_cut(parts: Sequence[Part], offsets: np.ndarray, label: str, columns: ColumnSettings, run: Map) -> LabelCut:
    """Cut at quantiles. `offsets` count the labelled rows. The audit's seed has no say, so any two audits agree."""
    positions = sample_positions(int(offsets[-1]), _SAMPLED_LABELS, stream(0, "label cut"))
    numbers = np.concatenate(list(run(_label_numbers, split_positions(parts, offsets, positions), label, columns)))
    numbers = numbers[~np.isnan(numbers)]
    # Where most labels share the highest value, an edge there would leave the top class empty.
    highest_edge = numbers[numbers < numbers.max()].max(initial=numbers.min())
    edges = np.minimum(np.quantile(numbers, _QUANTILES, method="lower"), highest_edge)
    return LabelCut(edges=sorted({_rounded(float(edge), numbers) for edge in edges}))


def _label_numbers(wanted: tuple[Part, np.ndarray], label: str, columns: ColumnSettings) -> np.ndarray:
    part, positions = wanted
    taken = []
    start = 0
    for table in part.tables():
        numbers = parse_numbers(labelled_rows(table, label, columns), label).numbers
        end = start + len(numbers)
        taken.append(numbers[positions[(positions >= start) & (positions < end)] - start])
        start = end
    return np.concatenate(taken)


def _rounded(edge: float, numbers: np.ndarray) -> float:
    """A value that many labels have stays as it is, since they would all change sides with it."""
    if np.count_nonzero(numbers == edge) > 1:
        return edge
    distance = np.median(np.abs(numbers - edge))
    return round(edge, _EDGE_DIGITS - 1 - math.floor(math.log10(distance)))


@dataclass(frozen=True)
class Cutter:
    cut: LabelCut
    # The label, and any column that predicts it.
    names: Sequence[str]
    missing_labels: Sequence[str]

    def apply(self, table: pa.Table) -> pa.Table:
        for name in self.names:
            if name in table.column_names:
                table = table.set_column(table.column_names.index(name), name, self._classes(table, name))
        return table

    def _classes(self, table: pa.Table, name: str) -> pa.Array:
        """A word among the numbers stays as it is, and so becomes a class of its own."""
        numbers, words = parse_numbers(table, name, self.missing_labels)
        codes = pa.array(np.searchsorted(self.cut.edges, numbers), mask=np.isnan(numbers))
        classes = pa.array(self.cut.classes, pa.string()).take(codes)
        if not len(words):
            return classes
        text = as_text(table, name)
        return pc.if_else(pc.is_in(text, words), text, classes)
