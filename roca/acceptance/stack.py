"""The samples of the baseline and of the new delivery, one below the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roca.acceptance.baseline import MIN_FOR_USUAL_RANGE
from roca.runtime.seeding import stream
from roca.settings import Role
from roca.shift.batch import Batch
from roca.shift.descriptors import compact
from roca.shift.overlap import row_keys
from roca.shift.pooled import NO_LABEL, Pooled, column_values
from roca.table.roles import UNINFORMATIVE
from roca.table.sample import sample_positions, values_per_row
from roca.table.values import as_text

# These bound the time that the forests take.
_BASELINE_ROWS = 8000
_NEW_ROWS = 5000


@dataclass(frozen=True)
class Stack:
    """Rows fall into groups: each earlier delivery is one, and the new delivery is the last.

    Where the earlier deliveries are too few for a usual range, each is split at random into several groups.
    """

    pooled: Pooled
    # (rows,)
    group: np.ndarray
    # The same number for rows whose features are the same: (rows,).
    twin: np.ndarray
    # The text of the column with each of these roles, or None in a row that has none: (rows,).
    annotations: dict[Role, np.ndarray]

    @property
    def y(self) -> np.ndarray:
        return self.pooled.y

    @property
    def is_new(self) -> np.ndarray:
        return self.pooled.is_new

    @property
    def classes(self) -> list[str]:
        return self.pooled.classes

    @cached_property
    def is_labelled(self) -> np.ndarray:
        return self.y != NO_LABEL

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """A mask for each group, with the new delivery's last."""
        return [self.group == number for number in np.unique(self.group)]

    @cached_property
    def x(self) -> np.ndarray:
        """The rows as a learner takes them: (rows, encoded columns)."""
        return np.ascontiguousarray(compact(self.pooled.encode().matrix))

    def rest_of_baseline(self, group: np.ndarray) -> np.ndarray:
        """The earlier rows that a group is held against."""
        return ~self.is_new & ~group

    def class_counts(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.y[rows & self.is_labelled], minlength=len(self.classes))

    def weights_to_match(self, rows: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Weights that give `rows` the class shares of `target`, and are 0 elsewhere: (rows,).

        They are equal if the two have no class in common.
        """
        ratios = self.class_counts(target) / np.maximum(self.class_counts(rows), 1)
        weights = np.where(rows & self.is_labelled, np.append(ratios, 0)[self.y], 0.0)
        return weights if weights.any() else rows.astype(float)


def stack_samples(earlier: Sequence[Batch], new: Batch, seed: int) -> Stack | None:
    """Stack the columns that the new delivery shares with the baseline. None if there are none."""
    roles = shared_features(earlier, new)
    if not roles:
        return None
    batches = [*earlier, new]
    sizes = [_BASELINE_ROWS // len(earlier) for _ in earlier] + [_NEW_ROWS]
    chosen = [
        sample_positions(batch.sample.num_rows, size, stream(seed, "stacked rows", number))
        for number, (batch, size) in enumerate(zip(batches, sizes, strict=True))
    ]

    def stacked(pieces: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([piece[rows] for piece, rows in zip(pieces, chosen, strict=True)])

    columns = {name: stacked([_values(batch, name, role, new) for batch in batches]) for name, role in roles.items()}
    labels = stacked([batch.labels() for batch in batches])
    classes = sorted(set(labels) - {None})
    codes = {name: code for code, name in enumerate(classes)}
    delivery = np.repeat(np.arange(len(batches)), [len(rows) for rows in chosen])
    y = np.array([codes.get(label, NO_LABEL) for label in labels])
    pooled = Pooled(columns=columns, is_new=delivery == len(earlier), y=y, classes=classes)
    _, twin = np.unique(row_keys(pooled), return_inverse=True)
    annotated: tuple[Role, ...] = ("time", "labeller", "prediction")
    annotations = {
        role: stacked([_annotation(batch, name) for batch in batches])
        for role in annotated
        for name in new.summary.columns_with(role)
    }
    return Stack(pooled, _groups(delivery, twin, seed), twin, annotations)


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
    return column_values(sample, name, role, values_per_row(new.sample, name))


def _annotation(batch: Batch, name: str) -> np.ndarray:
    return np.array(as_text(batch.sample, name).to_pylist(), object)


def _groups(delivery: np.ndarray, twin: np.ndarray, seed: int) -> np.ndarray:
    earlier = int(delivery.max())
    if not 0 < earlier < MIN_FOR_USUAL_RANGE:
        return delivery
    pieces = 4 // earlier
    piece = stream(seed, "baseline pieces").integers(pieces, size=twin.max() + 1)[twin]
    return np.where(delivery == earlier, earlier * pieces, delivery * pieces + piece)
