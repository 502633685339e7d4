"""Any number of rows, exactly, in at most a bit for each row of the delivery."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from roca.table.places import ROW_BITS

# Stores hold the bitmaps, so this never changes.
_WINDOW_BITS = 16
_WINDOW = 1 << _WINDOW_BITS


@dataclass
class RowSet:
    """It is given and asked for places in rising order.

    >>> rows = RowSet.of(np.array([3, 70_000]))
    >>> len(rows), rows.holds(np.array([2, 3, 70_000])).tolist()
    (2, [False, True, True])
    """

    # A compressed bitmap for each window of places that has any.
    windows: dict[int, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, places: np.ndarray) -> "RowSet":
        rows = cls()
        rows.add(places)
        return rows

    @classmethod
    def union(cls, sets: Iterable["RowSet"]) -> "RowSet":
        rows = cls()
        for other in sets:
            rows.merge(other)
        return rows

    def add(self, places: np.ndarray) -> None:
        for window, span in _by_window(places):
            marks = self._marks(window)
            marks[places[span] % _WINDOW] = True
            self._keep(window, marks)

    def merge(self, other: "RowSet") -> None:
        for window, bits in other.windows.items():
            if window in self.windows:
                self._keep(window, self._marks(window) | other._marks(window))
            else:
                self.windows[window] = bits

    def without(self, other: "RowSet") -> "RowSet":
        rest = RowSet(dict(self.windows))
        for window in self.windows.keys() & other.windows.keys():
            del rest.windows[window]
            rest.add(window * _WINDOW + np.flatnonzero(self._marks(window) & ~other._marks(window)))
        return rest

    def holds(self, places: np.ndarray) -> np.ndarray:
        is_held = np.zeros(len(places), bool)
        for window, span in _by_window(places):
            if window in self.windows:
                is_held[span] = self._marks(window)[places[span] % _WINDOW]
        return is_held

    def of_part(self, number: int) -> "RowSet":
        own = (window for window in self.windows if window >> (ROW_BITS - _WINDOW_BITS) == number)
        return RowSet({window: self.windows[window] for window in own})

    def first(self, most: int) -> np.ndarray:
        found = [np.empty(0, np.int64)]
        left = most
        for window in sorted(self.windows):
            found.append(window * _WINDOW + np.flatnonzero(self._marks(window))[:left])
            left -= len(found[-1])
            if not left:
                break
        return np.concatenate(found)

    def __len__(self) -> int:
        return sum(int(np.count_nonzero(self._marks(window))) for window in self.windows)

    def __bool__(self) -> bool:
        return bool(self.windows)

    def _marks(self, window: int) -> np.ndarray:
        if window not in self.windows:
            return np.zeros(_WINDOW, bool)
        return np.unpackbits(np.frombuffer(zlib.decompress(self.windows[window]), np.uint8)).view(bool)

    def _keep(self, window: int, marks: np.ndarray) -> None:
        self.windows[window] = zlib.compress(np.packbits(marks).tobytes(), level=1)


def _by_window(places: np.ndarray) -> Iterator[tuple[int, slice]]:
    windows = places >> _WINDOW_BITS
    starts = np.flatnonzero(np.diff(windows, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(places)], strict=False):
        yield int(windows[start]), slice(start, end)
