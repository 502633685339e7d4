"""What the label of a data set is. Each check declares the kinds of target that it can measure."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.table.parts import Part
from roca.table.summary import LabelCut
from roca.table.values import as_text, codes_of, parse_numbers

# A delivery has the kind "none" if it has no labels, or too few for a test.
TargetKind = Literal["classes", "number", "none"]
ANY_TARGET: tuple[TargetKind, ...] = get_args(TargetKind)
LABELLED: tuple[TargetKind, ...] = ("classes", "number")
# The code of a row that has none of the classes.
NO_LABEL = -1


@dataclass(frozen=True)
class Target:
    """Only the rows of its classes count. Where there is no label to test, every row does.

    A number stays a number in every table and sample. Its classes are the thirds into which `cut` parts it.
    """

    label: str | None
    classes: tuple[str, ...]
    cut: LabelCut | None = None

    @property
    def kind(self) -> TargetKind:
        if not self.classes:
            return "none"
        return "number" if self.cut else "classes"

    def codes(self, table: pa.Table) -> np.ndarray:
        """Each row's place in `classes`, or NO_LABEL: (rows,)."""
        if self.label is None:
            return np.zeros(table.num_rows, int)
        return codes_of(class_names_in(table, self.label, self.cut), self.classes)

    def numbers(self, table: pa.Table) -> np.ndarray:
        """The labels of a target of the kind "number", with NaN for a row that has none: (rows,)."""
        assert self.label, "a number has a column"
        return parse_numbers(table, self.label).numbers

    def tables(self, part: Part) -> Iterator[tuple[pa.Table, np.ndarray]]:
        """Yield the part's rows that count, a table at a time, with their codes."""
        for table in part.tables():
            y = self.codes(table)
            kept = y >= 0
            if not kept.any():
                continue
            if kept.all():
                yield table, y
            else:
                yield table.filter(kept), y[kept]


def class_names_in(table: pa.Table, name: str, cut: LabelCut | None) -> pa.Array:
    """The class of each cell, or null. Under a cut, a word among the numbers stays as it is."""
    if cut is None:
        return as_text(table, name)
    numbers, words = parse_numbers(table, name)
    codes = pa.array(np.searchsorted(cut.edges, numbers), mask=np.isnan(numbers))
    classes = pa.array(cut.classes, pa.string()).take(codes)
    if not len(words):
        return classes
    text = as_text(table, name)
    return pc.if_else(pc.is_in(text, words), text, classes)
