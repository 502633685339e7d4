"""Turn rows into what the learners read, the same way in the sample and in every shard."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from roca.table.encoding import CategoricalColumn, Column, NumericColumn, VectorColumn
from roca.table.row_hashes import hash_exact_numbers, hash_text, hash_vectors
from roca.table.values import as_categories, parse_numbers
from roca.table.vectors import as_vectors

# The scale is taken from the values between these quantiles, so that a wild one cannot flatten the rest.
_BULK = (0.01, 0.99)
# In standard deviations. It leaves a rare class that lies far out well apart from the others.
_FENCE = 6.0


class Inputs(NamedTuple):
    # float32: (rows, width).
    x: np.ndarray
    # Equal for rows whose features are the same: (rows,).
    hashes: np.ndarray


@dataclass(frozen=True)
class _Numbers:
    """A numeric column, standardised. Where the sample has gaps, a second column marks them."""

    column: NumericColumn
    # Both are in the unit of the column's moments, in which nothing overflows.
    centre: float
    scale: float
    marks_gaps: bool

    @classmethod
    def fit(cls, column: NumericColumn, sample: pa.Table) -> Self:
        values = column.filled(sample)
        bulk = np.clip(values, *np.quantile(values, _BULK))
        scale = bulk.std() if np.ptp(bulk) else column.moments.deviation / column.moments.unit
        has_gaps = np.isnan(parse_numbers(sample, column.name, column.missing_values).numbers).any()
        return cls(column, float(bulk.mean()), float(scale), bool(has_gaps))

    @property
    def width(self) -> int:
        return 2 if self.marks_gaps else 1

    def write(self, table: pa.Table, out: np.ndarray) -> np.ndarray:
        """Fill `out`, which is (width, rows), and give the column's term in each row's hash."""
        column = self.column
        numbers = parse_numbers(table, column.name, column.missing_values).numbers
        is_gap = np.isnan(numbers)
        values = numbers / column.moments.unit
        values[is_gap] = column.median / column.moments.unit
        values -= self.centre
        values /= self.scale
        np.clip(values, -_FENCE, _FENCE, out=out[0])
        if self.marks_gaps:
            out[1] = is_gap
        return hash_exact_numbers(column.name, numbers)


@dataclass(frozen=True)
class _Categories:
    column: CategoricalColumn

    @property
    def width(self) -> int:
        return self.column.width

    def write(self, table: pa.Table, out: np.ndarray) -> np.ndarray:
        out[:] = self.column.encode(table).T
        return hash_text(self.column.name, as_categories(table, self.column.name))


@dataclass(frozen=True)
class _Vectors:
    """A column of vectors, with each dimension standardised."""

    column: VectorColumn
    is_embedding: bool
    # Both are (width,).
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, column: VectorColumn, sample: pa.Table, is_embedding: bool) -> Self:
        vectors = column.encode(sample)
        scale = np.where(np.ptp(vectors, axis=0) > 0, vectors.std(axis=0), 1)
        return cls(column, is_embedding, vectors.mean(axis=0), scale)

    @property
    def width(self) -> int:
        return self.column.width

    def write(self, table: pa.Table, out: np.ndarray) -> np.ndarray:
        name = self.column.name
        out[:] = np.clip((self.column.encode(table) - self.centre) / self.scale, -_FENCE, _FENCE).T
        return hash_vectors(name, as_vectors(table, name, self.width), self.is_embedding)


@dataclass(frozen=True)
class InputEncoder:
    """Unlike the tests' encoder, it keeps the gaps, which can tell of the label. It never sees the labels."""

    columns: Sequence[_Numbers | _Categories | _Vectors]
    # These columns count in the rows' hashes, but the learners see only zeros in them.
    hidden: Collection[str]

    @classmethod
    def fit(cls, columns: Sequence[Column], sample: pa.Table, embedded: str | None, hidden: Collection[str]) -> Self:
        """`embedded` names the column that holds the vectors of images or text."""
        fitted: list[_Numbers | _Categories | _Vectors] = []
        for column in columns:
            if isinstance(column, NumericColumn):
                fitted.append(_Numbers.fit(column, sample))
            elif isinstance(column, CategoricalColumn):
                fitted.append(_Categories(column))
            else:
                fitted.append(_Vectors.fit(column, sample, is_embedding=column.name == embedded))
        return cls(fitted, hidden)

    def encode(self, table: pa.Table) -> Inputs:
        # Filled transposed, so that each column is written in one contiguous piece.
        transposed = np.empty((sum(column.width for column in self.columns), table.num_rows), np.float32)
        hashes = np.zeros(table.num_rows, np.uint64)
        start = 0
        for fitted in self.columns:
            own = transposed[start : start + fitted.width]
            hashes += fitted.write(table, own)
            if fitted.column.name in self.hidden:
                own[:] = 0
            start += fitted.width
        return Inputs(transposed.T, hashes)
