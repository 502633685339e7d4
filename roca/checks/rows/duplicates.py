"""Count and list the rows that repeat another."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from roca.checks.rows.near_duplicates import Pairs
from roca.checks.rows.result import Duplicates
from roca.table.places import Atlas
from roca.table.row_index import Ledger
from roca.table.row_list import MAX_LISTED_ROWS, label_texts


def count_duplicates(ledger: Ledger) -> Duplicates:
    groups = ledger.groups()
    labels_in_group = np.bincount(groups)
    repeated = ledger.copies.sum() - len(labels_in_group)
    conflicting = ledger.copies[labels_in_group[groups] > 1].sum()
    return Duplicates(
        repeated=round(repeated / ledger.coverage),
        conflicting=round(conflicting / ledger.coverage),
        is_exact=ledger.coverage == 1,
    )


def list_duplicates(ledger: Ledger, near: Pairs | None, classes: Sequence[str], atlas: Atlas) -> pa.Table:
    """A line for each label in each group of rows alike, with the first row that has it. Conflicts come first."""
    lines = _exact_lines(ledger)
    if near is not None:
        lines = pa.concat_tables([lines, _near_lines(near).cast(lines.schema)])
    order = [("conflict", "descending"), ("similarity", "descending"), ("group", "ascending"), ("place", "ascending")]
    lines = lines.sort_by(order)[:MAX_LISTED_ROWS]
    # A group is known by its first place, which an exact one and a near one can share.
    starts_a_group = np.diff(lines["group"].to_numpy(), prepend=-1) != 0
    starts_a_group |= np.diff(lines["similarity"].to_numpy(), prepend=1) != 0
    columns = {
        "group": np.cumsum(starts_a_group),
        **atlas.columns(lines["place"].to_numpy()),
        "label": label_texts(classes, lines["label"].to_numpy()),
        "copies": lines["copies"],
        "similarity": lines["similarity"],
        "conflict": lines["conflict"],
    }
    return pa.table(columns)


def _exact_lines(ledger: Ledger) -> pa.Table:
    groups = ledger.groups()
    first_places = np.minimum.reduceat(ledger.places, np.flatnonzero(np.diff(groups, prepend=-1)))
    entries = np.flatnonzero(~ledger.is_single())
    columns = {
        "group": first_places[groups[entries]],
        "place": ledger.places[entries],
        "label": ledger.labels[entries],
        "copies": ledger.copies[entries],
        "similarity": np.ones(len(entries)),
        "conflict": np.bincount(groups)[groups[entries]] > 1,
    }
    return pa.table(columns)


def _near_lines(near: Pairs) -> pa.Table:
    # Two probes that find each other are one pair.
    _, pairs = np.unique(np.sort(near.places, axis=1), axis=0, return_index=True)
    columns = {
        "group": np.repeat(near.places[pairs].min(axis=1), 2),
        "place": near.places[pairs].ravel(),
        "label": near.labels[pairs].ravel(),
        "copies": np.ones(2 * len(pairs), np.int64),
        "similarity": np.repeat(near.similarity[pairs], 2),
        "conflict": np.repeat(near.is_conflict[pairs], 2),
    }
    return pa.table(columns)
