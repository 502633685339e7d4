"""Hash rows by their content, whatever the file's format and the order of its columns.

Stores hold these hashes, so the same row must hash alike in every release.
"""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.settings import Role
from roca.table.values import as_categories, parse_numbers
from roca.table.vectors import as_vectors

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
# From here on, float32 no longer tells whole numbers apart.
_LARGEST_ROUNDED = 2.0**24
# An encoder's last digits depend on the batch and the device, so only a coarse form of its first values counts.
_EMBEDDING_VALUES = 16
_EMBEDDING_STEP = 0.05


def hash_rows(table: pa.Table, roles: Mapping[str, Role], is_exact: bool = False) -> np.ndarray:
    """Each row's hash over these columns: (rows,). With `is_exact`, numbers count with every digit."""
    hashes = np.zeros(table.num_rows, np.uint64)
    for name, role in roles.items():
        if role == "numeric":
            hashes += (_hash_exact_numbers if is_exact else hash_numbers)(name, parse_numbers(table, name).numbers)
        elif role in ("vector", "image", "text"):
            hashes += hash_vectors(name, as_vectors(table, name), is_embedding=role != "vector")
        else:
            hashes += hash_text(name, as_categories(table, name))
    return hashes


def hash_numbers(name: str, numbers: np.ndarray) -> np.ndarray:
    """A column's term in each row's hash, which is the sum of such terms: (rows,).

    Zero and a gap add nothing, so a sparse column that is constant in one delivery does not change its hashes.
    """
    with np.errstate(over="ignore"):
        # A float32 that went through a text file comes back with other last digits.
        rounded = numbers.astype(np.float32).astype(float)
    np.copyto(rounded, numbers, where=np.abs(numbers) >= _LARGEST_ROUNDED)
    rounded[np.isnan(numbers)] = 0
    # Adding zero turns -0.0 into 0.0.
    rounded += 0.0
    return _mixed(rounded.view(np.uint64), name)


def _hash_exact_numbers(name: str, numbers: np.ndarray) -> np.ndarray:
    """As `hash_numbers`, but every digit counts, and a gap differs from zero."""
    # Adding zero turns -0.0 into 0.0.
    exact = numbers + 0.0
    # NaN has many spellings, and no infinity is left among the numbers.
    exact[np.isnan(numbers)] = np.inf
    return _mixed(exact.view(np.uint64), name)


def hash_text(name: str, text: pa.Array) -> np.ndarray:
    """As `hash_numbers`, for text."""
    encoded = text.fill_null("").dictionary_encode()
    values = encoded.dictionary.to_numpy(zero_copy_only=False)
    hashes = np.where(values == "", 0, pd.util.hash_array(values, categorize=False)).astype(np.uint64)
    return _mixed(hashes, name)[encoded.indices.to_numpy()]


def hash_vectors(name: str, vectors: np.ndarray, is_embedding: bool) -> np.ndarray:
    """As `hash_numbers`, for vectors of (rows, length)."""
    if is_embedding:
        typical_size = np.sqrt(np.square(vectors).mean(axis=1, keepdims=True))
        steps = vectors[:, :_EMBEDDING_VALUES] / np.maximum(_EMBEDDING_STEP * typical_size, np.finfo(float).tiny)
        vectors = np.round(steps)
    hashes = np.zeros(len(vectors), np.uint64)
    for place, values in enumerate(np.ascontiguousarray(vectors.T)):
        hashes += hash_numbers(f"{name}[{place}]", values)
    return hashes


def hash_ids(table: pa.Table, names: Sequence[str]) -> np.ndarray:
    """The hash of each row's id, which these columns make up together. It is zero for a row without one."""
    return hash_rows(table, dict.fromkeys(names, "id"))


def with_labels(hashes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Hashes that also tell apart the rows' class codes."""
    return hashes + _mixed(y.astype(np.uint64), "")


def _mixed(bits: np.ndarray, name: str) -> np.ndarray:
    """Scatter 64-bit values evenly, in a way that depends on the column's name. Zero stays zero."""
    odd_key = np.uint64((2 * zlib.crc32(name.encode()) + 1) * int(_MULTIPLIER) % 2**64)
    mixed = bits ^ (bits >> _HALF)
    mixed *= odd_key
    mixed ^= mixed >> _HALF
    mixed *= _MULTIPLIER
    return mixed
