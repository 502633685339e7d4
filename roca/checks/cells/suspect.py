"""A column whose cells have some sign more often than usual."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roca.checks.cells.repairs import Repair
from roca.checks.cells.signs import Cells, Sign
from roca.findings.problem import Kind


@dataclass(frozen=True)
class Suspect:
    column: str
    # It stands between the column's name and the number of rows, as in "is far outside its usual range".
    finding: str
    # A cell is flagged if it has any of them.
    signs: Sequence[Sign]
    kind: Kind = "implausible_values"
    # It follows the number of rows, and ends the sentence.
    ending: str = "."
    # Whether it is clear enough to reject the delivery.
    is_clear: bool = False
    # Whether the world gives this sign too, now and then.
    is_faint: bool = False
    # Whether it rests only on cells that contradict their rows, which another fault can cause too.
    is_indirect: bool = False
    # Whether the finding is of the whole column, so that the flagged rows are only those that show it most.
    is_whole: bool = False
    # Whether the other cells lie where they should, which rules out a change of the whole column.
    leaves_bulk: bool = False
    # Whether wrong labels would explain it.
    leans_on_labels: bool = False
    repair: Repair | None = None
    # The fault may be in one of these instead.
    partners: Sequence[str] = ()

    @property
    def shows_in_every_cell(self) -> bool:
        """A contradiction shows only where the wrong value happens to lie far from the right one."""
        return not self.is_whole and not self.is_indirect

    def marks(self, cells: Cells) -> np.ndarray:
        return np.any([np.zeros(cells.table.num_rows, bool), *(sign.marks(cells) for sign in self.signs)], axis=0)
