"""The index of rows: where each distinct row lies and which labels it has, in bounded memory.

Past its limit, a ledger keeps the rows with the smallest hashes. They are a uniform sample of the distinct rows, each
with all of its copies, and the same sample in every delivery.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from roca.table.row_hashes import hash_numbers
from roca.table.scan import Rows, Scanner

MAX_ENTRIES = 1 << 21
# A key is a row's hash, with the class code in place of its lowest bits. There is room for `MAX_CLASSES`.
# A number has a short hash there, so one pair of different numbers in 2,048 passes for equal.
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
    # The labels, if those are numbers.
    numbers: np.ndarray | None = None

    @property
    def hashes(self) -> np.ndarray:
        return short_hashes(self.keys)

    @property
    def labels(self) -> np.ndarray:
        """The numbers, or else the class codes."""
        return (self.keys & _CODE_MASK).astype(int) if self.numbers is None else self.numbers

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

    def under(self, limit: int) -> "Ledger":
        is_kept = self.hashes < limit
        numbers = None if self.numbers is None else self.numbers[is_kept]
        return Ledger(self.keys[is_kept], self.copies[is_kept], self.places[is_kept], min(limit, self.limit), numbers)


class LedgerBuilder:
    """Takes in rows, or other builders, in any order."""

    def __init__(self) -> None:
        self._pieces = [Ledger(np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.int64))]
        self._held = 0

    def add(self, hashes: np.ndarray, labels: np.ndarray, places: np.ndarray) -> None:
        """`labels` are class codes, or numbers as floats."""
        numbers = labels if labels.dtype.kind == "f" else None
        codes = labels.astype(np.uint64) if numbers is None else hash_numbers("", numbers) >> (64 - _CODE_BITS)
        self._take(Ledger((hashes & ~_CODE_MASK) | codes, np.ones(len(codes), np.int64), places, numbers=numbers))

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
        copies = np.add.reduceat(np.concatenate([piece.copies for piece in self._pieces])[order], starts)
        places = np.minimum.reduceat(np.concatenate([piece.places for piece in self._pieces])[order], starts)
        held = [piece.numbers for piece in self._pieces if piece.numbers is not None]
        numbers = np.minimum.reduceat(np.concatenate(held)[order], starts) if held else None
        ledger = Ledger(keys, copies, places, numbers=numbers).under(limit)
        self._pieces = [ledger]
        self._held = len(ledger.keys)
        return ledger

    def _take(self, piece: Ledger) -> None:
        limit = self._pieces[0].limit
        if limit < _HASH_RANGE:
            piece = piece.under(limit)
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
        self._features.add(rows.hashes, rows.labels, rows.places)
        if rows.summary.columns_with("id"):
            has_id = np.flatnonzero(rows.identities)
            self._ids = self._ids or LedgerBuilder()
            self._ids.add(rows.identities[has_id], rows.labels[has_id], rows.places[has_id])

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
