"""Write names and categories as the audit read them, so that training sees the classes that were judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa

from roca.table.dataset import Dataset
from roca.table.respelling import Respelling
from roca.table.values import as_categories, column_kind, untyped_field


@dataclass(frozen=True)
class OneSpelling:
    respelling: Respelling
    categorical: Sequence[str]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        summary = dataset.summary
        respelling = next(each for each in dataset.rewrites if isinstance(each, Respelling))
        roles = ("categorical", "labeller", *(() if summary.label_cut else ("label",)))
        return cls(replace(respelling, durations={}), [name for name, role in summary.columns.items() if role in roles])

    @property
    def label(self) -> str | None:
        return self.respelling.label

    def apply(self, table: pa.Table) -> pa.Table:
        table = self.respelling.apply(table)
        for name in self.categorical:
            if column_kind(table, name) in ("text", "untyped"):
                # Without a type, a column of whole numbers is written as numbers again.
                table = table.set_column(
                    table.column_names.index(name), untyped_field(name), as_categories(table, name)
                )
        return table
