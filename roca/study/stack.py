"""The samples of the baseline and of the new delivery, one below the other and in one encoding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.learning.linear_algebra import compact, leading_components
from roca.runtime.seeding import stream
from roca.settings import Role
from roca.study.baseline import MIN_FOR_USUAL_RANGE, MIN_ROWS
from roca.study.batch import Batch
from roca.table.arrays import column_values, is_categorical, is_vector
from roca.table.conditioning import robust_standardise
from roca.table.encoding import Encoder, Rescale
from roca.table.labels import natural_order
from roca.table.roles import UNINFORMATIVE
from roca.table.row_hashes import hash_numbers, hash_text, hash_vectors
from roca.table.sample import sample_positions, values_per_row
from roca.table.target import NO_LABEL
from roca.table.values import as_text

# The earlier deliveries share this many rows between them. Only the reference keeps its whole sample.
_BASELINE_ROWS = 8000
_VECTOR_COMPONENTS = 48
# A vector is summed in about this many pieces, which is enough to recognise a row.
_VECTOR_VALUES = 24
_VECTOR_DECIMALS = 2


@dataclass(frozen=True)
class StackedColumns:
    """Rows fall into groups: each earlier delivery is one, and the new delivery is the last.

    Where the earlier deliveries are too few for a usual range, each is split at random into several groups.
    """

    # As `column_values` gives them.
    columns: dict[str, np.ndarray]
    # The place of each label among `classes`, or NO_LABEL. Like the other arrays, it is (rows,).
    y: np.ndarray
    classes: list[str]
    # Where the label is a number, `y` holds only its thirds. This holds the number itself, or NaN.
    numbers: np.ndarray
    is_new: np.ndarray
    # The place of each row's delivery among those that were stacked.
    delivery: np.ndarray
    group: np.ndarray
    # The sum of each row's `column_hashes`. Rows with the same features are called twins.
    hashes: np.ndarray
    # The text of the column with each of these roles, or None in a row that has none.
    annotations: dict[Role, np.ndarray]

    @cached_property
    def is_labelled(self) -> np.ndarray:
        return self.y != NO_LABEL

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """A mask for each group, with the new delivery's last."""
        return [self.group == number for number in np.unique(self.group)]

    def rest_of_baseline(self, group: np.ndarray) -> np.ndarray:
        """The earlier rows that a group is held against."""
        return ~self.is_new & ~group

    @cached_property
    def has_earlier_numbers(self) -> bool:
        return bool((~self.is_new & ~np.isnan(self.numbers)).sum() >= MIN_ROWS)

    def class_counts(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.y[rows & self.is_labelled], minlength=len(self.classes))

    def weights_to_match(self, rows: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Weights that give `rows` the class shares of `target`, and are 0 elsewhere: (rows,).

        They are equal if the two have no class in common.
        """
        ratios = self.class_counts(target) / np.maximum(self.class_counts(rows), 1)
        weights = np.where(rows & self.is_labelled, np.append(ratios, 0)[self.y], 0.0)
        return weights if weights.any() else rows.astype(float)


@dataclass(frozen=True)
class Stack(StackedColumns):
    # The rows as a learner takes them: (rows, encoded columns).
    x: np.ndarray

    def select(self, rows: np.ndarray) -> Self:
        """Only the rows in this mask."""
        if rows.all():
            return self
        arrays = {
            name: getattr(self, name)[rows] for name in ("x", "y", "numbers", "is_new", "delivery", "group", "hashes")
        }
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, columns=columns, annotations={}, **arrays)

    def with_classes(self, classes: list[str]) -> Self:
        """`classes` must include every label that its rows have."""
        codes = np.append(pd.Index(classes, dtype=object).get_indexer(self.classes), NO_LABEL)
        return replace(self, classes=classes, y=codes[self.y])


def stack_samples(earlier: Sequence[Batch], reference: Batch | None, new: Batch, seed: int) -> Stack | None:
    stacked = stack_columns(earlier, reference, new, seed)
    return Stack(**vars(stacked), x=encode_columns(stacked.columns, robust_standardise)) if stacked else None


def stack_columns(earlier: Sequence[Batch], reference: Batch | None, new: Batch, seed: int) -> StackedColumns | None:
    """Stack the columns that the new delivery shares with the earlier ones. It gives None if there are none."""
    roles = shared_features(earlier, new)
    if not roles:
        return None
    batches = [*earlier, new]
    chosen = []
    for number, batch in enumerate(batches):
        size = batch.sample.num_rows if batch is new or batch is reference else _BASELINE_ROWS // len(earlier)
        chosen.append(sample_positions(batch.sample.num_rows, size, stream(seed, "stacked rows", number)))

    def stacked(pieces: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([piece[rows] for piece, rows in zip(pieces, chosen, strict=True)])

    columns = {name: stacked([_values(batch, name, role, new) for batch in batches]) for name, role in roles.items()}
    labels = stacked([batch.labels() for batch in batches])
    classes = sorted(set(labels) - {None}, key=natural_order)
    delivery = np.repeat(np.arange(len(batches)), [len(rows) for rows in chosen])
    hashes = np.zeros(len(labels), np.uint64)
    for name, values in columns.items():
        hashes += column_hashes(name, values)
    annotated: tuple[Role, ...] = ("time", "labeller", "prediction")
    annotations = {
        role: stacked([_annotation(batch, name) for batch in batches])
        for role in annotated
        for name in new.summary.columns_with(role)
    }
    return StackedColumns(
        columns=columns,
        y=pd.Index(classes, dtype=object).get_indexer(labels),
        classes=classes,
        numbers=stacked([batch.label_numbers() for batch in batches]),
        is_new=delivery == len(earlier),
        delivery=delivery,
        group=_groups(delivery, len(earlier), hashes, seed),
        hashes=hashes,
        annotations=annotations,
    )


def plain_table(columns: Mapping[str, np.ndarray]) -> pa.Table:
    """The columns of numbers and of categories."""
    return pa.table({name: values for name, values in columns.items() if not is_vector(values)})


def encode_columns(columns: Mapping[str, np.ndarray], rescale: Rescale) -> np.ndarray:
    """Vectors become their leading components, and so does a very wide table: (rows, encoded columns)."""
    pieces = [leading_components(values, _VECTOR_COMPONENTS) for values in columns.values() if is_vector(values)]
    table = plain_table(columns)
    if table.num_columns:
        pieces.append(Encoder.of_sample(table).encode_by_column(table, rescale))
    return np.ascontiguousarray(compact(pieces[0] if len(pieces) == 1 else np.hstack(pieces)), np.float32)


def column_hashes(name: str, values: np.ndarray) -> np.ndarray:
    """A column's term in the rows' hashes."""
    if is_vector(values):
        # Vectors are rounded, because an encoder's last digits depend on the batch that a row was in.
        step = max(1, values.shape[1] // _VECTOR_VALUES)
        sums = np.add.reduceat(values, np.arange(0, values.shape[1], step), axis=1)
        return hash_vectors(name, np.round(sums, _VECTOR_DECIMALS), is_embedding=False)
    return hash_text(name, pa.array(values, pa.string())) if is_categorical(values) else hash_numbers(name, values)


def shared_features(earlier: Sequence[Batch], new: Batch) -> dict[str, Role]:
    """The columns that are a feature in some delivery, and mean the same in the last one and in the new one."""
    roles: dict[str, Role] = {}
    for batch in [new, *earlier]:
        roles |= batch.features
    last = earlier[-1] if earlier else new
    return {
        name: role for name, role in roles.items() if _holds(new, name, role, new) and _holds(last, name, role, new)
    }


def _holds(batch: Batch, name: str, role: Role, new: Batch) -> bool:
    """Whether the batch has the column in this role, or has it constant or empty."""
    if batch.summary.left_out.columns.get(name) in UNINFORMATIVE:
        return role in ("numeric", "categorical") and name in batch.census.columns
    if batch.features.get(name) != role or name not in new.census.columns:
        return False
    return role in ("numeric", "categorical") or values_per_row(batch.sample, name) == values_per_row(new.sample, name)


def _values(batch: Batch, name: str, role: Role, new: Batch) -> np.ndarray:
    """A column that the batch lacks, or has in another role, is all missing."""
    sample = batch.sample if _holds(batch, name, role, new) else batch.sample.select([])
    length = 1 if role in ("numeric", "categorical") else values_per_row(new.sample, name)
    return column_values(sample, name, role, length)


def _annotation(batch: Batch, name: str) -> np.ndarray:
    return np.array(as_text(batch.sample, name).to_pylist(), object)


def _groups(delivery: np.ndarray, earlier: int, hashes: np.ndarray, seed: int) -> np.ndarray:
    if not 0 < earlier < MIN_FOR_USUAL_RANGE:
        return delivery
    pieces = 4 // earlier
    distinct, twin = np.unique(hashes, return_inverse=True)
    piece = stream(seed, "baseline pieces").integers(pieces, size=len(distinct))[twin]
    return np.where(delivery == earlier, earlier * pieces, delivery * pieces + piece)
