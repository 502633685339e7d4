"""How rows are encoded and cut into blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from roca.blocks.rows import Rows
from roca.features.encoding import Encoder
from roca.features.labels import Labelling
from roca.features.parts import Part

BLOCK_BYTES = 32 << 20

MAX_BLOCK_ROWS = 65_536

# Features wider than this are clustered on their leading principal components.
WIDEST = 2048

COMPONENTS = 256


@dataclass(frozen=True)
class BlockPlan:
    labelling: Labelling
    encoder: Encoder
    axes: np.ndarray | None

    @property
    def width(self) -> int:
        return self.encoder.width if self.axes is None else self.axes.shape[1]

    @property
    def block_rows(self) -> int:
        return min(MAX_BLOCK_ROWS, BLOCK_BYTES // (4 * self.width))

    def reduce(self, x: np.ndarray) -> np.ndarray:
        return x if self.axes is None else x @ self.axes

    def cut(self, part: Part, offset: int) -> Iterator[tuple[int, Rows]]:
        """The part's rows, encoded, as one piece for each block that it reaches into."""
        for number, slices in groupby(self._slices(part, offset), key=lambda pair: pair[0]):
            yield number, Rows.join([rows for _, rows in slices])

    def _slices(self, part: Part, position: int) -> Iterator[tuple[int, Rows]]:
        for table, y in self.labelling.tables(part):
            start = 0
            while start < len(y):
                number, used = divmod(position, self.block_rows)
                size = min(len(y) - start, self.block_rows - used, max(1, BLOCK_BYTES // (4 * self.encoder.width)))
                x = self.encoder.encode(table.slice(start, size))
                yield number, Rows(self.reduce(x), y[start : start + size].astype(np.int32), np.abs(x).sum(axis=1))
                start, position = start + size, position + size


def plan_blocks(labelling: Labelling, encoder: Encoder, sample: pa.Table, seed: int) -> BlockPlan:
    axes = None
    if encoder.width > WIDEST:
        from roca.blocks.principal_axes import principal_axes

        axes = principal_axes(encoder.encode(sample), COMPONENTS, seed)
    return BlockPlan(labelling, encoder, axes)
