"""A sample's columns as NumPy arrays: numbers or text of (rows,), or unit vectors of (rows, length)."""

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.settings import Role
from roca.table.encoding import VectorColumn
from roca.table.values import as_categories, parse_numbers

# The category that stands for a missing value.
MISSING = "(missing)"


def column_values(sample: pa.Table, name: str, role: Role, length: int = 1) -> np.ndarray:
    """`length` is that of the column's vectors, if it has any."""
    if role == "numeric":
        return parse_numbers(sample, name).numbers
    if role == "categorical":
        encoded = as_categories(sample, name).fill_null(MISSING).dictionary_encode()
        return encoded.dictionary.to_numpy(zero_copy_only=False)[encoded.indices.to_numpy()]
    return VectorColumn(name, np.zeros(length)).encode(sample)


def is_vector(values: np.ndarray) -> bool:
    return values.ndim == 2


def is_categorical(values: np.ndarray) -> bool:
    return values.dtype == object


def is_missing(values: np.ndarray) -> np.ndarray:
    """The gaps among numbers or categories: (rows,)."""
    return values == MISSING if is_categorical(values) else np.isnan(values)


def level_codes(values: np.ndarray) -> np.ndarray:
    """Each value's place among the sorted distinct values, with gaps last among numbers: (rows,)."""
    # Hashing is quicker for text, and sorting for numbers.
    return pd.factorize(values, sort=True)[0] if is_categorical(values) else np.unique(values, return_inverse=True)[1]
