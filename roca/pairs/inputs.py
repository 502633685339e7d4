"""Check the numbers that a user passes."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from roca.errors import InputError
from roca.table.from_python import check_same_index

MIN_ROWS = 10


def finite_rows(**named: ArrayLike) -> list[np.ndarray]:
    """Return the columns as floats, without the rows where any is missing or infinite.

    Each keyword is the name by which an error refers to its column.
    """
    columns = [_as_column(name, values) for name, values in named.items()]
    names = " and ".join(named)

    lengths = [len(column) for column in columns]
    if len(set(lengths)) > 1:
        raise InputError(f"{names} differ in length: {', '.join(map(str, lengths))}.")

    for first, second in pairwise(named):
        check_same_index(named[first], named[second], (first, second))

    is_complete = np.isfinite(columns).all(axis=0)
    if is_complete.sum() < MIN_ROWS:
        raise InputError(f"Too few rows in {names}: {is_complete.sum()}. At least {MIN_ROWS} are needed.")

    complete_columns = [column[is_complete] for column in columns]
    for name, column in zip(named, complete_columns, strict=True):
        if column.min() == column.max():
            raise InputError(f"{name} is constant.")
    return complete_columns


def _as_column(name: str, values: ArrayLike) -> np.ndarray:
    """Convert numbers of shape (rows,) or (rows, 1) to floats of shape (rows,)."""
    try:
        column = np.asarray(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers.") from None
    if column.ndim != 1 and column.shape[1:] != (1,):
        raise InputError(f"{name} must hold one number per row, but has shape {column.shape}.")
    return column.ravel()
