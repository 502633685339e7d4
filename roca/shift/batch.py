"""One side of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.embeddings.settings import EncoderIdentity
from roca.executor import Map
from roca.features.dataset import Dataset, MediaColumn, read_dataset
from roca.features.parts import Part
from roca.features.summary import DataSummary
from roca.features.values import as_text
from roca.settings import AuditSettings, ColumnSettings, Role


@dataclass(frozen=True)
class Batch:
    """A delivery as a comparison sees it: a bounded sample, and how its columns were understood."""

    sample: pa.Table
    summary: DataSummary
    label: str | None
    # What embedded its images or text, where the two sides may differ in that.
    embedded_by: EncoderIdentity | None = None

    @classmethod
    def of(cls, dataset: Dataset, embedded_by: EncoderIdentity | None = None) -> Self:
        return cls(dataset.sample, dataset.summary, dataset.summary.label, embedded_by)

    @property
    def features(self) -> dict[str, Role]:
        columns = self.summary.columns
        return {name: role for name, role in columns.items() if role != "ignored" and name != self.label}

    def labels(self) -> np.ndarray:
        """The sample's labels as text, with None for no label."""
        if self.label is None or self.label not in self.sample.column_names:
            return np.full(self.sample.num_rows, None)
        return np.array(as_text(self.sample, self.label).to_pylist(), object)


def read_new_batch(
    parts: Sequence[Part],
    label: str | None,
    columns: ColumnSettings,
    settings: AuditSettings,
    run: Map,
    media: MediaColumn | None = None,
) -> Batch:
    """Read data that is only compared. Unlike data to audit, it may have one class, or few labels or none."""
    if label is not None:
        # Read as one more column, the label drops no row and need not have two classes.
        columns = columns.model_copy(update={"roles": columns.roles | {label: "categorical"}})
    dataset = read_dataset(parts, None, columns, settings, run, media, lenient=True)
    batch = replace(Batch.of(dataset), label=label)
    if label is None or label not in batch.sample.column_names:
        return batch
    labels = as_text(batch.sample, label)
    is_missing = pc.is_in(labels, pa.array(columns.missing_labels, pa.string()))
    sample = batch.sample.drop_columns(label).append_column(label, pc.if_else(is_missing, None, labels))
    return replace(batch, sample=sample)
