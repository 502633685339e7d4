"""Check the numbers that a user passes."""

from typing import Any

import numpy as np

from roca.errors import InputError

MIN_ROWS = 10


def finite_rows(**named: Any) -> list[np.ndarray]:
    """The columns as floats, without the rows where any is missing or infinite."""
    columns = []
    for name, values in named.items():
        try:
            column = np.asarray(values, float)
        except (TypeError, ValueError):
            raise InputError(f"{name} must hold numbers.") from None
        if column.ndim != 1 and column.shape[1:] != (1,):
            raise InputError(f"{name} must hold one number per row, but has shape {column.shape}.")
        columns.append(column.ravel())
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"{' and '.join(named)} differ in length: {', '.join(str(len(c)) for c in columns)}.")
    complete = np.isfinite(columns).all(axis=0)
    if complete.sum() < MIN_ROWS:
        raise InputError(f"Too few rows in {' and '.join(named)}: {complete.sum()}. At least {MIN_ROWS} are needed.")
    for name, column in zip(named, columns, strict=True):
        if column[complete].min() == column[complete].max():
            raise InputError(f"{name} is constant.")
    return [column[complete] for column in columns]
