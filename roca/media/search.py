"""Find each item's nearest among others, by locality-sensitive hashing (Indyk and Motwani 1998).

In each of some bands, Arrow's hash join pairs the items that share a key. Keys grow with the number of items, and only
a few items stand for a crowded key. So the work grows with the rows and not with their square, even where thousands
of texts follow one template.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from roca.media.image_signatures import ImageLikeness
from roca.media.signatures import Likeness
from roca.media.text_signatures import TextLikeness

LIKENESS: dict[str, Likeness] = {"image": ImageLikeness(), "text": TextLikeness()}
NONE = -1
_KEY_BITS = (12, 24)
_MOST_FOR_A_KEY = 4
# Pairs are compared in pieces that fit a processor's cache.
_PAIRS_AT_A_TIME = 4096
# A pair that is less alike at first sight is not worth a closer look.
_WORTH_A_LOOK = 0.4


class Nearest:
    """Each item's nearest and second nearest. Both arrays are (2, items), and hold NONE and 0 where none was found."""

    def __init__(self, items: int) -> None:
        self.other = np.full((2, items), NONE)
        self.similarity = np.zeros((2, items))

    def lacks(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (self.other[0][own] != other) & (self.other[1][own] != other)

    def add(self, own: np.ndarray, other: np.ndarray, similarity: np.ndarray) -> None:
        """An item may be in several of the pairs."""
        is_near = similarity > self.similarity[1][own]
        own, other, similarity = own[is_near], other[is_near], similarity[is_near].astype(float)
        former = (self.other[0][own], self.similarity[0][own])
        self._keep_nearer(0, own, other, similarity)
        for others, similarities in (former, (other, similarity)):
            is_second = others != self.other[0][own]
            self._keep_nearer(1, own[is_second], others[is_second], similarities[is_second])

    def _keep_nearer(self, rank: int, own: np.ndarray, other: np.ndarray, similarity: np.ndarray) -> None:
        best = self.similarity[rank]
        is_nearer = similarity > best[own]
        np.maximum.at(best, own, similarity)
        is_nearest = is_nearer & (similarity == best[own])
        self.other[rank][own[is_nearest]] = other[is_nearest]


def find_nearest(likeness: Likeness, items: np.ndarray, others: np.ndarray | None = None) -> Nearest:
    """Both are signatures' digits. Without `others`, the items are held against each other.

    The second nearest is looked at closely only where the nearest is a near copy.
    """
    searched = items if others is None else others
    by_variant = _candidates(likeness, items, searched, is_itself=others is None)
    nearest = Nearest(len(items))
    wanted = np.arange(len(items))
    for rank in range(2):
        for candidates in by_variant:
            rows = wanted[candidates.similarity[rank][wanted] >= _WORTH_A_LOOK]
            for own in _pieces(rows[nearest.lacks(rows, candidates.other[rank][rows])]):
                other = candidates.other[rank][own]
                nearest.add(own, other, likeness.similarity(items[own], searched[other]))
        wanted = np.flatnonzero(nearest.similarity[0] >= likeness.least_similarity(items))
    return nearest


def _candidates(likeness: Likeness, items: np.ndarray, searched: np.ndarray, is_itself: bool) -> list[Nearest]:
    """For each variant of the items, the likeliest of those that share a key with it."""
    if not len(items) or not len(searched):
        return []
    bits = int(np.clip(len(searched).bit_length(), *_KEY_BITS))
    variants = likeness.variants(items)
    found = [Nearest(len(items)) for _ in variants]
    bands = zip(*(likeness.keys(digits, bits) for digits in (searched, *variants)), strict=True)
    for band, (searched_keys, *asked_keys) in enumerate(bands):
        index = _index(searched_keys, band)
        for variant, keys, likeliest in zip(variants, asked_keys, found, strict=True):
            asked = pa.table({"key": keys, "own": np.arange(len(items))})
            # Arrow hashes the right side, which is mostly the smaller.
            pairs = index.join(asked, "key", join_type="inner", use_threads=False)
            own, other = (pairs[name].to_numpy() for name in ("own", "other"))
            is_news = likeliest.lacks(own, other) & ~(is_itself & (own == other))
            for piece in _pieces(np.flatnonzero(is_news)):
                similarity = likeness.roughly(variant.take(own[piece], axis=0), searched.take(other[piece], axis=0))
                likeliest.add(own[piece], other[piece], similarity)
    return found


def _index(keys: np.ndarray, band: int) -> pa.Table:
    """In each band, other items stand for a crowded key."""
    shuffled = np.random.default_rng(band).permutation(len(keys))
    ordered = np.sort(keys[shuffled].astype(np.int64) << 32 | np.arange(len(keys)))
    key = (ordered >> 32).astype(np.int32)
    is_kept = np.ones(len(keys), bool)
    is_kept[_MOST_FOR_A_KEY:] = key[_MOST_FOR_A_KEY:] != key[:-_MOST_FOR_A_KEY]
    return pa.table({"key": key[is_kept], "other": shuffled[ordered[is_kept] & 0xFFFFFFFF]})


def _pieces(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + _PAIRS_AT_A_TIME] for start in range(0, len(rows), _PAIRS_AT_A_TIME))
