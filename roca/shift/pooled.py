"""Two samples of rows, brought into one encoding."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from roca.settings import Role
from roca.shift.batch import Batch
from roca.shift.descriptors import leading_components
from roca.table.conditioning import robust_standardise
from roca.table.encoding import MAX_CATEGORIES, VectorColumn
from roca.table.roles import UNINFORMATIVE
from roca.table.sample import values_per_row
from roca.table.values import as_categories, parse_numbers

# The category that stands for a missing value.
MISSING = "(missing)"
# The code of a row without a label.
NO_LABEL = -1

_VECTOR_COMPONENTS = 48
# A value this many of the reference's deviations away is as far as any.
_MAX_DEVIATIONS = 50
# Keeps a column of zeros from becoming 0 / 0.
_TINY = 1e-300

Rescale = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Origin:
    """Where a column of an encoded matrix came from."""

    column: str
    # The category that it marks with a 1, if it is an indicator.
    category: str | None = None


@dataclass(frozen=True)
class Encoded:
    """A matrix for learners, (rows, encoded columns), and the origin of each of its columns."""

    matrix: np.ndarray
    origins: list[Origin]


@dataclass(frozen=True)
class Pooled:
    """The reference's rows, then the new ones."""

    # Each holds numbers or text, (rows,), or vectors, (rows, length).
    columns: dict[str, np.ndarray]
    is_new: np.ndarray
    # The place of each label among `classes`, or NO_LABEL.
    y: np.ndarray
    classes: list[str]

    def select(self, rows: np.ndarray) -> Self:
        """Only these rows, given as positions or as a mask."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, columns=columns, is_new=self.is_new[rows], y=self.y[rows])

    def encode(self, rescale: Rescale = robust_standardise) -> Encoded:
        """Encode every column as numbers. `rescale` is applied to each numeric column."""
        pieces = []
        for name, values in self.columns.items():
            if is_vector(values):
                pieces.append(_encode_vectors(name, values))
            elif is_categorical(values):
                pieces.append(_encode_categories(name, values))
            else:
                pieces.extend(_encode_numbers(name, values, rescale))
        matrix = np.hstack([piece.matrix for piece in pieces], dtype=np.float32)
        origins = [origin for piece in pieces for origin in piece.origins]
        return Encoded(matrix, origins)

    def in_reference_units(self, values: np.ndarray) -> np.ndarray:
        """Standardise a column by the reference's mean and deviation.

        Unlike `robust_standardise`, this leaves a value that lies far from the reference's far from them.
        """
        old = values[~self.is_new]
        # The column may have been constant in the reference.
        deviation = max(old.std(), 1e-3 * values.std(), _TINY)
        return np.clip((values - old.mean()) / deviation, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)


def is_vector(values: np.ndarray) -> bool:
    return values.ndim == 2


def is_categorical(values: np.ndarray) -> bool:
    return values.dtype == object


def is_missing(values: np.ndarray) -> np.ndarray:
    """Of numbers or of categories: (rows,)."""
    return values == MISSING if is_categorical(values) else np.isnan(values)


def _encode_vectors(name: str, values: np.ndarray) -> Encoded:
    components = leading_components(values, _VECTOR_COMPONENTS)
    return Encoded(components, [Origin(name)] * components.shape[1])


def _encode_categories(name: str, values: np.ndarray) -> Encoded:
    """One indicator for each of the commonest categories."""
    categories, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    indicators = codes[:, None] == commonest
    return Encoded(indicators, [Origin(name, category) for category in categories[commonest]])


def _encode_numbers(name: str, values: np.ndarray, rescale: Rescale) -> list[Encoded]:
    """The rescaled column with its gaps filled by the median, and an indicator of the gaps if it has any."""
    is_gap = np.isnan(values)
    # Brought within ±1 first, so that sums and squares of huge values do not overflow.
    largest = np.abs(values[~is_gap]).max(initial=0)
    scaled = values / max(largest, _TINY)
    filler = 0 if is_gap.all() else np.median(scaled[~is_gap])
    rescaled = rescale(np.where(is_gap, filler, scaled))

    pieces = [Encoded(rescaled[:, None], [Origin(name)])]
    if is_gap.any():
        pieces.append(Encoded(is_gap[:, None], [Origin(name, MISSING)]))
    return pieces


def pool(reference: Batch, new: Batch) -> Pooled:
    """Stack the samples of two batches whose columns match."""
    labels = np.concatenate([reference.labels(), new.labels()])
    # The reference's classes keep their order, and any others follow.
    other_classes = set(labels) - {None} - reference.summary.classes.keys()
    classes = [*reference.summary.classes, *sorted(other_classes)]
    codes = {name: code for code, name in enumerate(classes)}
    y = np.array([codes.get(label, NO_LABEL) for label in labels])
    is_new = np.arange(len(y)) >= reference.sample.num_rows
    return Pooled(columns=_pool_columns(reference, new), is_new=is_new, y=y, classes=classes)


def _pool_columns(reference: Batch, new: Batch) -> dict[str, np.ndarray]:
    # A column that was constant and now varies has changed as much as one that does the reverse.
    left_out = reference.summary.left_out.columns
    now_varying = {name: role for name, role in new.features.items() if left_out.get(name) in UNINFORMATIVE}

    columns = {}
    for name, role in (reference.features | now_varying).items():
        informative = new if name in now_varying else reference
        length = values_per_row(informative.sample, name)
        columns[name] = np.concatenate([column_values(batch.sample, name, role, length) for batch in (reference, new)])
    return columns


def column_values(sample: pa.Table, name: str, role: Role, length: int) -> np.ndarray:
    """A sample's column as `Pooled` holds it. `length` is that of its vectors, if it has any."""
    if role == "numeric":
        return parse_numbers(sample, name).numbers
    if role == "categorical":
        return np.array(as_categories(sample, name).fill_null(MISSING).to_pylist(), object)
    return VectorColumn(name, np.zeros(length)).encode(sample)
