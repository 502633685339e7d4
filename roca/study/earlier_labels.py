"""The labels that the rows of an earlier snapshot had."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from roca.table.row_hashes import hash_numbers
from roca.table.summary import LabelCut
from roca.table.values import codes_of


@dataclass(frozen=True)
class LabelMatch:
    is_known: np.ndarray
    is_changed: np.ndarray
    earlier: np.ndarray


@dataclass(frozen=True)
class EarlierLabels:
    # What a sentence calls the version.
    name: str
    # The column that held them.
    label: str | None
    # Sorted.
    hashes: np.ndarray
    # Class codes, or numbers as floats, which have no classes.
    labels: np.ndarray
    classes: Sequence[str]

    @classmethod
    def of(cls, name: str, label: str | None, kept: pa.Table) -> Self:
        """`kept` is the list `labels` of that version."""
        labels = kept["label"].combine_chunks()
        hashes = kept["hash"].to_numpy()
        if pa.types.is_floating(labels.type):
            return cls(name, label, hashes, labels.to_numpy(), classes=())
        return cls(name, label, hashes, labels.indices.to_numpy(), labels.dictionary.to_pylist())

    def compare(
        self, hashes: np.ndarray, labels: np.ndarray, classes: Sequence[str], cut: LabelCut | None
    ) -> LabelMatch:
        found = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        is_known = self.hashes[found] == hashes
        earlier = self.labels[found]
        if not self.classes:
            # The hashes leave out the last digits, which another file format changes.
            return LabelMatch(is_known, is_known & (hash_numbers("", earlier) != hash_numbers("", labels)), earlier)
        codes_now = codes_of(pa.array(self.classes, pa.string()), cut.classes if cut else classes)
        # A stored version may hold only the third of each number.
        y = np.searchsorted(cut.edges, labels) if cut else labels
        return LabelMatch(is_known, is_known & (codes_now[earlier] != y), earlier)
