"""The hashes by which the rows of a version are known again in its redelivery.

The label, and each column that was at fault, has a hash of its own. So a row is found though these were mended, and it
counts as untouched unless the faulty cell itself has changed. Of a large delivery, the rows with the smallest keys are
kept, which are the same rows in its redelivery.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.settings import Role
from roca.table.row_hashes import hash_ids, hash_numbers, hash_rows, hash_text
from roca.table.row_set import RowSet
from roca.table.scan import Rows, Scanner
from roca.table.summary import DataSummary
from roca.table.values import as_categories, column_kind, parse_numbers

# The name of the list of rows.
IDENTITIES = "identities"
MAX_IDENTITIES = 250_000
# The hash of an empty cell of numbers. That of zero is 0.
GAP = 1
# The label is watched first.
LABEL_CELL = "cell 0"
_HASH_RANGE = 2.0**64
_HALF = np.uint64(32)
_NOTES = b"roca.identities"


def label_roles(summary: DataSummary) -> dict[str, Role]:
    if summary.label is None:
        return {}
    return {summary.label: "numeric" if summary.label_cut else "categorical"}


def identify(table: pa.Table, hashes: np.ndarray, summary: DataSummary, watched: Mapping[str, Role]) -> pd.DataFrame:
    """`hashes` are the rows' rounded ones."""
    features = {name: role for name, role in summary.features.items() if name in watched}
    columns = {"id": hash_ids(table, summary.columns_with("id")), "rest": hashes - hash_rows(table, features)}
    for number, (name, role) in enumerate(watched.items()):
        columns[f"cell {number}"] = hash_cells(table, name, role)
    return pd.DataFrame(columns)


def hash_cells(table: pa.Table, name: str, role: Role) -> np.ndarray:
    """A value has the same hash in every column."""
    # A redelivery may hold anything under that name.
    own = table.drop_columns(name) if column_kind(table, name) in ("vector", "image", "other") else table
    if role != "numeric":
        return (hash_text("", as_categories(own, name)) >> _HALF).astype(np.uint32)
    numbers = parse_numbers(own, name).numbers
    return np.where(np.isnan(numbers), GAP, hash_numbers("", numbers) >> _HALF).astype(np.uint32)


def keys_of(rows: pd.DataFrame) -> np.ndarray:
    return np.where(rows["id"] == 0, rows["rest"], rows["id"])


def contents_of(rows: pd.DataFrame) -> np.ndarray:
    """A hash of each row's features and label."""
    hashes = rows.drop(columns=["id", "place"], errors="ignore")
    return pd.util.hash_pandas_object(hashes, index=False, categorize=False).to_numpy()


def are_sampled(rows: pd.DataFrame, coverage: float) -> np.ndarray:
    return keys_of(rows) <= coverage * _HASH_RANGE


@dataclass(frozen=True)
class Identities:
    # As `identify` gives them, with each one's `place`, which rises.
    rows: pd.DataFrame
    watched: Mapping[str, Role]
    # The share of the keys that is kept. The rows that were asked for may be there beyond it.
    coverage: float
    id_columns: Sequence[str]

    @property
    def places(self) -> np.ndarray:
        return self.rows["place"].to_numpy()

    def cell_column(self, name: str | None) -> str | None:
        """A property of a text, such as `review.length`, goes by the text."""
        known = (own for own in (name, (name or "").rpartition(".")[0]) if own and own in self.watched)
        return next((f"cell {list(self.watched).index(own)}" for own in known), None)

    def as_table(self) -> pa.Table:
        notes = json.dumps({"watched": self.watched, "coverage": self.coverage, "id_columns": self.id_columns})
        return pa.Table.from_pandas(self.rows, preserve_index=False, nthreads=1).replace_schema_metadata(
            {_NOTES: notes}
        )

    @classmethod
    def of_table(cls, table: pa.Table) -> Self:
        return cls(table.to_pandas(use_threads=False), **json.loads(table.schema.metadata[_NOTES]))


@dataclass
class Identified:
    frames: list[pd.DataFrame] = field(default_factory=list)

    def merge(self, other: "Identified") -> None:
        self.frames += other.frames


@dataclass(frozen=True)
class Identifier(Scanner[Identified]):
    watched: Mapping[str, Role]
    coverage: float
    # These rows, and those with these keys, are kept whether or not they are in the sample.
    also: RowSet = field(default_factory=RowSet)
    also_keys: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    reads_unlabelled: ClassVar[bool] = True

    def start(self) -> Identified:
        return Identified()

    def add(self, tally: Identified, rows: Rows) -> None:
        frame = identify(rows.table, rows.rounded_hashes, rows.summary, self.watched).assign(place=rows.places)
        is_kept = are_sampled(frame, self.coverage) | self.also.holds(rows.places)
        tally.frames.append(frame[is_kept | np.isin(keys_of(frame), self.also_keys)])

    def identities(self, tally: Identified, summary: DataSummary, unscanned: np.ndarray) -> Identities:
        """The `unscanned` places, such as those of unreadable images, all look alike."""
        rows = pd.concat(tally.frames, ignore_index=True)
        if len(unscanned):
            blank = pd.DataFrame({name: np.zeros(len(unscanned), dtype) for name, dtype in rows.dtypes.items()})
            rows = pd.concat([rows, blank.assign(place=unscanned)]).sort_values("place", ignore_index=True)
        return Identities(rows, self.watched, self.coverage, summary.columns_with("id"))


def coverage_of(summary: DataSummary) -> float:
    return min(1.0, MAX_IDENTITIES / summary.rows_delivered)
