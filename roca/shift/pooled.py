"""Two samples of rows, brought into one encoding."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.features.conditioning import robust_standardise
from roca.features.encoding import MAX_CATEGORIES, VectorColumn
from roca.features.roles import UNINFORMATIVE
from roca.features.values import as_categories, parse_numbers
from roca.linear_algebra import orthonormal
from roca.shift.batch import Batch

_WIDEST = 256
_COMPONENTS = 48
_COSINES = 32


def column_differences(reference: Batch, new: Batch) -> list[str]:
    differences = []
    for name, role in reference.features.items():
        reason = new.summary.left_out.columns.get(name)
        if name not in new.summary.columns:
            differences.append(f"{name!r} is gone")
        elif reason and reason not in UNINFORMATIVE:
            differences.append(f"{name!r} is now left out ({reason})")
        elif not reason and new.summary.columns[name] != role:
            differences.append(f"{name!r} was {role} and is now {new.summary.columns[name]}")
        elif not reason and (was := _length(reference.sample, name)) != (now := _length(new.sample, name)):
            differences.append(f"{name!r} had {was} values per row and now has {now}")
    return differences + [f"{name!r} is new" for name in new.features if name not in reference.summary.columns]


def _length(sample: pa.Table, name: str) -> int:
    present = sample.column(name).drop_null()
    return len(present[0]) if pa.types.is_list(present.type) and len(present) else 1


@dataclass(frozen=True)
class Pooled:
    """The reference's rows, then the new ones. Each column holds numbers, text or vectors."""

    columns: dict[str, np.ndarray]
    is_new: np.ndarray
    # The place of each label among `classes`, or -1 for none.
    y: np.ndarray
    classes: list[str]

    def __getitem__(self, rows: np.ndarray) -> "Pooled":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, columns=columns, is_new=self.is_new[rows], y=self.y[rows])

    def encoded(
        self, rescale: Callable[[np.ndarray], np.ndarray] = robust_standardise
    ) -> tuple[np.ndarray, list[tuple[str, str | None]]]:
        """A matrix for learners, and for each of its columns the source column and any category."""
        pieces: list[np.ndarray] = []
        origins: list[tuple[str, str | None]] = []
        for name, values in self.columns.items():
            if values.ndim == 2:
                pieces.append(_leading(values, _COMPONENTS))
                origins += [(name, None)] * pieces[-1].shape[1]
            elif values.dtype == object:
                levels, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
                common = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
                pieces.append(codes[:, None] == common)
                origins += [(name, level) for level in levels[common]]
            else:
                absent = np.isnan(values)
                scaled = values / max(np.abs(values[~absent]).max(initial=0), 1e-300)
                pieces.append(
                    rescale(np.where(absent, np.median(scaled[~absent]) if not absent.all() else 0, scaled))[:, None]
                )
                origins.append((name, None))
                if absent.any():
                    pieces.append(absent[:, None])
                    origins.append((name, MISSING))
        return np.hstack(pieces, dtype=np.float32), origins

    def in_reference_units(self, values: np.ndarray) -> np.ndarray:
        """Unlike `robust_standardise`, this leaves a value that lies far from the reference's far from them."""
        old = values[~self.is_new]
        return np.clip((values - old.mean()) / max(old.std(), 1e-3 * values.std(), 1e-300), -50, 50)


MISSING = "(missing)"


def pool(reference: Batch, new: Batch) -> Pooled:
    # A column that was constant and now varies has changed as much as one that does the reverse.
    now_varying = {n: r for n, r in new.features.items() if reference.summary.left_out.columns.get(n) in UNINFORMATIVE}
    samples, columns = (reference.sample, new.sample), {}
    for name, role in (reference.features | now_varying).items():
        if role == "numeric":
            columns[name] = np.concatenate([parse_numbers(sample, name)[0] for sample in samples])
        elif role == "categorical":
            columns[name] = np.array(
                [v for s in samples for v in as_categories(s, name).fill_null(MISSING).to_pylist()], object
            )
        else:
            vectors = VectorColumn(name, np.zeros(_length((new if name in now_varying else reference).sample, name)))
            columns[name] = np.vstack([vectors.encode(sample) for sample in samples])
    labels = np.concatenate([reference.labels(), new.labels()])
    classes = list(dict.fromkeys([*reference.summary.classes, *sorted(set(labels) - {None})]))
    places = {name: place for place, name in enumerate(classes)}
    y = np.array([places.get(label, -1) for label in labels])
    return Pooled(columns, np.arange(len(y)) >= reference.sample.num_rows, y, classes)


def _leading(x: np.ndarray, components: int) -> np.ndarray:
    """The leading principal components, scaled to a mean variance of 1."""
    basis, squares = orthonormal(x, components)
    return basis * np.sqrt(len(x) * squares / squares.mean()) if len(squares) else basis


def compact(x: np.ndarray) -> np.ndarray:
    return x if x.shape[1] <= _WIDEST else _leading(x, 2 * _COMPONENTS).astype(np.float32)


def descriptors(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bounded, standardised functions of a row, whose means tell distributions apart."""
    ranks = _standardised(pd.DataFrame(x).rank().to_numpy())
    graded = np.array([len(np.unique(column)) > 2 for column in x.T])
    waves = np.cos(
        ranks @ rng.normal(size=(x.shape[1], _COSINES)) / np.sqrt(x.shape[1]) + rng.uniform(0, 6.28, _COSINES)
    )
    return np.hstack([ranks, _standardised(np.hstack([ranks[:, graded] ** 2, waves]))])


def whitened(features: np.ndarray, most: int) -> np.ndarray:
    """Uncorrelated combinations of unit variance, without the directions that barely vary."""
    basis, squares = orthonormal(features, max(2, most))
    return basis[:, squares > 0.01 * len(features)].astype(float) * np.sqrt(len(features))


def _standardised(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-9)
