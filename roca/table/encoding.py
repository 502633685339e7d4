"""Turn rows into a float32 matrix, the same way in every shard."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
import pyarrow as pa

from roca.errors import InputError
from roca.limits import MAX_ENCODED_COLUMNS
from roca.settings import ColumnSettings, Role
from roca.table.column_profile import ColumnProfile
from roca.table.conditioning import quantiles
from roca.table.moments import Moments
from roca.table.profile import Profile
from roca.table.values import as_categories, codes_of, parse_numbers
from roca.table.vectors import as_vectors

# The most encoded columns that one categorical column becomes.
MAX_CATEGORIES = 100
# So few rows put most columns in order. Only those that tie on them need the whole sample.
_FIRST_ROWS = 16
# Columns are ordered by values of this precision, so that rounding error does not decide.
_ORDERING_DECIMALS = 3
# For learners, the scale is taken from the values between these quantiles, so that a wild one cannot flatten the rest.
_BULK = (0.01, 0.99)
# In standard deviations. It leaves a rare class that lies far out well apart from the others.
_FENCE = 6.0

Rescale = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class NumericColumn:
    """Encodes numbers: gaps take the median, and the result is standardised."""

    name: str
    missing_values: tuple[str, ...]
    median: float
    # Of all rows, with their gaps filled.
    moments: Moments
    width = 1

    def filled(self, table: pa.Table) -> np.ndarray:
        """The values with gaps filled, in a unit that keeps them under 2: (rows,)."""
        unit = self.moments.unit
        numbers = parse_numbers(table, self.name, self.missing_values).numbers / unit
        numbers[np.isnan(numbers)] = self.median / unit
        return numbers

    def encode(self, table: pa.Table) -> np.ndarray:
        """The standardised values: (rows, 1)."""
        unit = self.moments.unit
        numbers = self.filled(table)
        numbers -= self.moments.mean / unit
        numbers /= self.moments.deviation / unit
        return numbers[:, None]


@dataclass(frozen=True)
class CategoricalColumn:
    """Encodes categories one-hot. A missing value is the category None."""

    name: str
    categories: tuple[str | None, ...]
    # Whether one more column takes every value outside the categories.
    capped: bool

    @property
    def width(self) -> int:
        return len(self.categories) + 1 if self.capped else len(self.categories)

    def encode(self, table: pa.Table) -> np.ndarray:
        """Boolean indicators: (rows, width). Without a cap, the row of an unknown value is all false."""
        codes = codes_of(as_categories(table, self.name), self.categories)
        code_of_other = len(self.categories)
        codes = np.where(codes < 0, code_of_other, codes)
        return codes[:, None] == np.arange(self.width)


@dataclass(frozen=True)
class VectorColumn:
    """Encodes lists of numbers, such as embeddings, as vectors of unit length."""

    name: str
    # The median of each dimension, which fills gaps: (width,).
    typical: np.ndarray

    @property
    def width(self) -> int:
        return len(self.typical)

    def encode(self, table: pa.Table) -> np.ndarray:
        """The unit vectors: (rows, width). A vector of zeros stays as it is."""
        vectors = as_vectors(table, self.name, self.width)
        vectors = np.where(np.isnan(vectors), self.typical, vectors)
        tiny = np.finfo(float).tiny
        # Dividing by the largest entry first keeps the norm from overflowing.
        vectors /= np.maximum(np.abs(vectors).max(axis=1, keepdims=True), tiny)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), tiny)


@dataclass(frozen=True)
class GapColumn:
    """Marks the rows in which a numeric column is empty."""

    name: str
    missing_values: tuple[str, ...]
    width = 1

    def encode(self, table: pa.Table) -> np.ndarray:
        return np.isnan(parse_numbers(table, self.name, self.missing_values).numbers)[:, None]


@dataclass(frozen=True)
class FencedColumn:
    """Standardises numbers, or each dimension of vectors, on a sample, and pulls in the values that lie far out."""

    column: NumericColumn | VectorColumn
    centre: float | np.ndarray
    scale: float | np.ndarray

    @classmethod
    def fit(cls, column: NumericColumn | VectorColumn, sample: pa.Table) -> Self:
        if isinstance(column, VectorColumn):
            vectors = column.encode(sample)
            return cls(column, vectors.mean(axis=0), np.where(np.ptp(vectors, axis=0) > 0, vectors.std(axis=0), 1))
        values = column.filled(sample)
        bulk = np.clip(values, *quantiles(values, _BULK))
        return cls(column, bulk.mean(), bulk.std() if np.ptp(bulk) else column.moments.deviation / column.moments.unit)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def width(self) -> int:
        return self.column.width

    def encode(self, table: pa.Table) -> np.ndarray:
        column = self.column
        values = column.encode(table) if isinstance(column, VectorColumn) else column.filled(table)[:, None]
        values -= self.centre
        values /= self.scale
        return np.clip(values, -_FENCE, _FENCE, out=values)


Column = NumericColumn | CategoricalColumn | VectorColumn | GapColumn | FencedColumn


@dataclass(frozen=True)
class Encoder:
    """Encodes each feature column, and sets the results side by side."""

    columns: tuple[Column, ...]

    @classmethod
    def of_sample(cls, sample: pa.Table) -> "Encoder":
        """Fit it on a table of numbers and text alone, where there is no profile of all rows."""
        columns: list[Column] = []
        for name in sample.column_names:
            if pa.types.is_string(sample[name].type):
                counts = Counter(sample[name].to_pylist())
                commonest = tuple(value for value, _ in counts.most_common(MAX_CATEGORIES))
                columns.append(CategoricalColumn(name, commonest, capped=False))
            else:
                moments = Moments.of(parse_numbers(sample, name).numbers)
                columns.append(_fit_numeric(name, moments, sample.num_rows, sample, missing_values=()))
        return cls(tuple(columns)).with_gaps(sample)

    def with_gaps(self, sample: pa.Table) -> "Encoder":
        """Also mark the gaps of the numeric columns that have some in the sample, since they can tell of the label."""
        columns: list[Column] = []
        for column in self.columns:
            columns.append(column)
            if isinstance(column, NumericColumn):
                gaps = GapColumn(column.name, column.missing_values)
                columns += [gaps] if gaps.encode(sample).any() else []
        return Encoder(tuple(columns))

    def for_learners(self, sample: pa.Table) -> "Encoder":
        """The encoding that suits a model which is fitted on the sample and then scores all rows."""
        columns = [
            FencedColumn.fit(column, sample) if isinstance(column, NumericColumn | VectorColumn) else column
            for column in self.with_gaps(sample).columns
        ]
        return Encoder(tuple(columns))

    def without(self, names: Collection[str]) -> "Encoder":
        return Encoder(tuple(column for column in self.columns if column.name not in names))

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    def sources(self) -> np.ndarray:
        """For each encoded column, the number of the source column that it came from: (width,).

        Each dimension of a vector counts as a source column.
        """
        starts_a_source = []
        for column in self.columns:
            if isinstance(column, CategoricalColumn):
                starts_a_source.append(np.arange(column.width) == 0)
            else:
                starts_a_source.append(np.ones(column.width, bool))
        return np.cumsum(np.concatenate(starts_a_source)) - 1

    def encode(self, table: pa.Table, rescale: Rescale | None = None) -> np.ndarray:
        """Encode the rows: (rows, width). `rescale` takes the place of standardising for numeric columns."""
        return np.ascontiguousarray(self.encode_by_column(table, rescale))

    def encode_by_column(self, table: pa.Table, rescale: Rescale | None = None) -> np.ndarray:
        """The same matrix with each column contiguous in memory, which is quicker to make."""
        transposed = np.empty((self.width, table.num_rows), np.float32)
        start = 0
        for column in self.columns:
            if rescale and isinstance(column, NumericColumn):
                transposed[start] = rescale(column.filled(table))
            else:
                transposed[start : start + column.width] = column.encode(table).T
            start += column.width
        return transposed.T


def fit_encoder(roles: dict[str, Role], profile: Profile, sample: pa.Table, settings: ColumnSettings) -> Encoder:
    """Fit an encoding for each feature column. Medians come from the sample, and all else from the profile."""
    columns: list[Column] = []
    for name, role in roles.items():
        column = profile.columns[name]
        if role == "numeric":
            columns.append(_fit_numeric(name, column.numbers, profile.rows, sample, settings.missing_values))
        elif role == "categorical":
            columns.append(_fit_categorical(name, column, profile.rows))
        elif role in ("vector", "image", "text") and column.lengths:
            # Images and text have no lengths until they are embedded.
            columns.append(_fit_vector(name, column, sample))
    encoder = Encoder(_ordered_by_content(columns, sample, profile))
    if encoder.width > MAX_ENCODED_COLUMNS:
        raise InputError(f"The features encode to {encoder.width:,} columns; the limit is {MAX_ENCODED_COLUMNS:,}.")
    return encoder


def _fit_numeric(
    name: str, moments: Moments, rows: int, sample: pa.Table, missing_values: tuple[str, ...]
) -> NumericColumn:
    numbers = parse_numbers(sample, name, missing_values).numbers
    present = numbers[~np.isnan(numbers)]
    # A sparse column may have no value in the sample.
    median = float(np.median(present / moments.unit)) * moments.unit if len(present) else moments.mean
    filled_gaps = Moments(count=rows - moments.count, mean=median, deviation=0.0, low=median, high=median)
    return NumericColumn(name=name, missing_values=missing_values, median=median, moments=moments + filled_gaps)


def _fit_categorical(name: str, column: ColumnProfile, rows: int) -> CategoricalColumn:
    counts = column.counts.copy()
    if column.present < rows:
        # This also counts the rows of shards that lack the column.
        counts[None] = rows - column.present
    capped = len(counts) > MAX_CATEGORIES or not column.counts_complete
    room = MAX_CATEGORIES - 1 if capped else MAX_CATEGORIES
    commonest = {value for value, _ in counts.most_common(room)}
    in_order_of_appearance = tuple(value for value in counts if value in commonest)
    return CategoricalColumn(name=name, categories=in_order_of_appearance, capped=capped)


def _fit_vector(name: str, column: ColumnProfile, sample: pa.Table) -> VectorColumn:
    vectors = np.ma.masked_invalid(as_vectors(sample, name, max(column.lengths)))
    return VectorColumn(name=name, typical=np.ma.median(vectors, axis=0).filled(0))


def _ordered_by_content(columns: list[Column], sample: pa.Table, profile: Profile) -> tuple[Column, ...]:
    """Order the columns so that neither their names nor their order in the source can change a random draw."""
    first_rows = sample.slice(0, _FIRST_ROWS).combine_chunks()

    def rounded(column: Column, rows: pa.Table) -> np.ndarray:
        # Adding zero turns -0.0 into 0.0.
        return np.round(column.encode(rows).astype(float), _ORDERING_DECIMALS) + 0.0

    def by_first_rows(column: Column) -> tuple[int, list[list[float]]]:
        return column.width, rounded(column, first_rows).tolist()

    def by_all_rows(column: Column) -> tuple[bytes, list[int]]:
        # The counts tell apart sparse columns that differ only outside the sample.
        counts = list(profile.columns[column.name].counts.values())
        return hashlib.sha256(rounded(column, sample).tobytes()).digest(), counts

    ordered: list[Column] = []
    for _, group in groupby(sorted(columns, key=by_first_rows), key=by_first_rows):
        tied = list(group)
        if len(tied) > 1:
            tied.sort(key=by_all_rows)
        ordered += tied
    return tuple(ordered)
