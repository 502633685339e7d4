"""One side of a comparison."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from roca.features.dataset import Dataset
from roca.features.summary import DataSummary
from roca.features.values import as_text


@dataclass(frozen=True)
class Batch:
    """A delivery as a comparison sees it: a bounded sample, and how its columns were understood."""

    sample: pa.Table
    summary: DataSummary
    label: str | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(dataset.sample, dataset.summary, dataset.summary.label)

    @property
    def features(self) -> dict[str, str]:
        return {n: role for n, role in self.summary.columns.items() if role != "ignored" and n != self.label}

    def labels(self) -> np.ndarray:
        """As text, with None for no label."""
        if self.label not in self.sample.column_names:
            return np.full(self.sample.num_rows, None)
        return np.array(as_text(self.sample, str(self.label)).to_pylist(), object)
