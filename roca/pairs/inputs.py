"""Check the variables that a user passes."""

import contextlib
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from roca.errors import InputError
from roca.table.from_python import check_same_index

MIN_ROWS = 10
MAX_CATEGORIES = 50


class Variable(NamedTuple):
    # Numbers, or the codes of categories.
    values: np.ndarray
    is_ordered: bool

    @property
    def is_category(self) -> bool:
        """Two numbers have no shape, so they are categories too."""
        return not self.is_ordered or len(np.unique(self.values)) <= 2


def complete_variables(x: ArrayLike, y: ArrayLike) -> list[Variable]:
    """As `finite_rows`, for variables that may hold categories."""
    check_same_index(x, y, ("x", "y"))
    both = [_as_variable(name, values) for name, values in (("x", x), ("y", y))]
    columns = finite_rows(x=both[0].values, y=both[1].values)
    return [own._replace(values=values) for own, values in zip(both, columns, strict=True)]


def _as_variable(name: str, values: ArrayLike) -> Variable:
    if not isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        with contextlib.suppress(TypeError, ValueError):
            return Variable(np.asarray(values, float), is_ordered=True)
    cells = np.asarray(values, object)
    if cells.ndim != 1 and cells.shape[1:] != (1,):
        raise InputError(f"{name} must hold one value per row, but has shape {cells.shape}.")
    is_missing = pd.isna(cells.ravel())
    codes, categories = pd.factorize(pd.Series(cells.ravel().astype(str)).mask(is_missing), sort=True)
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"{name} must hold numbers, or at most {MAX_CATEGORIES} categories, but has {len(categories):,}."
        )
    return Variable(np.where(is_missing, np.nan, codes), is_ordered=False)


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
