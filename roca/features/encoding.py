"""Turn rows into a float32 matrix, the same way in every shard."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from roca.errors import InputError
from roca.features.profile import ColumnProfile, Moments, Profile
from roca.features.values import as_categories, as_vectors, codes_of, parse_numbers
from roca.limits import MAX_ENCODED_COLUMNS
from roca.settings import ColumnSettings, Role

MAX_CATEGORIES = 100
# So few rows put most columns in order. Only those that tie on them need the whole sample.
_FIRST_ROWS = 16


@dataclass(frozen=True)
class NumericColumn:
    name: str
    missing_values: tuple[str, ...]
    median: float
    moments: Moments
    width = 1

    def filled(self, table: pa.Table) -> np.ndarray:
        """The values with gaps filled, in a unit that keeps them under 2."""
        numbers = parse_numbers(table, self.name, self.missing_values)[0] / self.moments.unit
        numbers[np.isnan(numbers)] = self.median / self.moments.unit
        return numbers

    def encode(self, table: pa.Table) -> np.ndarray:
        numbers, unit = self.filled(table), self.moments.unit
        numbers -= self.moments.mean / unit
        numbers /= self.moments.deviation / unit
        return numbers[:, None]


@dataclass(frozen=True)
class CategoricalColumn:
    name: str
    categories: tuple[str | None, ...]
    # Whether one more column takes every value outside the categories.
    capped: bool

    @property
    def width(self) -> int:
        return len(self.categories) + self.capped

    def encode(self, table: pa.Table) -> np.ndarray:
        codes = codes_of(as_categories(table, self.name), self.categories)
        return np.where(codes < 0, len(self.categories), codes)[:, None] == np.arange(self.width)


@dataclass(frozen=True)
class VectorColumn:
    name: str
    typical: np.ndarray

    @property
    def width(self) -> int:
        return len(self.typical)

    def encode(self, table: pa.Table) -> np.ndarray:
        vectors = as_vectors(table, self.name, self.width)
        vectors = np.where(np.isnan(vectors), self.typical, vectors)
        tiny = np.finfo(float).tiny
        vectors /= np.maximum(np.abs(vectors).max(axis=1, keepdims=True), tiny)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), tiny)


Column = NumericColumn | CategoricalColumn | VectorColumn


@dataclass(frozen=True)
class Encoder:
    columns: tuple[Column, ...]

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    def sources(self) -> np.ndarray:
        """For each encoded column, the number of the source column that it came from.

        Each dimension of a vector counts as a source column.
        """
        starts = [
            np.arange(c.width) == 0 if isinstance(c, CategoricalColumn) else [True] * c.width for c in self.columns
        ]
        return np.cumsum(np.concatenate(starts)) - 1

    def encode(self, table: pa.Table, rescale: Callable[[np.ndarray], np.ndarray] | None = None) -> np.ndarray:
        """Encode the rows. `rescale` takes the place of standardising for numeric columns."""
        encoded = np.empty((self.width, table.num_rows), np.float32)
        start = 0
        for column in self.columns:
            if rescale and isinstance(column, NumericColumn):
                encoded[start] = rescale(column.filled(table))
            else:
                encoded[start : start + column.width] = column.encode(table).T
            start += column.width
        return np.ascontiguousarray(encoded.T)


def fit_encoder(roles: dict[str, Role], profile: Profile, sample: pa.Table, settings: ColumnSettings) -> Encoder:
    columns: list[Column] = []
    for name, role in roles.items():
        column = profile.columns[name]
        if role == "numeric":
            columns.append(_numeric(name, column, profile.rows, sample, settings))
        elif role == "categorical":
            columns.append(_categorical(name, column, profile.rows))
        elif role in ("vector", "image", "text") and column.lengths:
            vectors = np.ma.masked_invalid(as_vectors(sample, name, max(column.lengths)))
            columns.append(VectorColumn(name, np.ma.median(vectors, axis=0).filled(0)))
    encoder = Encoder(_ordered_by_content(columns, sample, profile))
    if encoder.width > MAX_ENCODED_COLUMNS:
        raise InputError(f"The features encode to {encoder.width:,} columns; the limit is {MAX_ENCODED_COLUMNS:,}.")
    return encoder


def _ordered_by_content(columns: list[Column], sample: pa.Table, profile: Profile) -> tuple[Column, ...]:
    """Order the columns so that neither their names nor their order in the source can change a random draw."""
    first_rows = sample.slice(0, _FIRST_ROWS).combine_chunks()

    def rounded(column: Column, rows: pa.Table) -> np.ndarray:
        # Adding zero turns -0.0 into 0.0.
        return np.round(column.encode(rows).astype(float), 3) + 0.0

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


def _numeric(name: str, column: ColumnProfile, rows: int, sample: pa.Table, settings: ColumnSettings) -> NumericColumn:
    numbers, unit = parse_numbers(sample, name, settings.missing_values)[0], column.numbers.unit
    present = numbers[~np.isnan(numbers)]
    median = float(np.median(present / unit)) * unit if len(present) else column.numbers.mean
    gaps = Moments(rows - column.numbers.count, median, 0.0, median, median)
    return NumericColumn(name, settings.missing_values, median, column.numbers + gaps)


def _categorical(name: str, column: ColumnProfile, rows: int) -> CategoricalColumn:
    counts = column.counts.copy()
    if column.present < rows:
        counts[None] = rows - column.present
    capped = len(counts) > MAX_CATEGORIES or not column.counts_complete
    frequent = {value for value, _ in counts.most_common(MAX_CATEGORIES - capped)}
    return CategoricalColumn(name, tuple(value for value in counts if value in frequent), capped)
