"""Read a remote file in few requests, and fetch no byte of it twice.

Read-ahead alone cannot do that, since a columnar reader takes a little from each of many places in turn.
"""

import bisect
import io
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from data_catalog.storage.scratch import Scratch

# The most that is fetched in one request, unless a reader asks for more at once.
BLOCK_BYTES = 8 << 20
# A file up to this size is fetched whole.
SMALL_FILE_BYTES = 4 << 20
# The most that is held in memory for a reader which goes back and forth: two row groups as Spark writes them.
MEMORY_BYTES = 272 << 20
# Many readers only look at the start, to tell the format.
_FIRST_BLOCK_BYTES = 64 << 10
# A smaller gap between two ranges takes less time to fetch than another request does.
_GAP_BYTES = 512 << 10


class Range(NamedTuple):
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


class RangeFile(io.BufferedIOBase):
    """Fetches the block that a read falls in. What lies in no block is fetched exactly as it is asked for."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int, scratch: Scratch | None, key: str) -> None:
        """`key` names this content of this file in the scratch folder."""
        self._fetch = fetch
        self._size = size
        self._scratch = scratch
        self._key = key
        self._position = 0
        self._in_memory: OrderedDict[Range, bytes] = OrderedDict()
        # The bytes among which the reader goes back and forth.
        self._working_set = 0
        # Each range that it expects, and how much of each may be held at a time if not all can.
        self._expected: list[Range] = []
        self._share = BLOCK_BYTES
        self._blocks = [Range(0, size)]
        if size > SMALL_FILE_BYTES:
            self._blocks = [Range(0, _FIRST_BLOCK_BYTES), *_cut(Range(_FIRST_BLOCK_BYTES, size))]

    def expect(self, groups: Iterable[Sequence[Range]]) -> None:
        """Fetch only these ranges ahead. The reader takes the groups in order, and is in two of them at most."""
        if self._size <= SMALL_FILE_BYTES:
            return
        inside = [[Range(max(start, 0), min(end, self._size)) for start, end in group] for group in groups]
        sizes = [sum(each.size for each in _joined(group)) for group in inside]
        self._working_set = max(map(sum, pairwise([0, *sizes])), default=0)
        self._expected = sorted(chain.from_iterable(inside))
        side_by_side = max([1, *map(len, inside)])
        self._share = min(BLOCK_BYTES, max(_FIRST_BLOCK_BYTES, MEMORY_BYTES // (2 * side_by_side)))
        self._blocks = [block for whole in _joined(self._expected) for block in _cut(whole)]

    def read(self, size: int | None = -1) -> bytes:
        end = self._size if size is None or size < 0 else min(self._size, self._position + size)
        pieces = []
        while self._position < end and (piece := self._read_some(Range(self._position, end))):
            pieces.append(piece)
            self._position += len(piece)
        return b"".join(pieces)

    def _read_some(self, wanted: Range) -> bytes:
        """The start of the range, up to the edge of a block."""
        following = bisect.bisect_right(self._blocks, wanted.start, key=lambda block: block.start)
        if following and wanted.start < self._blocks[following - 1].end:
            block = self._blocks[following - 1]
            return self._read_from(block, Range(wanted.start, min(wanted.end, block.end)))
        if following < len(self._blocks):
            wanted = Range(wanted.start, min(wanted.end, self._blocks[following].start))
        return self._load(wanted)

    def _read_from(self, block: Range, wanted: Range) -> bytes:
        offset = wanted.start - block.start
        within = slice(offset, offset + wanted.size)
        if self._scratch and self._working_set > BLOCK_BYTES and block not in self._in_memory:
            # The disk spares the memory.
            if kept := self._scratch.read(self._key_of(block), offset, wanted.size):
                return kept
            if self._scratch.has_room_for(block.size):
                return self._load(block)[within]
        if self._working_set <= MEMORY_BYTES:
            return self._held(block)[within]
        # The rest of the block would be dropped before the reader came back for it.
        return self._read_share(wanted)

    def _read_share(self, wanted: Range) -> bytes:
        """Fetch ahead only within the expected range, and only as far as its share of the memory goes."""
        following = bisect.bisect_right(self._expected, wanted.start, key=lambda each: each.start)
        around = self._expected[following - 1]
        if not around.start <= wanted.start < around.end:
            return self._fetch(*wanted)
        offset = (wanted.start - around.start) % self._share
        start = wanted.start - offset
        return self._held(Range(start, min(start + self._share, around.end)))[offset : offset + wanted.size]

    def _held(self, block: Range) -> bytes:
        if block not in self._in_memory:
            # A group's first and last blocks reach beyond it.
            while sum(each.size for each in self._in_memory) > min(self._working_set, MEMORY_BYTES) + 2 * BLOCK_BYTES:
                self._in_memory.popitem(last=False)
            self._in_memory[block] = self._load(block)
        self._in_memory.move_to_end(block)
        return self._in_memory[block]

    def _load(self, wanted: Range) -> bytes:
        if self._scratch and (kept := self._scratch.read(self._key_of(wanted))):
            return kept
        content = self._fetch(*wanted)
        if self._scratch and len(content) == wanted.size:
            self._scratch.keep(self._key_of(wanted), content)
        return content

    def _key_of(self, block: Range) -> str:
        return f"{self._key} {block.start}-{block.end}"

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        if origins[whence] + offset < 0:
            raise OSError("Seek before the start of the file")
        self._position = origins[whence] + offset
        return self._position

    def tell(self) -> int:
        return self._position


def _joined(ranges: Iterable[Range]) -> list[Range]:
    joined: list[Range] = []
    for each in sorted(each for each in ranges if each.size > 0):
        if joined and each.start - joined[-1].end <= _GAP_BYTES:
            joined[-1] = Range(joined[-1].start, max(joined[-1].end, each.end))
        else:
            joined.append(each)
    return joined


def _cut(whole: Range) -> list[Range]:
    """The cuts lie at fixed places, so that readers of overlapping ranges share blocks."""
    starts = range(whole.start - whole.start % BLOCK_BYTES, whole.end, BLOCK_BYTES)
    return [Range(max(start, whole.start), min(start + BLOCK_BYTES, whole.end)) for start in starts]
