"""How rows are encoded and cut into blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from roca.blocks.rows import Rows
from roca.table.encoding import Encoder
from roca.table.labels import Labelling
from roca.table.parts import Part

BLOCK_BYTES = 32 << 20
MAX_BLOCK_ROWS = 65_536
# Features wider than this are clustered on their leading principal components.
WIDEST = 2048
COMPONENTS = 256
_FLOAT32_BYTES = 4


@dataclass(frozen=True)
class BlockPlan:
    labelling: Labelling
    encoder: Encoder
    # (encoded columns, components), or None where the features are narrow enough as they are.
    axes: np.ndarray | None

    @property
    def width(self) -> int:
        return self.encoder.width if self.axes is None else self.axes.shape[1]

    @property
    def block_rows(self) -> int:
        return min(MAX_BLOCK_ROWS, _rows_in_a_block(self.width))

    def reduce(self, x: np.ndarray) -> np.ndarray:
        return x if self.axes is None else x @ self.axes

    def cut(self, part: Part, offset: int) -> Iterator[tuple[int, list[Rows]]]:
        """Encode a part that starts at row `offset`. Gives each block that it reaches into, with its slices there."""
        for number, slices in groupby(self._slices(part, offset), key=lambda numbered: numbered[0]):
            yield number, [rows for _, rows in slices]

    def _slices(self, part: Part, position: int) -> Iterator[tuple[int, Rows]]:
        # Wide rows are encoded a few at a time, since they shrink only when they are reduced.
        most_at_once = _rows_in_a_block(self.encoder.width)
        for table, y in self.labelling.tables(part):
            start = 0
            while start < len(y):
                number, used = divmod(position, self.block_rows)
                size = min(len(y) - start, self.block_rows - used, most_at_once)
                x = self.encoder.encode(table.slice(start, size))
                labels = y[start : start + size].astype(np.int32)
                yield number, Rows(x=self.reduce(x), y=labels, l1_norms=np.abs(x).sum(axis=1))
                start += size
                position += size


def _rows_in_a_block(width: int) -> int:
    return max(1, BLOCK_BYTES // (_FLOAT32_BYTES * width))


def is_wide(encoder: Encoder) -> bool:
    return encoder.width > WIDEST


def plan_blocks(labelling: Labelling, encoder: Encoder, sample: pa.Table, seed: int) -> BlockPlan:
    if not is_wide(encoder):
        return BlockPlan(labelling, encoder, axes=None)
    from roca.blocks.principal_axes import principal_axes

    return BlockPlan(labelling, encoder, principal_axes(encoder.encode(sample), COMPONENTS, seed))
