"""The index of rows: where each distinct row lies and which labels it has, in bounded memory.

Past its limit, a ledger keeps the rows with the smallest hashes. They are a uniform sample of the distinct rows, each
with all of its copies, and the same sample in every delivery.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from roca.table.scan import Rows, Scanner

MAX_ENTRIES = 1 << 21
# A key is a row's hash, with the class code in place of its lowest bits. There is room for `MAX_CLASSES`.
_CODE_BITS = np.uint64(11)
_CODE_MASK = np.uint64((1 << 11) - 1)
_HASH_RANGE = 1 << 53


def short_hashes(hashes: np.ndarray) -> np.ndarray:
    """Rows' hashes as a ledger gives them back."""
    return hashes >> _CODE_BITS


@dataclass(frozen=True)
class Ledger:
    """An entry for each distinct row and label. Once built, entries are in the order of their hashes."""

    keys: np.ndarray
    copies: np.ndarray
    # Of the first copy.
    places: np.ndarray
    # Every row whose hash is under this is entered.
    limit: int = _HASH_RANGE

    @property
    def hashes(self) -> np.ndarray:
        return short_hashes(self.keys)

    @property
    def y(self) -> np.ndarray:
        return (self.keys & _CODE_MASK).astype(int)

    @property
    def coverage(self) -> float:
        """The share of the distinct rows that are entered."""
        return self.limit / _HASH_RANGE

    def groups(self) -> np.ndarray:
        """Number the distinct rows, whatever their labels: (entries,)."""
        return np.cumsum(_starts_a_run(self.hashes)) - 1

    def is_single(self) -> np.ndarray:
        """Whether each entry's hash belongs to one row alone."""
        groups = self.groups()
        return np.bincount(groups, self.copies)[groups] == 1


class LedgerBuilder:
    """Takes in rows, or other builders, in any order."""

    def __init__(self) -> None:
        self._pieces = [Ledger(np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.int64))]
        self._held = 0

    def add(self, hashes: np.ndarray, y: np.ndarray, places: np.ndarray) -> None:
        keys = (hashes & ~_CODE_MASK) | y.astype(np.uint64)
        self._take(Ledger(keys, np.ones(len(keys), np.int64), places))

    def merge(self, other: "LedgerBuilder") -> None:
        for piece in other._pieces:
            self._take(piece)

    def build(self) -> Ledger:
        keys = np.concatenate([piece.keys for piece in self._pieces])
        order = np.argsort(keys)
        keys = keys[order]
        starts = np.flatnonzero(_starts_a_run(keys))
        keys = keys[starts]
        limit = min(piece.limit for piece in self._pieces)
        if len(keys) > MAX_ENTRIES:
            limit = min(limit, int(short_hashes(keys[MAX_ENTRIES])))
        is_kept = short_hashes(keys) < limit
        copies = np.add.reduceat(np.concatenate([piece.copies for piece in self._pieces])[order], starts)
        places = np.minimum.reduceat(np.concatenate([piece.places for piece in self._pieces])[order], starts)
        ledger = Ledger(keys[is_kept], copies[is_kept], places[is_kept], limit)
        self._pieces = [ledger]
        self._held = len(ledger.keys)
        return ledger

    def _take(self, piece: Ledger) -> None:
        limit = self._pieces[0].limit
        if limit < _HASH_RANGE:
            is_kept = piece.hashes < limit
            piece = Ledger(piece.keys[is_kept], piece.copies[is_kept], piece.places[is_kept], piece.limit)
        self._pieces.append(piece)
        self._held += len(piece.keys)
        if self._held > MAX_ENTRIES + MAX_ENTRIES // 4:
            self.build()


@dataclass
class RowIndex:
    _features: LedgerBuilder = field(default_factory=LedgerBuilder)
    # It stays None unless a column has the role `id`.
    _ids: LedgerBuilder | None = None

    def add(self, rows: Rows) -> None:
        self._features.add(rows.hashes, rows.y, rows.places)
        if rows.summary.columns_with("id"):
            has_id = np.flatnonzero(rows.identities)
            self._ids = self._ids or LedgerBuilder()
            self._ids.add(rows.identities[has_id], rows.y[has_id], rows.places[has_id])

    def merge(self, other: "RowIndex") -> None:
        self._features.merge(other._features)
        if other._ids:
            self._ids = self._ids or LedgerBuilder()
            self._ids.merge(other._ids)

    @cached_property
    def by_features(self) -> Ledger:
        return self._features.build()

    @cached_property
    def by_identity(self) -> Ledger:
        """It is keyed by `Rows.identities`."""
        return self._ids.build() if self._ids else self.by_features


class RowIndexer(Scanner[RowIndex]):
    def start(self) -> RowIndex:
        return RowIndex()

    def add(self, tally: RowIndex, rows: Rows) -> None:
        tally.add(rows)


def _starts_a_run(ordered: np.ndarray) -> np.ndarray:
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return is_first
