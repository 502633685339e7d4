"""The one pass over all rows, which serves everything that needs them.

Each scanner adds a part's rows to a tally of its own, on a worker. The parts' tallies are then merged in order.
"""

import abc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
import pyarrow as pa

from roca.runtime.executor import Map, map_here
from roca.table.dataset import Dataset
from roca.table.joined_shards import shards_in
from roca.table.parts import Part, name_in
from roca.table.places import ROW_BITS, Atlas, RewrittenPart, Span, rewritten, tables_with_masks
from roca.table.row_hashes import hash_ids, hash_rows
from roca.table.summary import DataSummary
from roca.table.target import NO_LABEL, Target
from roca.table.values import parse_numbers


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of a part. Their numeric features are parsed already, and each array is (rows,)."""

    table: pa.Table
    y: np.ndarray
    # An `Atlas` turns these into files and row numbers.
    places: np.ndarray
    # Where each row stands among all the rows that count.
    positions: np.ndarray
    summary: DataSummary
    # The same rows before any value was respelled or parsed. Only a scanner of all rows is given them.
    stored: pa.Table | None = None

    @cached_property
    def hashes(self) -> np.ndarray:
        """They are equal for rows whose features are the same."""
        return hash_rows(self.table, self.summary.features, is_exact=True)

    @cached_property
    def rounded_hashes(self) -> np.ndarray:
        """These stay the same when a file is saved in another format."""
        return hash_rows(self.table, self.summary.features)

    @cached_property
    def identities(self) -> np.ndarray:
        """The hashes by which the next snapshot knows these rows again: of their ids, or else of their features."""
        id_columns = self.summary.columns_with("id")
        return hash_ids(self.table, id_columns) if id_columns else self.hashes

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The labels, if those are numbers."""
        label = self.summary.label
        return parse_numbers(self.table, label).numbers if label and self.summary.label_cut else None

    @property
    def labels(self) -> np.ndarray:
        """The numbers, or else the class codes."""
        return self.y if self.numbers is None else self.numbers

    def stored_name(self, name: str) -> str:
        """A column's name in `stored`, which may differ in case or spaces."""
        return name if self.stored is None else name_in(self.stored, name)

    def that_count(self) -> "Rows":
        counts = self.y != NO_LABEL
        if counts.all():
            return self
        return Rows(
            self.table.filter(counts), self.y[counts], self.places[counts], self.positions[counts], self.summary
        )


class Tally(Protocol):
    def merge(self, other: Self) -> None:
        """Take in the tally of the next part."""


T = TypeVar("T", bound=Tally)


class Scanner(abc.ABC, Generic[T]):
    """It holds what the workers need, such as a model. A tally holds only findings, so it is cheap to send back."""

    # Whether it is also given the rows that have none of the classes.
    reads_unlabelled: ClassVar[bool] = False

    @abc.abstractmethod
    def start(self) -> T:
        """The tally of no rows."""

    @abc.abstractmethod
    def add(self, tally: T, rows: Rows) -> None:
        """There is at least one row."""

    def end_part(self, tally: T) -> None:
        """Most scanners have nothing left to do before a part's tally is sent back."""


@dataclass(frozen=True)
class Scan:
    # One for each scanner.
    tallies: list[Any]
    atlas: Atlas


@dataclass
class PartReader:
    """Reads one part's rows, and keeps track of where they lie."""

    part: Part
    number: int
    first_position: int
    # They are complete once all rows were read.
    spans: list[Span] = field(default_factory=list)

    def rows(self, target: Target, summary: DataSummary, missing_values: Sequence[str]) -> Iterator[Rows]:
        position = self.first_position
        place = self.number << ROW_BITS
        self.spans = []
        part = self.part if isinstance(self.part, RewrittenPart) else RewrittenPart(self.part, ())
        for stored, is_kept in tables_with_masks(part.part):
            table = rewritten(stored, part.rewrites)
            joined = [Span(shard.name, shard.rows) for shard in shards_in(table)]
            self.spans += joined or [Span(self.part.name, len(is_kept))]
            y = target.codes(table)
            counts = y != NO_LABEL
            parsed = _with_numbers_parsed(table, summary, missing_values)
            yield Rows(parsed, y, place + np.flatnonzero(is_kept), position + np.cumsum(counts) - 1, summary, stored)
            place += len(is_kept)
            position += int(counts.sum())


@dataclass
class FoundPlaces:
    places: list[int] = field(default_factory=list)

    def merge(self, other: "FoundPlaces") -> None:
        self.places += other.places


@dataclass(frozen=True)
class PlaceFinder(Scanner[FoundPlaces]):
    """Finds the places of the rows at some sorted positions, such as a sample's."""

    positions: np.ndarray

    def start(self) -> FoundPlaces:
        return FoundPlaces()

    def add(self, tally: FoundPlaces, rows: Rows) -> None:
        start, end = np.searchsorted(self.positions, [rows.positions[0], rows.positions[-1] + 1])
        tally.places += rows.places[self.positions[start:end] - rows.positions[0]].tolist()


def scan_rows(dataset: Dataset, scanners: Sequence[Scanner[Any]], run: Map = map_here) -> Scan:
    readers = [PartReader(part, number, int(dataset.offsets[number])) for number, part in enumerate(dataset.parts)]
    tallies = [scanner.start() for scanner in scanners]
    spans = []
    shared = (scanners, dataset.target, dataset.summary, dataset.column_settings.missing_values)
    for tallies_of_part, spans_of_part in run(_scan_part, readers, *shared):
        for tally, of_part in zip(tallies, tallies_of_part, strict=True):
            tally.merge(of_part)
        spans.append(spans_of_part)
    return Scan(tallies, Atlas(dataset.parts, spans))


def _scan_part(
    reader: PartReader,
    scanners: Sequence[Scanner[Any]],
    target: Target,
    summary: DataSummary,
    missing_values: Sequence[str],
) -> tuple[list[Any], list[Span]]:
    tallies = [scanner.start() for scanner in scanners]
    for all_rows in reader.rows(target, summary, missing_values):
        counted = all_rows.that_count()
        for scanner, tally in zip(scanners, tallies, strict=True):
            rows = all_rows if scanner.reads_unlabelled else counted
            if len(rows.y):
                scanner.add(tally, rows)
    for scanner, tally in zip(scanners, tallies, strict=True):
        scanner.end_part(tally)
    return tallies, reader.spans


def _with_numbers_parsed(table: pa.Table, summary: DataSummary, missing_values: Sequence[str]) -> pa.Table:
    fields = list(table.schema)
    columns = table.columns
    for place, name in enumerate(table.column_names):
        if summary.columns.get(name) == "numeric":
            fields[place] = pa.field(name, pa.float64())
            columns[place] = pa.array(parse_numbers(table, name, missing_values).numbers)
    return pa.Table.from_arrays(columns, schema=pa.schema(fields)) if columns else table
