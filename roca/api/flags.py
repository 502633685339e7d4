"""The flagged cells of a result in Python."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.table.summary import DataSummary

_COLUMNS = ["row", "kind", "column", "value", "expected", "reason"]


@dataclass(frozen=True)
class Flags:
    """No JSON holds them, and `==` ignores them."""

    table: pa.Table | None = field(default=None, compare=False)
    summary: DataSummary | None = field(default=None, compare=False)

    def as_frame(self) -> pd.DataFrame:
        """Rows count from 0, and the cells of numeric columns are numbers."""
        if self.table is None or self.summary is None:
            return pd.DataFrame(columns=_COLUMNS)
        frame = self.table.select(_COLUMNS).to_pandas()
        numeric = self.summary.columns_with("numeric") + self.summary.columns_with("label") * bool(
            self.summary.label_cut
        )
        is_numeric = frame["column"].isin(numeric).to_numpy()
        for name in ("value", "expected"):
            texts = np.array(self.table[name].to_pylist(), object)
            numbers = np.asarray(pd.to_numeric(texts, errors="coerce"), float)
            frame[name] = pd.Series(np.where(is_numeric & ~np.isnan(numbers), numbers, texts), dtype=object)
        return frame.assign(row=frame["row"] - 1)
