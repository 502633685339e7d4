"""Collect every row's signature in the scan, and tell the split that a row belongs to."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.media.measuring import SIGNATURES
from roca.media.signatures import SIGNATURE
from roca.table.flag_list import text_at
from roca.table.parts import columns_like
from roca.table.row_list import ids_of
from roca.table.scan import Rows, Scanner

_SCHEMA = pa.schema([("place", pa.int64()), ("id", pa.string()), ("split", pa.string()), ("signature", SIGNATURE)])
_SPLIT_COLUMNS = ("split", "subset", "set")
_SPLIT = r"(?i)(?:^|[/_. =-])(?P<split>train|test|val|dev|eval)(?:ing|id|idation)?(?:[/_. \d-]|set|$)"


@dataclass
class Signed:
    pieces: list[pa.Table] = field(default_factory=list)

    def merge(self, other: "Signed") -> None:
        self.pieces += other.pieces

    def table(self) -> pa.Table:
        return pa.concat_tables([_SCHEMA.empty_table(), *self.pieces]).combine_chunks()


class SignatureCollector(Scanner[Signed]):
    reads_unlabelled: ClassVar[bool] = True

    def start(self) -> Signed:
        return Signed()

    def add(self, tally: Signed, rows: Rows) -> None:
        signatures = rows.table[SIGNATURES]
        chosen = np.flatnonzero(signatures.is_valid().to_numpy())
        names = [name for wanted in _SPLIT_COLUMNS for name in columns_like(wanted, rows.table.column_names)]
        splits = text_at(rows.table, names[0], chosen) if names else pa.nulls(len(chosen), pa.string())
        tally.pieces.append(
            pa.table([rows.places[chosen], ids_of(rows, chosen), splits, signatures.take(chosen)], _SCHEMA)
        )


def training_and_held_out(splits: pa.ChunkedArray, files: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the rows of each. A column such as `split` tells, or else a word in the file's path."""
    by_column, by_file = (pc.struct_field(pc.extract_regex(text, _SPLIT), "split") for text in (splits, files))
    is_training = pc.equal(pc.utf8_lower(pc.coalesce(by_column, by_file)), "train")
    return tuple(pc.indices_nonzero(mask).to_numpy().astype(int) for mask in (is_training, pc.invert(is_training)))
