"""Read a table that has several answers for an item as one row for each item.

The row that stands for an item is the first whose label is the agreed one. So no cell is changed, and it keeps its
file and its number.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.crowd.answers import NOBODY, Answers
from roca.crowd.dawid_skene import Consensus, fit_consensus
from roca.errors import InputError
from roca.limits import MAX_ANSWER_CELLS, MAX_ANSWERS
from roca.runtime.executor import Map
from roca.table.joined_shards import without_shards
from roca.table.parts import Part
from roca.table.places import ROW_BITS, DerivedPart, tables_with_masks
from roca.table.summary import DataSummary
from roca.table.values import as_categories, as_text, codes_of, parse_numbers, respelt

# A scale with fractions and more steps than this is a quantity.
_MOST_RATINGS = 12


@dataclass(frozen=True)
class Crowd:
    """The answers of a delivery. Only items with an answer are among them."""

    answers: Answers
    classes: Sequence[str]
    labellers: Sequence[str]
    # These two have an entry for each item. A row that names no item is one of its own, without a name.
    items: pa.Array
    gold: pa.Array
    # That of each answer's row.
    places: np.ndarray
    # That of the first row of each item that has no answer.
    unanswered: np.ndarray

    @classmethod
    def of(cls, parts: Sequence[Part], summary: DataSummary, missing_labels: Sequence[str], run: Map) -> Self:
        classes = list(summary.all_classes)
        check_answer_count(summary.rows_delivered, len(classes))
        by_part = run(_read_answers, list(enumerate(parts)), summary, missing_labels)
        rows = pa.concat_tables(table for tables in by_part for table in tables).combine_chunks()
        places, y = (rows[name].to_numpy() for name in ("place", "y"))
        item, names = _codes(rows["item"])
        item = np.where(item == NOBODY, len(names) + np.arange(len(item)), item)
        answered = np.flatnonzero(y >= 0)
        known, first, codes = np.unique(item[answered], return_index=True, return_inverse=True)
        labeller, labellers = _codes(rows["labeller"].take(answered))
        every, first_of_every = np.unique(item, return_index=True)
        with_gold = np.flatnonzero(rows["gold"].is_valid().to_numpy() & np.isin(item, known))
        gold_rows = np.full(len(known), -1)
        gold_rows[np.searchsorted(known, item[with_gold])] = with_gold
        return cls(
            answers=Answers(codes, labeller, y[answered], len(known), len(labellers), len(classes)),
            classes=classes,
            labellers=labellers.to_pylist(),
            items=rows["item"].take(answered[first]).combine_chunks(),
            gold=rows["gold"].take(pa.array(gold_rows, mask=gold_rows < 0)).combine_chunks(),
            places=places[answered],
            unanswered=places[first_of_every[~np.isin(every, known)]],
        )

    @cached_property
    def consensus(self) -> Consensus:
        """The features have no say in it, or the audit would test labels that they had shaped."""
        return fit_consensus(self.answers)

    @cached_property
    def agreed(self) -> np.ndarray:
        """Each item's likeliest class among those that someone gave it."""
        return np.where(self.answers.votes > 0, self.consensus.probabilities, -1).argmax(axis=1)

    @property
    def doubt(self) -> float:
        """The share of the agreed labels that are expected to be wrong, by the answers alone."""
        return float(np.mean(1 - np.nan_to_num(self.consensus.probability_of(self.agreed), nan=1)))

    @cached_property
    def item_places(self) -> np.ndarray:
        """Those of the rows that stand for the items."""
        agreeing = np.flatnonzero(self.answers.y == self.agreed[self.answers.item])
        return self.places[agreeing[np.unique(self.answers.item[agreeing], return_index=True)[1]]]

    def one_row_each(self, parts: Sequence[Part]) -> list[Part]:
        places = np.union1d(self.item_places, self.unanswered) if self.answers.items else np.sort(self.unanswered)
        ends = np.searchsorted(places, np.arange(1, len(parts)) << ROW_BITS)
        return [ItemPart(part, own % (1 << ROW_BITS)) for part, own in zip(parts, np.split(places, ends), strict=True)]


@dataclass(frozen=True)
class ItemPart:
    part: Part
    # The stored rows that are kept, rising.
    rows: np.ndarray

    @property
    def name(self) -> str:
        return self.part.name

    def tables(self) -> Iterator[pa.Table]:
        # What a table says of its shards counts the stored rows.
        return (without_shards(table) for table, _ in self.tables_with_masks())

    def tables_with_masks(self) -> Iterator[tuple[pa.Table, np.ndarray]]:
        start = 0
        for table, is_kept in tables_with_masks(self.part):
            first, last = np.searchsorted(self.rows, [start, start + len(is_kept)])
            is_wanted = np.zeros(len(is_kept), bool)
            is_wanted[self.rows[first:last] - start] = True
            yield table.filter(is_wanted[is_kept]), is_wanted & is_kept
            start += len(is_kept)

    def own_file(self, row: int) -> str | None:
        return self.part.own_file(row) if isinstance(self.part, DerivedPart) else None


def agreeing_crowd(crowd: Crowd | None) -> Crowd:
    """Raises an `InputError` unless there is something to agree on."""
    if crowd is None or not crowd.answers.items:
        raise InputError("No row has both an item and a label.")
    numbers = parse_numbers(pa.table({"label": list(crowd.classes)}), "label").numbers
    if len(numbers) > _MOST_RATINGS and (np.nan_to_num(numbers) % 1 != 0).any():
        raise InputError(f"The label holds a quantity, with {len(numbers):,} values. A consensus takes classes.")
    return crowd


def check_answer_count(answers: int, classes: int) -> None:
    most = min(MAX_ANSWERS, MAX_ANSWER_CELLS // max(classes, 1))
    if answers > most:
        raise InputError(f"There are {answers:,} answers. With {classes:,} classes, the limit for items is {most:,}.")


def gold_labels(table: pa.Table, summary: DataSummary, missing_labels: Sequence[str]) -> pa.Array | None:
    """With null where the true label is not known. It is None if no column has the role."""
    for name in summary.columns_with("gold"):
        return respelt(as_text(table, name), dict.fromkeys(missing_labels))
    return None


def _read_answers(numbered: tuple[int, Part], summary: DataSummary, missing_labels: Sequence[str]) -> list[pa.Table]:
    number, part = numbered
    place = number << ROW_BITS
    found = []
    for table, is_kept in tables_with_masks(part):
        nothing = pa.nulls(table.num_rows, pa.string())
        gold = gold_labels(table, summary, missing_labels)
        columns = {
            "place": place + np.flatnonzero(is_kept),
            "y": codes_of(
                as_text(table, summary.label) if summary.label else nothing, list(summary.all_classes)
            ).astype(int),
            "item": as_categories(table, summary.columns_with("item")[0]),
            "labeller": next((as_categories(table, name) for name in summary.columns_with("labeller")), nothing),
            "gold": nothing if gold is None else gold,
        }
        found.append(pa.table(columns))
        place += len(is_kept)
    return found


def _codes(text: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Each cell's place among the distinct values, or NOBODY, and those values."""
    encoded = pc.dictionary_encode(text.combine_chunks())
    return encoded.indices.fill_null(NOBODY).to_numpy().astype(int), encoded.dictionary
