"""Collect every row's signature in the scan, and tell the split that a row belongs to."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.media.measuring import PATHS, SIGNATURES
from roca.media.signatures import SIGNATURE
from roca.table.flag_list import text_at
from roca.table.parts import columns_like
from roca.table.row_list import ids_of
from roca.table.scan import Rows, Scanner

_SCHEMA = pa.schema([("place", pa.int64()), ("id", pa.string()), ("split", pa.string()), ("signature", SIGNATURE)])
_SPLIT_COLUMNS = ("split", "subset", "set", "partition", "usage", "phase")
_SPLIT = r"(?i)(?:^|[/_. =-])(?P<split>train|test|val|dev|eval)(?:ing|id|idation)?(?:[/_. \d-]|set|$)"


@dataclass
class Collected:
    pieces: list[pa.Table] = field(default_factory=list)

    def merge(self, other: "Collected") -> None:
        self.pieces += other.pieces

    def table(self) -> pa.Table:
        return pa.concat_tables([_SCHEMA.empty_table(), *self.pieces]).combine_chunks()


class SignatureCollector(Scanner[Collected]):
    reads_unlabelled: ClassVar[bool] = True

    def start(self) -> Collected:
        return Collected()

    def add(self, tally: Collected, rows: Rows) -> None:
        signatures = rows.table[SIGNATURES]
        chosen = np.flatnonzero(signatures.is_valid().to_numpy())
        others = [name for name in rows.table.column_names if name != rows.summary.label]
        names = [name for wanted in (*_SPLIT_COLUMNS, PATHS) for name in columns_like(wanted, others)]
        told = [_split_in(text_at(rows.table, name, chosen)) for name in names]
        splits = pc.coalesce(*told, pa.nulls(len(chosen), pa.string()))
        tally.pieces.append(
            pa.table([rows.places[chosen], ids_of(rows, chosen), splits, signatures.take(chosen)], _SCHEMA)
        )


def training_and_held_out(splits: pa.ChunkedArray, files: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the rows of each. A column such as `split` tells, or else a word in a path."""
    is_training = pc.equal(pc.coalesce(splits, _split_in(files)), "train")
    return tuple(pc.indices_nonzero(mask).to_numpy().astype(int) for mask in (is_training, pc.invert(is_training)))


def _split_in(text: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.struct_field(pc.extract_regex(text, _SPLIT), "split"))
