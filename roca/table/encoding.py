"""Turn rows into a float32 matrix, the same way in every shard."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from roca.errors import InputError
from roca.limits import MAX_ENCODED_COLUMNS
from roca.settings import ColumnSettings, Role
from roca.table.column_profile import ColumnProfile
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


Column = NumericColumn | CategoricalColumn | VectorColumn


@dataclass(frozen=True)
class Encoder:
    """Encodes each feature column, and sets the results side by side."""

    columns: tuple[Column, ...]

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

    def encode(self, table: pa.Table, rescale: Callable[[np.ndarray], np.ndarray] | None = None) -> np.ndarray:
        """Encode the rows: (rows, width). `rescale` takes the place of standardising for numeric columns."""
        # Filled transposed, so that each column is written in one contiguous piece.
        transposed = np.empty((self.width, table.num_rows), np.float32)
        start = 0
        for column in self.columns:
            if rescale and isinstance(column, NumericColumn):
                transposed[start] = rescale(column.filled(table))
            else:
                transposed[start : start + column.width] = column.encode(table).T
            start += column.width
        return np.ascontiguousarray(transposed.T)


def fit_encoder(roles: dict[str, Role], profile: Profile, sample: pa.Table, settings: ColumnSettings) -> Encoder:
    """Fit an encoding for each feature column. Medians come from the sample, and all else from the profile."""
    columns: list[Column] = []
    for name, role in roles.items():
        column = profile.columns[name]
        if role == "numeric":
            columns.append(_fit_numeric(name, column, profile.rows, sample, settings))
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
    name: str, column: ColumnProfile, rows: int, sample: pa.Table, settings: ColumnSettings
) -> NumericColumn:
    numbers = parse_numbers(sample, name, settings.missing_values).numbers
    present = numbers[~np.isnan(numbers)]
    unit = column.numbers.unit
    # A sparse column may have no value in the sample.
    median = float(np.median(present / unit)) * unit if len(present) else column.numbers.mean
    filled_gaps = Moments(count=rows - column.numbers.count, mean=median, deviation=0.0, low=median, high=median)
    return NumericColumn(
        name=name, missing_values=settings.missing_values, median=median, moments=column.numbers + filled_gaps
    )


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
