"""Find images or texts that are nearly the same, by holding sampled rows against all rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from roca.checks.rows.result import NearDuplicates
from roca.table.dataset import Dataset
from roca.table.encoding import VectorColumn
from roca.table.row_hashes import hash_vectors
from roca.table.scan import Rows, Scanner
from roca.table.vectors import as_vectors

# The cosine, after the data's mean vector is taken out. Some encoders put all their vectors close together.
NEAR_SIMILARITY = 0.95
_MAX_COMPARISONS = 1_000_000_000
_FEWEST_PROBES = 1000
_ROWS_AT_A_TIME = 512


@dataclass(frozen=True)
class Probes(Scanner["Nearest"]):
    column: VectorColumn
    mean: np.ndarray
    # (probes, width), and then (probes,) each.
    vectors: np.ndarray
    hashes: np.ndarray
    # Class codes, or numbers as floats.
    labels: np.ndarray
    positions: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, rng: np.random.Generator) -> Self | None:
        """A table has no probes."""
        for column in dataset.encoder.columns:
            if isinstance(column, VectorColumn) and column.name == dataset.embedded_column:
                wanted = max(_FEWEST_PROBES, _MAX_COMPARISONS // dataset.summary.rows)
                chosen = np.sort(rng.permutation(dataset.training_sample.num_rows)[:wanted])
                table = dataset.training_sample.take(chosen)
                mean = column.encode(table).mean(axis=0)
                return cls(
                    column=column,
                    mean=mean,
                    vectors=_directions(column, mean, table),
                    hashes=_hashes(column, table),
                    labels=dataset.target.numbers(table) if dataset.target.cut else dataset.target.codes(table),
                    positions=dataset.training_positions[chosen],
                )
        return None

    def start(self) -> "Nearest":
        return Nearest(self)

    def add(self, tally: "Nearest", rows: Rows) -> None:
        tally.add(self, rows)


@dataclass(frozen=True)
class Pairs:
    """Each probe that has a near-duplicate, and then the nearest one."""

    # Both are (pairs, 2).
    places: np.ndarray
    labels: np.ndarray
    similarity: np.ndarray
    probed: int

    @property
    def is_conflict(self) -> np.ndarray:
        return self.labels[:, 0] != self.labels[:, 1]

    def summary(self) -> NearDuplicates:
        return NearDuplicates(probed=self.probed, found=len(self.labels), conflicting=int(self.is_conflict.sum()))


class Nearest:
    """The row most like each probe, of the rows seen so far. The arrays are (probes,)."""

    def __init__(self, probes: Probes) -> None:
        count = len(probes.labels)
        self._similarity = np.full(count, -1.0)
        self._places = np.zeros(count, np.int64)
        self._labels = np.zeros_like(probes.labels)
        # Where the probes themselves lie, once their rows were seen.
        self._own_places = np.zeros(count, np.int64)

    def add(self, probes: Probes, rows: Rows) -> None:
        is_here = np.isin(probes.positions, rows.positions)
        self._own_places[is_here] = rows.places[probes.positions[is_here] - rows.positions[0]]
        vectors = _directions(probes.column, probes.mean, rows.table)
        hashes = _hashes(probes.column, rows.table)
        for start in range(0, len(vectors), _ROWS_AT_A_TIME):
            piece = slice(start, start + _ROWS_AT_A_TIME)
            similarities = probes.vectors @ vectors[piece].T
            # Neither a probe itself nor an exact copy of it counts.
            similarities[probes.hashes[:, None] == hashes[piece]] = -1
            best = start + similarities.argmax(axis=1)
            self._keep_nearer(similarities.max(axis=1), rows.places[best], rows.labels[best])

    def merge(self, other: "Nearest") -> None:
        self._own_places += other._own_places
        self._keep_nearer(other._similarity, other._places, other._labels)

    def pairs(self, probes: Probes) -> Pairs:
        is_near = self._similarity >= NEAR_SIMILARITY
        return Pairs(
            places=np.column_stack([self._own_places, self._places])[is_near],
            labels=np.column_stack([probes.labels, self._labels])[is_near],
            similarity=np.minimum(self._similarity[is_near], 1),
            probed=len(is_near),
        )

    def _keep_nearer(self, similarity: np.ndarray, places: np.ndarray, labels: np.ndarray) -> None:
        is_nearer = similarity > self._similarity
        self._similarity[is_nearer] = similarity[is_nearer]
        self._places[is_nearer] = places[is_nearer]
        self._labels[is_nearer] = labels[is_nearer]


def _directions(column: VectorColumn, mean: np.ndarray, table: pa.Table) -> np.ndarray:
    centred = column.encode(table) - mean
    lengths = np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), np.finfo(float).tiny)
    return (centred / lengths).astype(np.float32)


def _hashes(column: VectorColumn, table: pa.Table) -> np.ndarray:
    return hash_vectors(column.name, as_vectors(table, column.name, column.width), is_embedding=True)
