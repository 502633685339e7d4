"""Count distinct rows, and the rows that two deliveries share, in bounded memory.

A sketch keeps the smallest hashes (Bar-Yossef et al. 2002, "Counting distinct elements in a data stream"). Those are a
uniform sample of the distinct rows, and the same sample in every delivery that holds them.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import ConfigDict, Field

from roca.settings import Frozen

# Up to this many distinct rows are counted exactly, and more to within 0.2%.
_COUNTED_HASHES = 1 << 20
_KEPT_HASHES = 8192
_HASH_RANGE = 2.0**64
_STORED_TYPE = "<u8"


class Sketch(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    rows: int = Field(description="The rows that were hashed.")
    distinct: float
    total: int = Field(description="The sum of all hashes, which does not depend on the rows' order.")
    smallest: bytes = Field(repr=False, description="The smallest distinct hashes, as little-endian 64-bit numbers.")

    @classmethod
    def union(cls, sketches: Sequence["Sketch"]) -> "Sketch":
        """The sketch of all their rows. Its count of many distinct ones is rough, to about 1%."""
        hashes = np.unique(np.concatenate([sketch.hashes for sketch in sketches]))[:_KEPT_HASHES]
        rows = sum(sketch.rows for sketch in sketches)
        total = sum(sketch.total for sketch in sketches) % 2**64
        return cls.of_smallest(hashes, _KEPT_HASHES, rows, total)

    @classmethod
    def of_smallest(cls, hashes: np.ndarray, most: int, rows: int, total: int) -> "Sketch":
        """From sorted distinct hashes, which are all there are unless they number `most`."""
        distinct = len(hashes) if len(hashes) < most else (most - 1) * _HASH_RANGE / float(hashes[-1])
        smallest = hashes[:_KEPT_HASHES].astype(_STORED_TYPE).tobytes()
        return cls(rows=rows, distinct=min(distinct, rows), total=total, smallest=smallest)

    @property
    def hashes(self) -> np.ndarray:
        return np.frombuffer(self.smallest, _STORED_TYPE)

    @property
    def repeated_share(self) -> float:
        """The share of rows that repeat another row."""
        return max(0.0, 1 - self.distinct / self.rows) if self.rows else 0.0

    def share_in(self, other: "Sketch") -> float:
        """The share of these distinct rows that the other also holds."""
        limit = min(self._limit, other._limit)
        comparable = self.hashes[self.hashes <= limit]
        if not len(comparable):
            return 0.0
        return float(np.isin(comparable, other.hashes, assume_unique=True).mean())

    def has_same_rows_as(self, other: "Sketch") -> bool:
        return self.rows > 0 and self.rows == other.rows and self.total == other.total

    @property
    def _limit(self) -> int:
        """The sketch holds every hash of its delivery up to this one."""
        if len(self.hashes) < _KEPT_HASHES:
            return 2**64 - 1
        return int(self.hashes[-1])


class SketchBuilder:
    """Takes in hashes, or other builders, in any order."""

    def __init__(self) -> None:
        self._rows = 0
        self._total = 0
        self._pieces = [np.empty(0, np.uint64)]
        self._held = 0

    def add(self, hashes: np.ndarray) -> None:
        self._take(len(hashes), int(hashes.sum()), hashes)

    def merge(self, other: "SketchBuilder") -> None:
        self._take(other._rows, other._total, np.concatenate(other._pieces))

    def build(self) -> Sketch:
        return Sketch.of_smallest(self._compact(), _COUNTED_HASHES, self._rows, self._total)

    def _take(self, rows: int, total: int, hashes: np.ndarray) -> None:
        self._rows += rows
        self._total = (self._total + total) % 2**64
        self._pieces.append(hashes)
        self._held += len(hashes)
        if self._held > 2 * _COUNTED_HASHES:
            self._compact()

    def _compact(self) -> np.ndarray:
        ordered = np.sort(np.concatenate(self._pieces))
        is_first = np.ones(len(ordered), bool)
        is_first[1:] = ordered[1:] != ordered[:-1]
        hashes = ordered[is_first][:_COUNTED_HASHES]
        self._pieces = [hashes]
        self._held = len(hashes)
        return hashes
