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
    if np.ndim(values) != 1 and np.shape(values)[1:] != (1,):
        raise InputError(f"{name} must hold one value per row, but has shape {np.shape(values)}.")
    cells = pd.DataFrame(values).iloc[:, 0]
    is_missing = cells.isna().to_numpy()
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        with contextlib.suppress(TypeError, ValueError):
            numbers = pd.to_numeric(cells).to_numpy(float, na_value=np.nan)
            return Variable(np.where(is_missing, np.nan, numbers), is_ordered=True)
    codes, categories = pd.factorize(cells.astype(str).mask(is_missing), sort=True)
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
