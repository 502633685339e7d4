"""Pair a delivery's items with their originals. It runs on the workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from roca.media.measuring import MediaKind
from roca.media.originals import Originals
from roca.media.search import LIKENESS, find_nearest
from roca.media.signatures import unpacked

PAIRS = pa.schema(
    [
        # The number of the copy among the signed rows.
        ("own", pa.int64()),
        ("similarity", pa.float64()),
        ("original_in", pa.string()),
        ("original_file", pa.string()),
        ("original_row", pa.int64()),
    ]
)
# Where items are much alike by nature, as digits or the letters of one template are, a copy must be this much
# nearer to its original than to any other item beside it (Lowe 2004).
_NEARER_THAN_RIVALS = 0.6
_SAME = 0.9999


@dataclass(frozen=True)
class Items:
    """Those that may be copies."""

    kind: MediaKind
    signatures: pa.Array
    # The least similarity that makes each a copy.
    bar: np.ndarray
    # How many have a copy or a near copy among the others.
    with_twin: int

    @classmethod
    def of(cls, kind: MediaKind, signatures: pa.Array) -> Self:
        encoded = signatures.dictionary_encode()
        distinct = unpacked(encoded.dictionary)
        of_each = encoded.indices.to_numpy()
        least = LIKENESS[kind].least_similarity(distinct)
        rival = find_nearest(LIKENESS[kind], distinct).similarity
        bar = np.minimum(np.maximum(least, 1 - _NEARER_THAN_RIVALS * (1 - rival)), _SAME)
        has_twin = (rival >= least) | (np.bincount(of_each, minlength=len(distinct)) > 1)
        return cls(kind, signatures, bar[of_each], int(has_twin[of_each].sum()))


class Found(NamedTuple):
    pairs: pa.Table
    # The names of the originals that have no signatures.
    unsigned: list[str]


def find_originals(sources: Sequence[Originals], items: Items) -> Found:
    tables = []
    unsigned = []
    for source in sources:
        table = source.signatures()
        if table is None or items.kind not in table.column_names:
            unsigned.append(source.name)
        else:
            tables.append(table.append_column("in", pa.repeat(source.name, table.num_rows)))
    if not tables:
        return Found(PAIRS.empty_table(), unsigned)
    originals = pa.concat_tables(tables)
    other, similarity = find_nearest(LIKENESS[items.kind], unpacked(items.signatures), unpacked(originals[items.kind]))
    own = np.flatnonzero(similarity >= items.bar)
    found = originals.select(["in", "file", "row"]).take(other[own])
    return Found(pa.table([own, similarity[own], *found.columns], PAIRS), unsigned)


def nearest_of_each(found: Sequence[Found]) -> pa.Table:
    """One pair for each copy, in the order of the rows."""
    pairs = pa.concat_tables([PAIRS.empty_table(), *(each.pairs for each in found)])
    ordered = pairs.sort_by([("own", "ascending"), ("similarity", "descending")])
    return ordered.filter(np.diff(ordered["own"].to_numpy(), prepend=-1) != 0)
