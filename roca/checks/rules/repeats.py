"""Find every row that repeats a value which must be unique, exactly and in bounded memory.

Each pass holds the hashes of one share of the values. The first is part of the scan, and is all that most deliveries
need. Only where values repeat are the rows read once more, to list them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.checks.rules.binding import Uniqueness
from roca.checks.rules.stored import StoredColumn
from roca.runtime.executor import Executor
from roca.settings import ColumnSettings
from roca.table.dataset import Dataset
from roca.table.flag_list import FlagList, FlagScanner
from roca.table.row_hashes import hash_ids
from roca.table.scan import Rows, Scanner, scan_rows

# Each takes 16 bytes, and as much again while they are sorted.
HASHES_A_PASS = 1 << 23


@dataclass
class Hashes:
    # For each rule, pieces of hashes with their places.
    pieces: list[list[tuple[np.ndarray, np.ndarray]]] = field(default_factory=list)

    def merge(self, other: "Hashes") -> None:
        for own, others in zip(self.pieces, other.pieces, strict=True):
            own += others

    def repeats(self) -> list[np.ndarray]:
        """For each rule, the places of the rows whose value an earlier row has."""
        found = []
        for pieces in self.pieces:
            hashes, places = (np.concatenate(each) for each in zip(*pieces, strict=True))
            pieces.clear()
            order = np.argsort(hashes, kind="stable")
            hashes = hashes[order]
            found.append(places[order[1:][hashes[1:] == hashes[:-1]]])
        return found


@dataclass(frozen=True)
class HashCollector(Scanner[Hashes]):
    rules: Sequence[Uniqueness]
    passes: int
    number: int = 0
    reads_unlabelled: ClassVar[bool] = True

    @classmethod
    def of(cls, rules: Sequence[Uniqueness], rows: int) -> "HashCollector":
        return cls(rules, math.ceil(rows * len(rules) / HASHES_A_PASS))

    def start(self) -> Hashes:
        return Hashes([[(np.empty(0, np.uint64), np.empty(0, np.int64))] for _ in self.rules])

    def add(self, tally: Hashes, rows: Rows) -> None:
        for rule, pieces in zip(self.rules, tally.pieces, strict=True):
            hashes, is_kept = _hashes(rule, rows)
            is_kept &= (hashes >> np.uint64(32)) % np.uint64(self.passes) == self.number
            pieces.append((hashes[is_kept], rows.places[is_kept]))

    def all_repeats(self, executor: Executor, dataset: Dataset, first_pass: Hashes | None = None) -> list[np.ndarray]:
        """For each rule, the rising places of the rows whose value an earlier row has."""
        passes = [first_pass.repeats()] if first_pass else []
        for number in range(len(passes), self.passes):
            scan = executor.step("find-repeats", scan_rows, dataset, [replace(self, number=number)], executor.map)
            passes.append(scan.tallies[0].repeats())
        return [np.sort(np.concatenate(own)) for own in zip(*passes, strict=True)]


def _hashes(rule: Uniqueness, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Also marks the rows that have a value. A rule without columns is on the features and the label together."""
    if not rule.columns:
        hashes = rows.rounded_hashes + hash_ids(rows.table, rows.summary.columns_with("label"))
        return hashes, np.ones(len(hashes), bool)
    columns = [StoredColumn.of(rows, name, ColumnSettings()) for name in rule.columns]
    every = np.arange(len(rows.y))
    hashes = hash_ids(pa.table([column.text(every) for column in columns], rule.columns), rule.columns)
    return hashes, np.any([column.is_filled() for column in columns], axis=0)


@dataclass(frozen=True)
class RepeatLister(FlagScanner):
    rules: Sequence[Uniqueness]
    # The sorted places of each rule's repeats.
    repeats: Sequence[np.ndarray]

    def add(self, tally: FlagList, rows: Rows) -> None:
        for number, (rule, places) in enumerate(zip(self.rules, self.repeats, strict=True)):
            start, end = np.searchsorted(places, [rows.places[0], rows.places[-1] + 1])
            chosen = np.searchsorted(rows.places, places[start:end])
            pieces = [StoredColumn.of(rows, name, ColumnSettings()).text(chosen) for name in rule.columns]
            values = pc.binary_join_element_wise(*pieces, "/", null_handling="replace")
            tally.add((rule.columns[0], str(number)), rows, chosen, values, "unique", "repeats an earlier row")
