"""The labels that the rows of an earlier snapshot had."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from roca.table.values import codes_of


@dataclass(frozen=True)
class LabelMatch:
    is_known: np.ndarray
    is_changed: np.ndarray
    earlier_y: np.ndarray


@dataclass(frozen=True)
class EarlierLabels:
    # What a sentence calls the version.
    name: str
    # The column that held them.
    label: str | None
    # Sorted.
    hashes: np.ndarray
    y: np.ndarray
    classes: Sequence[str]

    @classmethod
    def of(cls, name: str, label: str | None, kept: pa.Table) -> Self:
        """`kept` is the list `labels` of that version."""
        labels = kept["label"].combine_chunks()
        return cls(name, label, kept["hash"].to_numpy(), labels.indices.to_numpy(), labels.dictionary.to_pylist())

    def compare(self, hashes: np.ndarray, y: np.ndarray, classes: Sequence[str]) -> LabelMatch:
        found = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        is_known = self.hashes[found] == hashes
        earlier_y = self.y[found]
        codes_now = codes_of(pa.array(self.classes, pa.string()), classes)
        return LabelMatch(is_known, is_known & (codes_now[earlier_y] != y), earlier_y)
