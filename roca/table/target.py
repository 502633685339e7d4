"""What the label of a data set is. Each check declares the kinds of target that it can measure."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pyarrow as pa

from roca.table.parts import Part
from roca.table.values import as_text, codes_of

# A delivery has the kind "none" if it has no labels, or too few for a test.
TargetKind = Literal["classes", "none"]
ANY_TARGET: tuple[TargetKind, ...] = get_args(TargetKind)
# The code of a row that has none of the classes.
NO_LABEL = -1


@dataclass(frozen=True)
class Target:
    """Only the rows of its classes count. Where there is no label to test, every row does."""

    label: str | None
    classes: tuple[str, ...]

    @property
    def kind(self) -> TargetKind:
        return "classes" if self.classes else "none"

    def codes(self, table: pa.Table) -> np.ndarray:
        """Each row's place in `classes`, or NO_LABEL: (rows,)."""
        if self.label is None:
            return np.zeros(table.num_rows, int)
        return codes_of(as_text(table, self.label), self.classes)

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
