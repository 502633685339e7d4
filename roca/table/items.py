"""Read a table that has several answers for an item as one row for each item.

The row that stands for an item is the first whose label is the agreed one, and it keeps its file and its number.
Numbers are averaged, so there it is the item's first row, with the average in place of its label.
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
from roca.crowd.ratings import Ratings, fit_ratings
from roca.crowd.scales import look_like_codes, look_like_ratings
from roca.errors import InputError
from roca.limits import MAX_ANSWER_CELLS, MAX_ANSWERS
from roca.runtime.executor import Map
from roca.table.joined_shards import without_shards
from roca.table.parts import Part, columns_like
from roca.table.places import ROW_BITS, DerivedPart, tables_with_masks
from roca.table.summary import DataSummary
from roca.table.target import NO_LABEL
from roca.table.values import as_categories, as_text, codes_of, parse_either_way, parse_numbers, respelt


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
    # Where the label is a number, each answer's. They then all count as one class.
    numbers: np.ndarray | None = None

    @classmethod
    def of(cls, parts: Sequence[Part], summary: DataSummary, missing_labels: Sequence[str], run: Map) -> Self:
        classes = [summary.label or ""] if summary.label_cut else list(summary.all_classes)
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
            numbers=rows["number"].to_numpy()[answered] if summary.label_cut else None,
        )

    @cached_property
    def ratings(self) -> Ratings | None:
        """The consensus of numbers. As in that of classes, the features have no say."""
        return None if self.numbers is None else fit_ratings(self.answers, self.numbers)

    @property
    def may_be_codes(self) -> bool:
        """For answers that were read as numbers."""
        return self.numbers is not None and look_like_codes(self.answers, self.numbers)

    @property
    def may_be_ratings(self) -> bool:
        """For answers that were read as classes."""
        steps, _ = parse_either_way(pa.array(self.classes, pa.string()))
        return self.numbers is None and look_like_ratings(self.answers, steps)

    @property
    def by_answers_alone(self) -> Consensus | Ratings:
        return self.ratings or self.consensus

    def agreed_labels(self) -> pa.Array:
        """Each item's, as text."""
        if self.ratings:
            return pa.array(self.ratings.numbers).cast(pa.string())
        return pa.array(self.classes, pa.string()).take(self.agreed)

    def given_labels(self) -> pa.Array:
        """Each answer's, as text."""
        if self.numbers is not None:
            return pa.array(self.numbers).cast(pa.string())
        return pa.array(self.classes, pa.string()).take(self.answers.y)

    @cached_property
    def consensus(self) -> Consensus:
        """The features have no say in it, or the audit would test labels that they had shaped."""
        return fit_consensus(self.answers)

    @cached_property
    def agreed(self) -> np.ndarray:
        """Each item's likeliest class among those that someone gave it."""
        if self.numbers is not None:
            return np.zeros(self.answers.items, int)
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

    def places_of_item_at(self, place: int) -> list[int]:
        """Those of all answers for the item of which one lies there."""
        item = self.answers.item[np.searchsorted(self.places, place)]
        return self.places[self.answers.item == item].tolist()

    def one_row_each(self, parts: Sequence[Part], label: str | None) -> list[Part]:
        places = np.union1d(self.item_places, self.unanswered) if self.answers.items else np.sort(self.unanswered)
        ends = np.searchsorted(places, np.arange(1, len(parts)) << ROW_BITS)
        rows = np.split(places % (1 << ROW_BITS), ends)
        if self.ratings is None or label is None:
            return [ItemPart(*each) for each in zip(parts, rows, strict=True)]
        averages = np.full(len(places), np.nan)
        averages[np.searchsorted(places, self.item_places)] = self.ratings.numbers
        return [ItemPart(*each, label) for each in zip(parts, rows, np.split(averages, ends), strict=True)]


@dataclass(frozen=True)
class ItemPart:
    part: Part
    # The stored rows that are kept, rising.
    rows: np.ndarray
    # Where the label is a number, what to put in that column of each kept row.
    averages: np.ndarray | None = None
    label: str = ""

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
            kept = table.filter(is_wanted[is_kept])
            if self.averages is not None:
                averages = pa.array(self.averages[first:last][is_kept[is_wanted]], from_pandas=True)
                for name in columns_like(self.label, kept.column_names):
                    kept = kept.set_column(kept.column_names.index(name), name, averages)
            yield kept, is_wanted & is_kept
            start += len(is_kept)

    def own_file(self, row: int) -> str | None:
        return self.part.own_file(row) if isinstance(self.part, DerivedPart) else None


def agreeing_crowd(crowd: Crowd | None) -> Crowd:
    """Raises an `InputError` unless there is something to agree on."""
    if crowd is None or not crowd.answers.items:
        raise InputError("No row has both an item and a label.")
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
        numbers = np.full(table.num_rows, np.nan)
        if summary.label and summary.label_cut:
            numbers = parse_numbers(table, summary.label).numbers
            y = np.where(np.isnan(numbers), NO_LABEL, 0)
        else:
            y = codes_of(as_text(table, summary.label) if summary.label else nothing, list(summary.all_classes))
        columns = {
            "place": place + np.flatnonzero(is_kept),
            "y": y.astype(int),
            "number": numbers,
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
