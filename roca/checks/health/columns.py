"""Describe each feature column."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.checks.health.result import ColumnHealth, Spread
from roca.checks.leaks.association import Association
from roca.settings import Role
from roca.table.arrays import column_values, is_missing
from roca.table.census import Census
from roca.table.dataset import Dataset

_SPREAD_QUANTILES = (0.05, 0.5, 0.95)


def describe_columns(dataset: Dataset, census: Census, associations: Mapping[str, Association]) -> list[ColumnHealth]:
    """Those that explain most of the label come first."""
    columns = [
        _describe(
            dataset.training_sample, name, role, census.columns[name].missing / census.rows, associations.get(name)
        )
        for name, role in dataset.summary.features.items()
    ]
    return sorted(columns, key=lambda column: -(column.explains or 0))


def _describe(sample: pa.Table, name: str, role: Role, empty: float, association: Association | None) -> ColumnHealth:
    if association is None:
        return ColumnHealth(
            name=name, role=role, empty=empty, distinct=None, commonest=None, spread=None, explains=None
        )
    values = column_values(sample, name, role)
    present = values[~is_missing(values)]
    counts = np.bincount(pd.factorize(present)[0])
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
        explains=association.values,
    )
