"""Find each item's nearest among others, by locality-sensitive hashing (Indyk and Motwani 1998).

In each of some bands, Arrow's hash join pairs the items that share a key. Keys grow with the number of items, and only
a few items stand for a crowded key. So the work grows with the rows and not with their square, even where thousands
of texts follow one template.
"""

from collections.abc import Iterator
from typing import NamedTuple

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
# A pair that is less alike at first sight is never a near copy, nor a rival of one.
_WORTH_A_LOOK = 0.4


class Nearest(NamedTuple):
    """Both are (items,). Where nothing alike was found, they are NONE and 0."""

    other: np.ndarray
    similarity: np.ndarray


def find_nearest(likeness: Likeness, items: np.ndarray, others: np.ndarray | None = None) -> Nearest:
    """Both are signatures' digits. Without `others`, the items are held against each other."""
    nearest = Nearest(np.full(len(items), NONE), np.zeros(len(items)))
    searched = items if others is None else others
    for candidates in _candidates(likeness, items, searched, is_itself=others is None):
        rows = np.flatnonzero((candidates.similarity >= _WORTH_A_LOOK) & (candidates.other != nearest.other))
        for own in _pieces(rows):
            other = candidates.other[own]
            _keep_nearer(nearest, own, other, likeness.similarity(items[own], searched[other]))
    return nearest


def _candidates(likeness: Likeness, items: np.ndarray, searched: np.ndarray, is_itself: bool) -> list[Nearest]:
    """For each variant of the items, the likeliest of those that share a key with it."""
    if not len(items) or not len(searched):
        return []
    bits = int(np.clip(len(searched).bit_length(), *_KEY_BITS))
    variants = likeness.variants(items)
    found = [Nearest(np.full(len(items), NONE), np.zeros(len(items))) for _ in variants]
    bands = zip(*(likeness.keys(digits, bits) for digits in (searched, *variants)), strict=True)
    for band, (searched_keys, *asked_keys) in enumerate(bands):
        index = _index(searched_keys, band)
        for variant, keys, likeliest in zip(variants, asked_keys, found, strict=True):
            asked = pa.table({"key": keys, "own": np.arange(len(items))})
            # Arrow hashes the right side, which is mostly the smaller.
            pairs = index.join(asked, "key", join_type="inner", use_threads=False)
            own, other = (pairs[name].to_numpy() for name in ("own", "other"))
            is_news = (other != likeliest.other[own]) & ~(is_itself & (own == other))
            for piece in _pieces(np.flatnonzero(is_news)):
                similarity = likeness.roughly(variant.take(own[piece], axis=0), searched.take(other[piece], axis=0))
                _keep_nearer(likeliest, own[piece], other[piece], similarity)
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


def _keep_nearer(nearest: Nearest, own: np.ndarray, other: np.ndarray, similarity: np.ndarray) -> None:
    # `at` is slow unless the types agree.
    similarity = similarity.astype(float)
    is_nearer = similarity > nearest.similarity[own]
    np.maximum.at(nearest.similarity, own, similarity)
    is_nearest = is_nearer & (similarity == nearest.similarity[own])
    nearest.other[own[is_nearest]] = other[is_nearest]
