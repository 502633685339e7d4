"""Encoded pieces of blocks, kept under the store for the length of a run so that any worker can read them."""

import uuid
from dataclasses import dataclass

import pyarrow as pa

from data_catalog.locations import Location
from roca.blocks.plan import BlockPlan
from roca.blocks.rows import Rows
from roca.features.parts import Part


@dataclass(frozen=True)
class StagedPiece:
    location: Location

    def load(self) -> Rows:
        batch = pa.ipc.open_stream(self.location.read()).read_next_batch()
        x = batch["x"].values.to_numpy().reshape(batch.num_rows, -1)
        return Rows(x, batch["y"].to_numpy(), batch["l1_norm"].to_numpy())


def stage_part(placed: tuple[Part, int], plan: BlockPlan, folder: Location) -> list[tuple[int, StagedPiece]]:
    pieces = []
    for number, rows in plan.cut(*placed):
        x = pa.FixedSizeListArray.from_arrays(rows.x.ravel(), rows.x.shape[1])
        batch = pa.record_batch({"x": x, "y": rows.y, "l1_norm": rows.l1_norms})
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        location = folder / f"{number}-{uuid.uuid4().hex}.arrow"
        location.write(memoryview(sink.getvalue()), durable=False)
        pieces.append((number, StagedPiece(location)))
    return pieces
