"""Encoded pieces of blocks, kept under the store for the length of a run so that any worker can read them."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from data_catalog.storage.locations import Location
from roca.blocks.rows import EncodedRows

_VALUE = np.dtype("<f4")
_CLASS = np.dtype("<i4")


@dataclass(frozen=True)
class StagedPiece:
    """A file of bare arrays: the rows' features, then their classes, then their norms. It is read without a copy."""

    location: Location
    rows: int
    width: int

    def load(self) -> EncodedRows:
        content = self._content()
        x = np.frombuffer(content, _VALUE, self.rows * self.width).reshape(self.rows, self.width)
        y = np.frombuffer(content, _CLASS, self.rows, offset=x.nbytes)
        return EncodedRows(x, y, l1_norms=np.frombuffer(content, _VALUE, self.rows, offset=x.nbytes + y.nbytes))

    def _content(self) -> bytes | pa.Buffer:
        if not self.location.is_local:
            return self.location.read()
        # Unlike Python's, Arrow's mapping keeps no file open, and a block may have thousands of pieces.
        with self.location.explained("read"), pa.memory_map(self.location.path) as file:
            return file.read_buffer()


@dataclass(frozen=True)
class StoreStaging:
    """The `StagingArea` that keeps each piece as a file, in a folder for the run."""

    folder: Location

    def put(self, run: str, block: int, slices: Sequence[EncodedRows]) -> StagedPiece:
        arrays = [np.ascontiguousarray(rows.x, _VALUE) for rows in slices]
        arrays += [np.ascontiguousarray(rows.y, _CLASS) for rows in slices]
        arrays += [np.ascontiguousarray(rows.l1_norms, _VALUE) for rows in slices]
        location = self.folder / run / f"{block}-{uuid.uuid4().hex}.rows"
        location.write(*(array.data for array in arrays), durable=False)
        return StagedPiece(location, rows=sum(len(rows.y) for rows in slices), width=slices[0].x.shape[1])

    def clear(self, run: str) -> None:
        (self.folder / run).remove()
