"""The cells that a repair must change, where a fault of the whole delivery flagged none or only the plainest."""

import numpy as np
import pyarrow as pa

from roca.findings.problem import Problem
from roca.returns.identities import GAP, LABEL_CELL, Identities, hash_cells
from roca.returns.reasons import Reason
from roca.table.row_set import RowSet


def cells_to_change(problem: Problem, old: Identities) -> list[Reason]:
    """It is empty where the kind of fault does not tell which they are."""

    def reason(column: str, text: str, marks: np.ndarray) -> Reason:
        return Reason(problem.kind, problem.sentence, column, text, RowSet.of(old.places[marks]))

    if problem.kind == "swapped_classes":
        classes = hash_cells(pa.table({"class": problem.names}), "class", "categorical")
        return [
            reason(
                next(iter(old.watched)),
                "is unchanged, though the classes were exchanged",
                np.isin(old.rows[LABEL_CELL], classes),
            )
        ]
    cells = {name: old.rows[cell].to_numpy() for name in problem.names if (cell := old.cell_column(name))}
    if problem.kind == "rescaled":
        # Zeros and gaps are the same in all units.
        return [reason(name, "is still in the other units", own > GAP) for name, own in cells.items()]
    if problem.kind == "swapped_columns" and len(cells) == len(problem.names):
        differ = np.not_equal(*cells.values())
        return [reason(name, "is unchanged, though the columns were exchanged", differ) for name in cells]
    return []
