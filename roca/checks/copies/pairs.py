"""Pair a delivery's items with their originals. It runs on the workers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from roca.media.measuring import MediaKind
from roca.media.originals import Originals
from roca.media.search import LIKENESS, find_nearest
from roca.media.signatures import unpacked

# The column `own` holds the copy's number among the signatures that were sought.
PAIRS = pa.schema(
    [
        ("own", pa.int64()),
        ("similarity", pa.float64()),
        ("original_in", pa.string()),
        ("original_file", pa.string()),
        ("original_row", pa.int64()),
    ]
)
# Where items are much alike by nature, as digits or the letters of one template are, every item has several close
# neighbours. So a copy's distance from its original is at most this share of that from the next (Lowe 2004).
_NEARER_THAN_NEXT = {"image": 0.3, "text": 0.5}
_SAME = 0.9999


class Found(NamedTuple):
    pairs: pa.Table
    # The names of the sources that have no signatures.
    not_searched: list[str]


class Within(NamedTuple):
    """The copies of a delivery's own items."""

    # The rows that have the very same signature as an earlier row.
    repeated: int
    # Those of the other rows that are near copies of an earlier row.
    pairs: pa.Table


def find_originals(sources: Sequence[Originals], kind: MediaKind, signatures: pa.Array) -> Found:
    tables = []
    not_searched = []
    for source in sources:
        table = source.signatures()
        if table is None or kind not in table.column_names:
            not_searched.append(source.name)
        else:
            tables.append(table.append_column("in", pa.repeat(source.name, table.num_rows)))
    if not tables:
        return Found(PAIRS.empty_table(), not_searched)
    originals = pa.concat_tables(tables)
    distinct, first_rows = _distinct(originals[kind].combine_chunks())
    digits = unpacked(signatures)
    nearest = find_nearest(LIKENESS[kind], digits, distinct)
    best, second = nearest.similarity
    least = np.maximum(LIKENESS[kind].least_similarity(digits), 1 - _NEARER_THAN_NEXT[kind] * (1 - second))
    own = np.flatnonzero(best >= np.minimum(least, _SAME))
    found = originals.select(["in", "file", "row"]).take(first_rows[nearest.other[0][own]])
    return Found(pa.table([own, best[own], *found.columns], PAIRS), not_searched)


def find_within(located: pa.Table, kind: MediaKind, name: str) -> Within:
    """`located` is as `Originals.signatures` gives it, and `name` is what the pairs call the delivery."""
    distinct, first_rows = _distinct(located[kind].combine_chunks())
    nearest = find_nearest(LIKENESS[kind], distinct)
    # Of two that are near each other, the later one is the copy.
    is_copy = (nearest.similarity >= LIKENESS[kind].least_similarity(distinct)) & (
        nearest.other < np.arange(len(distinct))
    )
    own = np.flatnonzero(is_copy.any(axis=0))
    rank = is_copy.argmax(axis=0)[own]
    originals = located.select(["file", "row"]).take(first_rows[nearest.other[rank, own]])
    columns = [first_rows[own], nearest.similarity[rank, own], pa.repeat(name, len(own)), *originals.columns]
    return Within(located.num_rows - len(distinct), pa.table(columns, PAIRS))


def nearest_of_each(found: Sequence[Found]) -> pa.Table:
    """One pair for each copy, in the order of the rows."""
    pairs = pa.concat_tables([PAIRS.empty_table(), *(each.pairs for each in found)])
    ordered = pairs.sort_by([("own", "ascending"), ("similarity", "descending")])
    return ordered.filter(np.diff(ordered["own"].to_numpy(), prepend=-1) != 0)


def _distinct(signatures: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The digits of each distinct signature, and the first row that has it. Both are in the order of those rows."""
    encoded = signatures.dictionary_encode()
    return unpacked(encoded.dictionary), np.unique(encoded.indices.to_numpy(), return_index=True)[1]
