"""Find the rows of a snapshot whose label is not what it was in an earlier one."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from roca.checks.labels.result import Relabelling
from roca.study.earlier_labels import EarlierLabels
from roca.table.places import Atlas
from roca.table.row_index import Ledger, short_hashes
from roca.table.row_list import RowList, ids_of, label_texts
from roca.table.scan import Rows
from roca.table.summary import LabelCut

# Where fewer rows than this are the only ones with their features, equal features do not mean the same row.
_LEAST_SHARE_OF_SINGLE_ROWS = 0.8


def labels_to_keep(ledger: Ledger, classes: Sequence[str]) -> pa.Table | None:
    """The hash and the label of each row that its hash identifies, for the next snapshot to compare with."""
    is_single = ledger.is_single()
    if not is_single.any() or is_single.sum() < _LEAST_SHARE_OF_SINGLE_ROWS * ledger.copies.sum():
        return None
    labels = ledger.labels[is_single]
    if ledger.numbers is None:
        labels = pa.DictionaryArray.from_arrays(labels.astype(np.int16), pa.array(classes, pa.string()))
    return pa.table({"hash": ledger.hashes[is_single], "label": labels})


class RelabelledRows:
    """The rows that seem relabelled. Only when all are read is it known that each hash belongs to one row."""

    def __init__(self) -> None:
        self._rows = RowList([("place", "ascending")])

    def add(self, earlier: EarlierLabels, rows: Rows, classes: Sequence[str]) -> None:
        match = earlier.compare(short_hashes(rows.identities), rows.labels, classes, rows.summary.label_cut)
        changed = np.flatnonzero(match.is_changed)
        columns = {
            "id": ids_of(rows, changed),
            "place": rows.places[changed],
            "label": label_texts(classes, rows.labels[changed]),
            "earlier_label": label_texts(earlier.classes, match.earlier[changed]),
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
    earlier: EarlierLabels,
    ledger: Ledger,
    classes: Sequence[str],
    cut: LabelCut | None,
    matched_by: Literal["id", "features"],
) -> Relabelling | None:
    """None if no row is in both."""
    is_single = ledger.is_single()
    match = earlier.compare(ledger.hashes[is_single], ledger.labels[is_single], classes, cut)
    if not match.is_known.any():
        return None
    compared = int(match.is_known.sum())
    return Relabelling(
        since=earlier.name,
        matched_by=matched_by,
        compared=compared,
        by_thirds=bool(cut and earlier.classes),
        changed=int(match.is_changed.sum()),
    )
