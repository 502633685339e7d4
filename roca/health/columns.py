"""Describe each feature column."""

import numpy as np
import pyarrow as pa

from roca.health.result import ColumnHealth, Spread
from roca.settings import Role
from roca.shift.pooled import column_values, is_missing
from roca.table.association import binned, uncertainty_coefficient
from roca.table.census import Census
from roca.table.summary import DataSummary

_SPREAD_QUANTILES = (0.05, 0.5, 0.95)


def describe_columns(sample: pa.Table, y: np.ndarray, summary: DataSummary, census: Census) -> list[ColumnHealth]:
    """Those that explain most of the label come first."""
    columns = [
        _describe(sample, y, name, role, empty=census.columns[name].missing / census.rows)
        for name, role in summary.features.items()
    ]
    return sorted(columns, key=lambda column: -(column.explains or 0))


def _describe(sample: pa.Table, y: np.ndarray, name: str, role: Role, empty: float) -> ColumnHealth:
    if role not in ("numeric", "categorical"):
        return ColumnHealth(
            name=name, role=role, empty=empty, distinct=None, commonest=None, spread=None, explains=None
        )
    values = column_values(sample, name, role, length=1)
    is_empty = is_missing(values)
    present = values[~is_empty]
    _, counts = np.unique(present, return_counts=True)
    spread = None
    if role == "numeric" and len(present):
        low, median, high = np.quantile(present, _SPREAD_QUANTILES, method="nearest")
        spread = Spread(low=low, median=median, high=high)
    return ColumnHealth(
        name=name,
        role=role,
        empty=empty,
        distinct=len(counts),
        commonest=counts.max() / len(present) if len(present) else None,
        spread=spread,
        explains=uncertainty_coefficient(binned(values, is_empty, y), y),
    )
