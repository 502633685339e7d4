"""How rows are encoded and cut into blocks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from roca.blocks.rows import EncodedRows
from roca.table.dataset import Dataset
from roca.table.encoding import Encoder
from roca.table.scan import Rows

BLOCK_BYTES = 32 << 20
MAX_BLOCK_ROWS = 65_536
# Features wider than this are clustered on their leading principal components.
WIDEST = 2048
COMPONENTS = 256
_FLOAT32_BYTES = 4


@dataclass(frozen=True)
class BlockPlan:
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

    def cut(self, rows: Rows) -> Iterator[tuple[int, EncodedRows]]:
        """Encode the rows in slices, each with the number of the block that it belongs to."""
        # Wide rows are encoded a few at a time, since they shrink only when they are reduced.
        most_at_once = _rows_in_a_block(self.encoder.width)
        start = 0
        while start < len(rows.y):
            number, used = divmod(int(rows.positions[start]), self.block_rows)
            size = min(len(rows.y) - start, self.block_rows - used, most_at_once)
            x = self.encoder.encode(rows.table.slice(start, size))
            labels = rows.y[start : start + size].astype(np.int32)
            yield number, EncodedRows(x=self.reduce(x), y=labels, l1_norms=np.abs(x).sum(axis=1))
            start += size


def _rows_in_a_block(width: int) -> int:
    return max(1, BLOCK_BYTES // (_FLOAT32_BYTES * width))


def is_wide(encoder: Encoder) -> bool:
    return encoder.width > WIDEST


def plan_wide_blocks(dataset: Dataset, seed: int) -> BlockPlan:
    from roca.blocks.principal_axes import principal_axes

    return BlockPlan(dataset.encoder, principal_axes(dataset.encoder.encode(dataset.sample), COMPONENTS, seed))
