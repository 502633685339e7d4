"""Find the rows of a snapshot whose label is not what it was in an earlier one."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from roca.checks.labels.result import Relabelling
from roca.study.earlier_labels import EarlierLabels
from roca.table.places import Atlas
from roca.table.row_index import Ledger, short_hashes
from roca.table.row_list import RowList, class_names, ids_of
from roca.table.scan import Rows

# Where fewer rows than this are the only ones with their features, equal features do not mean the same row.
_LEAST_SHARE_OF_SINGLE_ROWS = 0.8


def labels_to_keep(ledger: Ledger, classes: Sequence[str]) -> pa.Table | None:
    """The hash and the label of each row that its hash identifies, for the next snapshot to compare with."""
    is_single = ledger.is_single()
    if not is_single.any() or is_single.sum() < _LEAST_SHARE_OF_SINGLE_ROWS * ledger.copies.sum():
        return None
    labels = pa.DictionaryArray.from_arrays(ledger.y[is_single].astype(np.int16), pa.array(classes, pa.string()))
    return pa.table({"hash": ledger.hashes[is_single], "label": labels})


class RelabelledRows:
    """The rows that seem relabelled. Only when all are read is it known that each hash belongs to one row."""

    def __init__(self) -> None:
        self._rows = RowList([("place", "ascending")])

    def add(self, earlier: EarlierLabels, rows: Rows, classes: Sequence[str]) -> None:
        match = earlier.compare(short_hashes(rows.identities), rows.y, classes)
        changed = np.flatnonzero(match.is_changed)
        columns = {
            "id": ids_of(rows, changed),
            "place": rows.places[changed],
            "label": class_names(classes, rows.y[changed]),
            "earlier_label": class_names(earlier.classes, match.earlier_y[changed]),
        }
        self._rows.add(pa.table(columns))

    def merge(self, other: "RelabelledRows") -> None:
        self._rows.merge(other._rows)

    def table(self, ledger: Ledger, atlas: Atlas) -> pa.Table:
        rows = self._rows.table()
        rows = rows.filter(np.isin(rows["place"].to_numpy(), ledger.places[ledger.is_single()]))
        places = atlas.columns(rows["place"].to_numpy())
        return pa.table({"id": rows["id"], **places, "label": rows["label"], "earlier_label": rows["earlier_label"]})


def count_changes(
    earlier: EarlierLabels, ledger: Ledger, classes: Sequence[str], matched_by: Literal["id", "features"]
) -> Relabelling | None:
    """None if no row is in both."""
    is_single = ledger.is_single()
    match = earlier.compare(ledger.hashes[is_single], ledger.y[is_single], classes)
    if not match.is_known.any():
        return None
    compared = int(match.is_known.sum())
    return Relabelling(
        since=earlier.name, matched_by=matched_by, compared=compared, changed=int(match.is_changed.sum())
    )
