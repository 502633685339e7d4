"""The one measurement of how much a column tells of the label. Throughout, `y` holds codes from 0 that each occur."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy

from roca.table.arrays import column_values, is_missing, level_codes
from roca.table.summary import DataSummary
from roca.table.target import class_names_in

# A smaller class can seem to be given away by chance.
MIN_ROWS_OF_A_CLASS = 10

_MIN_ROWS = 30
_ROWS_PER_BIN = 15
_MIN_BINS = 16
_BINS_PER_CLASS = 3


@dataclass(frozen=True)
class Association:
    """Both figures are shares of an entropy that is explained."""

    # How much the column's values tell of the label.
    values: float
    # How much its being empty tells of one class, and which that is.
    gaps: float
    gaps_class: str


@dataclass(frozen=True)
class LabelledSample:
    table: pa.Table
    y: np.ndarray
    classes: list[str]
    summary: DataSummary

    @classmethod
    def of(cls, sample: pa.Table, summary: DataSummary) -> Self:
        """Keep the rows of the sample that have a label."""
        labels = pa.nulls(sample.num_rows, pa.string())
        if summary.label:
            labels = class_names_in(sample, summary.label, summary.label_cut)
        classes, y = np.unique(np.array(labels.drop_null().to_pylist(), str), return_inverse=True)
        return cls(sample.filter(labels.is_valid()) if labels.null_count else sample, y, classes.tolist(), summary)

    @property
    def can_show_leaks(self) -> bool:
        """Whether it has enough rows, and enough of them outside its largest class."""
        return len(self.y) >= _MIN_ROWS and len(self.y) - np.bincount(self.y).max() >= MIN_ROWS_OF_A_CLASS

    def associations(self) -> dict[str, Association]:
        """Those of all numeric and categorical columns."""
        return {name: found for name in self.summary.columns if (found := self.association(name))}

    def association(self, name: str) -> Association | None:
        role = self.summary.columns.get(name)
        if role not in ("numeric", "categorical"):
            return None
        values = column_values(self.table, name, role)
        is_empty = is_missing(values)
        by_class = gaps_by_class(is_empty, self.y)
        return Association(
            values=uncertainty_coefficient(binned(values, is_empty, self.y), self.y),
            gaps=float(by_class.max()),
            gaps_class=self.classes[by_class.argmax()],
        )


def binned(values: np.ndarray, is_empty: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Number the values, joining neighbouring numbers where there are too many: (rows,)."""
    counts = np.bincount(y)
    bins = max(2, min(len(y) // _ROWS_PER_BIN, max(_MIN_BINS, _BINS_PER_CLASS * len(counts))))
    levels = level_codes(values)
    if values.dtype == object or levels.max() < 2 * bins:
        return levels
    ranks = np.cumsum(np.bincount(levels))[levels] - 1
    # With an edge at each class's share of the rows, from either end, a threshold can part a rare class cleanly.
    by_mean_rank = np.argsort(np.bincount(y, ranks) / counts)
    edges = np.union1d(np.linspace(0, len(y), bins + 1), np.cumsum(counts[by_mean_rank]))
    return np.where(is_empty, 0, np.searchsorted(edges, ranks, side="right"))


def uncertainty_coefficient(levels: np.ndarray, y: np.ndarray) -> float:
    """Theil's share of the label's entropy that the levels explain, less what they explain of shuffled labels."""
    shuffled = np.random.default_rng(0).permutation(y)
    by_chance = _conditional_entropy(levels, shuffled)
    return max(0.0, 1 - _conditional_entropy(levels, y) / by_chance) if by_chance > 0 else 0.0


def _conditional_entropy(levels: np.ndarray, y: np.ndarray) -> float:
    joint = np.bincount(pd.factorize(levels * (y.max() + 1) + y)[0])
    return float(scipy.special.entr(joint / len(y)).sum() - scipy.special.entr(np.bincount(levels) / len(y)).sum())


def gaps_by_class(is_empty: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each class, the share of the entropy of being in it that being empty explains: (classes,)."""
    counts = np.bincount(y)
    if is_empty.all() or not is_empty.any():
        return np.zeros(len(counts))
    empty = np.bincount(y[is_empty], minlength=len(counts))
    left = is_empty.mean() * binary_entropy(empty / is_empty.sum())
    left += (~is_empty).mean() * binary_entropy((counts - empty) / (~is_empty).sum())
    is_large = np.minimum(counts, len(y) - counts) >= MIN_ROWS_OF_A_CLASS
    return np.where(is_large, 1 - left / binary_entropy(counts / len(y)), 0.0)


def binary_entropy(shares: np.ndarray) -> np.ndarray:
    return scipy.special.entr(shares) + scipy.special.entr(1 - shares)
