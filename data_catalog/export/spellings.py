"""Write names and categories as the audit read them, so that training sees the classes that were judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa

from roca.table.dataset import Dataset
from roca.table.parts import name_in
from roca.table.respelling import Respelling
from roca.table.sample import without_missing_labels
from roca.table.values import as_categories, column_kind


@dataclass(frozen=True)
class OneSpelling:
    respelling: Respelling
    categorical: Sequence[str]
    missing_labels: Sequence[str]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        summary = dataset.summary
        respelling = next(each for each in dataset.rewrites if isinstance(each, Respelling))
        roles = ("categorical", "labeller", *(() if summary.label_cut else ("label",)))
        categorical = [name for name, role in summary.columns.items() if role in roles]
        return cls(replace(respelling, durations={}), categorical, dataset.column_settings.missing_labels)

    @property
    def columns(self) -> list[str]:
        """Those that it may change."""
        return [*filter(None, [self.respelling.label]), *self.categorical]

    def apply(self, table: pa.Table) -> pa.Table:
        even = self.respelling.apply(table)
        for name in self.categorical:
            if column_kind(even, name) in ("text", "untyped"):
                # A column that came without a type keeps none, so that whole numbers are written as numbers.
                notes = table.field(name_in(table, name)).metadata
                field = pa.field(name, pa.string(), metadata=notes)
                even = even.set_column(even.column_names.index(name), field, as_categories(even, name))
        label = self.respelling.label
        if self.missing_labels and label and label in even.column_names:
            return without_missing_labels(even, label, self.missing_labels)
        return even
