"""A signature is 40 bytes that change little when an item is saved again or lightly edited.

Stores hold signatures, so the same item must get the same one in every release. They do not depend on the encoder.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import pyarrow as pa

SIGNATURE_BYTES = 40
SIGNATURE = pa.binary(SIGNATURE_BYTES)
# A signature holds so many digits of four bits.
DIGITS = 2 * SIGNATURE_BYTES


class Likeness(Protocol):
    """How the signatures of one kind of item are compared. They are given as digits: (items, DIGITS)."""

    def variants(self, digits: np.ndarray) -> list[np.ndarray]:
        """The items as they are, and as their originals may have been."""

    def keys(self, digits: np.ndarray, bits: int) -> Iterator[np.ndarray]:
        """For band after band, a number of so many bits for each item. Near copies share one, and others seldom do."""

    def roughly(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """A quick similarity of each pair, by which the likeliest is chosen."""

    def similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """That of each pair, up to 1."""

    def least_similarity(self, digits: np.ndarray) -> np.ndarray:
        """What a near copy of each item has."""


def packed(digits: np.ndarray, is_missing: np.ndarray) -> pa.Array:
    content = np.ascontiguousarray(digits[:, ::2] << 4 | digits[:, 1::2], np.uint8)
    validity = pa.array(~is_missing).buffers()[1]
    return pa.Array.from_buffers(SIGNATURE, len(digits), [validity, pa.py_buffer(content)])


def unpacked(signatures: pa.Array) -> np.ndarray:
    """None may be null."""
    if not len(signatures):
        return np.empty((0, DIGITS), np.uint8)
    size = len(signatures) * SIGNATURE_BYTES
    content = np.frombuffer(signatures.buffers()[1], np.uint8, size, signatures.offset * SIGNATURE_BYTES)
    return np.stack([content >> 4, content & 15], axis=1).reshape(len(signatures), DIGITS)
