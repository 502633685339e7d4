"""Count, over all rows of a delivery, its empty cells, its categories, its commonest numbers and its repeated rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from roca.runtime.executor import Map, map_here
from roca.settings import Frozen, Interval
from roca.table.column_profile import TRACKED_VALUES
from roca.table.dataset import Dataset
from roca.table.row_hashes import hash_ids, hash_rows, hash_text
from roca.table.sample import values_per_row
from roca.table.scan import Rows, Scanner, scan_rows
from roca.table.sketch import Sketch, SketchBuilder
from roca.table.summary import DataSummary
from roca.table.values import as_categories, as_text, parse_numbers
from roca.table.vectors import as_vectors

KEPT_CATEGORIES = 1000
_COMMONEST_VALUES = 3
_TRIMMED = 0.05


class ColumnCounts(Frozen):
    missing: int
    numbers: dict[float, int] = Field(default_factory=dict, description="The rows of the sample's commonest numbers.")
    categories: dict[str, int] = Field(default_factory=dict, description="The rows of the commonest categories.")
    extremes: Interval | None = Field(None, description="The lowest and the highest number.")
    size: float | None = Field(None, description="The typical size of the sample's numbers, if they have one sign.")

    @property
    def commonest(self) -> dict[float | str, int]:
        """The rows of the few commonest values, commonest first."""
        counts: list[tuple[float | str, int]] = [*self.numbers.items(), *self.categories.items()]
        return dict(sorted(counts, key=lambda item: -item[1])[:_COMMONEST_VALUES])


class Census(Frozen):
    """It is stored beside a version's sample."""

    rows: int = Field(description="The rows that were counted.")
    coverage: float = Field(1.0, description="Their share of the delivery. It is under 1 where only a sample is left.")
    columns: dict[str, ColumnCounts]
    features: Sketch = Field(description="Of the rows without their labels.")
    labelled_rows: Sketch
    ids: Sketch
    label_extremes: Interval | None = Field(None, description="Those of a label that is a number.")


@dataclass
class CensusTally:
    """The counts of some rows."""

    rows: int = 0
    missing: Counter[str] = field(default_factory=Counter)
    # By column and value.
    numbers: Counter[tuple[str, float]] = field(default_factory=Counter)
    categories: dict[str, Counter[str]] = field(default_factory=dict)
    extremes: dict[str, Interval] = field(default_factory=dict)
    features: SketchBuilder = field(default_factory=SketchBuilder)
    labelled_rows: SketchBuilder = field(default_factory=SketchBuilder)
    ids: SketchBuilder = field(default_factory=SketchBuilder)

    def add_categories(self, name: str, counts: dict[str, int]) -> None:
        known = self.categories.setdefault(name, Counter())
        known.update(counts)
        if len(known) > TRACKED_VALUES:
            self.categories[name] = Counter(dict(known.most_common(TRACKED_VALUES)))

    def add_numbers(self, name: str, numbers: np.ndarray) -> None:
        if len(numbers) and not np.isnan(low := np.fmin.reduce(numbers)):
            self.add_extremes(name, float(low), float(np.fmax.reduce(numbers)))

    def add_extremes(self, name: str, low: float, high: float) -> None:
        known = self.extremes.get(name, (low, high))
        self.extremes[name] = (min(low, known[0]), max(high, known[1]))

    def merge(self, other: "CensusTally") -> None:
        for name, extremes in other.extremes.items():
            self.add_extremes(name, *extremes)
        self.rows += other.rows
        self.missing.update(other.missing)
        self.numbers.update(other.numbers)
        for name, counts in other.categories.items():
            self.add_categories(name, counts)
        self.features.merge(other.features)
        self.labelled_rows.merge(other.labelled_rows)
        self.ids.merge(other.ids)


@dataclass(frozen=True)
class CensusTaker(Scanner[CensusTally]):
    """It must wait for the columns' roles, since only features make two rows the same."""

    summary: DataSummary
    missing_values: Sequence[str]
    # Each numeric column, with the values whose rows are counted.
    numbers: dict[str, list[float]]
    texts: list[str]
    # Each column of vectors, with their length.
    vectors: dict[str, int]
    sizes: dict[str, float | None]
    reads_unlabelled: ClassVar[bool] = True

    @classmethod
    def of(cls, sample: pa.Table, summary: DataSummary, missing_values: Sequence[str] = ()) -> Self:
        taker = cls(summary, missing_values, numbers={}, texts=[], vectors={}, sizes={})
        for column in sample.schema:
            if column.name == summary.label:
                continue
            if pa.types.is_list(column.type):
                taker.vectors[column.name] = values_per_row(sample, column.name)
            elif pa.types.is_string(column.type):
                taker.texts.append(column.name)
            else:
                numbers = parse_numbers(sample, column.name).numbers
                taker.numbers[column.name] = _commonest_numbers(numbers)
                taker.sizes[column.name] = typical_size(numbers)
        return taker

    def start(self) -> CensusTally:
        return CensusTally()

    def add(self, tally: CensusTally, rows: Rows) -> None:
        self.count(tally, rows.table, rows.rounded_hashes)
        if self.summary.label and rows.numbers is not None:
            tally.add_numbers(self.summary.label, rows.numbers)

    def count(self, tally: CensusTally, table: pa.Table, hashes: np.ndarray) -> None:
        tally.rows += table.num_rows
        self._count_numbers(tally, table)
        self._count_texts(tally, table)
        self._count_vectors(tally, table)
        tally.features.add(hashes)
        label = self.summary.label
        tally.labelled_rows.add(hashes if label is None else hashes + hash_text("", as_text(table, label)))

        id_columns = self.summary.columns_with("id")
        ids = hash_ids(table, id_columns)
        tally.ids.add(ids[ids != 0])
        for name in id_columns:
            tally.missing[name] += as_text(table, name).null_count

    def census(self, tally: CensusTally) -> Census:
        columns = {
            name: ColumnCounts(
                missing=missing,
                numbers={value: tally.numbers[name, value] for value in self.numbers.get(name, [])},
                categories=dict(tally.categories.get(name, Counter()).most_common(KEPT_CATEGORIES)),
                extremes=tally.extremes.get(name),
                size=self.sizes.get(name),
            )
            for name, missing in tally.missing.items()
        }
        return Census(
            rows=tally.rows,
            columns=columns,
            features=tally.features.build(),
            labelled_rows=tally.labelled_rows.build(),
            ids=tally.ids.build(),
            label_extremes=tally.extremes.get(self.summary.label or ""),
        )

    def _count_numbers(self, tally: CensusTally, table: pa.Table) -> None:
        for name, commonest in self.numbers.items():
            numbers = parse_numbers(table, name, self.missing_values).numbers
            tally.missing[name] += int(np.count_nonzero(np.isnan(numbers)))
            tally.add_numbers(name, numbers)
            for value in commonest:
                tally.numbers[name, value] += int(np.count_nonzero(numbers == value))

    def _count_texts(self, tally: CensusTally, table: pa.Table) -> None:
        for name in self.texts:
            role = self.summary.columns[name]
            text = as_categories(table, name)
            tally.missing[name] += text.null_count
            if role not in ("time", "prediction"):
                values, counts = text.drop_null().value_counts().flatten()
                tally.add_categories(name, dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))

    def _count_vectors(self, tally: CensusTally, table: pa.Table) -> None:
        for name, length in self.vectors.items():
            vectors = as_vectors(table, name, length)
            # A vector of zeros is what programs write for a missing one.
            tally.missing[name] += int(np.count_nonzero(~(np.abs(vectors) > 0).any(axis=1)))


def take_census(dataset: Dataset, run: Map = map_here) -> Census:
    """Scan the rows for the census alone."""
    taker = CensusTaker.of(dataset.sample, dataset.summary, dataset.column_settings.missing_values)
    [tally] = scan_rows(dataset, [taker], run).tallies
    return taker.census(tally)


def census_of_sample(sample: pa.Table, summary: DataSummary) -> Census:
    """The nearest thing to a census, where only a sample is at hand."""
    taker = CensusTaker.of(sample, summary)
    tally = taker.start()
    taker.count(tally, sample, hash_rows(sample, summary.features))
    return taker.census(tally).model_copy(update={"coverage": tally.rows / summary.rows_delivered})


def typical_size(numbers: np.ndarray) -> float | None:
    """The trimmed mean of the sizes other than zero. Numbers on both sides of zero have no size to speak of."""
    ordered = np.sort(numbers[np.abs(numbers) > 0])
    trimmed = int(_TRIMMED * len(ordered))
    middle = ordered[trimmed : len(ordered) - trimmed]
    if not len(middle) or middle[0] < 0 < middle[-1]:
        return None
    return float(np.abs(middle / len(middle)).sum())


def _commonest_numbers(numbers: np.ndarray) -> list[float]:
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_COMMONEST_VALUES]
    # A value that the sample holds once is not common.
    return values[order[counts[order] > 1]].tolist()
