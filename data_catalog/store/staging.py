"""Encoded pieces of blocks, kept under the store for the length of a run so that any worker can read them."""

import uuid
from dataclasses import dataclass

import pyarrow as pa

from data_catalog.locations import Location
from roca.blocks.rows import Rows


@dataclass(frozen=True)
class StagedPiece:
    location: Location

    def load(self) -> Rows:
        batch = pa.ipc.open_stream(self.location.read()).read_next_batch()
        x = batch["x"].values.to_numpy().reshape(batch.num_rows, -1)
        return Rows(x=x, y=batch["y"].to_numpy(), l1_norms=batch["l1_norm"].to_numpy())


@dataclass(frozen=True)
class StoreStaging:
    """The `StagingArea` that keeps each piece as an Arrow file, in a folder for the run."""

    folder: Location

    def put(self, run: str, block: int, rows: Rows) -> StagedPiece:
        x = pa.FixedSizeListArray.from_arrays(rows.x.ravel(), rows.x.shape[1])
        batch = pa.record_batch({"x": x, "y": rows.y, "l1_norm": rows.l1_norms})
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        location = self.folder / run / f"{block}-{uuid.uuid4().hex}.arrow"
        location.write(memoryview(sink.getvalue()), durable=False)
        return StagedPiece(location)

    def clear(self, run: str) -> None:
        (self.folder / run).remove()
