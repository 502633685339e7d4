"""A text's signature holds its length, and 78 MinHashes of its runs of four letters (Li and König 2010).

Case, accents, spaces and punctuation are dropped first.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.media.signatures import DIGITS, packed
from roca.media.text_properties import code_points

_HASHES = DIGITS - 2
_RUN = 4
_MOST_CHARACTERS = 10_000
# A shorter text, such as "thanks again", is a copy only if all its letters are the same.
_LEAST_LETTERS = 16
_LONGEST_NOTED = 255
_ODD = np.uint32(0x9E3779B1)
_SALTS = np.arange(1, _HASHES + 1, dtype=np.uint32)[:, None] * _ODD
_BANDS = 32
_BY_CHANCE = 1 / 16
# A light edit changes about so many runs. Beyond these bounds, the hashes are too few to tell.
_EDITED_RUNS = 18
_LEAST_SIMILARITY = (0.55, 0.84)


def text_signatures(texts: pa.Array) -> pa.Array:
    """A text without letters or digits has none."""
    start = pc.utf8_slice_codeunits(texts.fill_null(""), 0, _MOST_CHARACTERS)
    folded = pa.array([text.casefold() for text in pc.utf8_normalize(start, "NFKD").to_pylist()], pa.string())
    plain = pc.replace_substring_regex(folded, r"[^\pL\pN]+", "")
    points, starts = code_points(pc.utf8_rpad(plain, _RUN))
    runs = np.zeros(max(len(points) - _RUN + 1, 0), np.uint32)
    for place in range(_RUN):
        runs = _mixed(runs + points[place : place + len(runs)])
    letters = pc.utf8_length(plain).to_numpy()
    digits = np.zeros((len(texts), DIGITS), np.uint8)
    for number, (first, end) in enumerate(pairwise(starts)):
        smallest = ((runs[first : end - _RUN + 1] ^ _SALTS) * _ODD).min(axis=1)
        digits[number, :_HASHES] = _mixed(smallest) & 15
    digits[:, _HASHES], digits[:, _HASHES + 1] = np.divmod(np.minimum(letters, _LONGEST_NOTED), 16)
    return packed(digits, is_missing=letters == 0)


class TextLikeness:
    def variants(self, digits: np.ndarray) -> list[np.ndarray]:
        return [digits]

    def keys(self, digits: np.ndarray, bits: int) -> Iterator[np.ndarray]:
        count = math.ceil(bits / 4)
        rng = np.random.default_rng(0)
        for _ in range(_BANDS):
            chosen = rng.choice(_HASHES, count, replace=False)
            yield (digits.take(chosen, axis=1) @ 16 ** np.arange(count) % 2**bits).astype(np.int32)

    def roughly(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.similarity(first, second)

    def similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The share of all their runs that both texts have."""
        agreeing = np.count_nonzero(first[:, :_HASHES] == second[:, :_HASHES], axis=1) / _HASHES
        return (agreeing - _BY_CHANCE) / (1 - _BY_CHANCE)

    def least_similarity(self, digits: np.ndarray) -> np.ndarray:
        letters = 16.0 * digits[:, _HASHES] + digits[:, _HASHES + 1]
        after_an_edit = np.clip((letters - _EDITED_RUNS) / (letters + _EDITED_RUNS), *_LEAST_SIMILARITY)
        return np.where(letters < _LEAST_LETTERS, 1, after_an_edit)


def _mixed(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> 16)) * _ODD
    bits = (bits ^ (bits >> 15)) * _ODD
    return bits ^ (bits >> 16)
