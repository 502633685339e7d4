"""Cut a large text file between its rows, so that several workers can each read a range of its bytes."""

import io
from itertools import pairwise
from typing import IO, Any

import numpy as np

# The ranges do not depend on the number of workers, so neither does any result.
RANGE_BYTES = 64 << 20
# In these encodings, a byte that looks like a line break or a quote is one.
CUTTABLE_ENCODINGS = ("utf-8", "utf-8-sig", "ascii", "cp1252", "iso8859-1")
_BLOCK_BYTES = 4 << 20
_QUOTE = ord('"')
_LINE_BREAK = ord("\n")
_BYTE_ORDER_MARK = "\ufeff".encode()


def cut_between_rows(file: IO[bytes], size: int, separator: str | None) -> list[range]:
    """With the `separator` of a CSV file, a line break between quotes ends no row.

    A quote inside an unquoted cell makes that impossible to tell by counting, so the rest of the file stays whole.
    """
    file.seek(0)
    offset = len(_BYTE_ORDER_MARK) if file.read(len(_BYTE_ORDER_MARK)) == _BYTE_ORDER_MARK else 0
    may_precede_a_quote = list(f'{separator}"\r\n'.encode())
    starts = [0]
    quotes_so_far = 0
    last_byte = b"\n"
    while offset < size - RANGE_BYTES // 2:
        if separator is None:
            offset = max(offset, starts[-1] + RANGE_BYTES)
        file.seek(offset)
        block = file.read(min(_BLOCK_BYTES, RANGE_BYTES))
        if not block:
            break
        quotes = np.flatnonzero(np.frombuffer(block, np.uint8) == _QUOTE) if separator else np.empty(0, int)
        opening = quotes[quotes_so_far % 2 :: 2]
        if len(opening) and not np.isin(np.frombuffer(last_byte + block, np.uint8)[opening], may_precede_a_quote).all():
            break
        if offset >= starts[-1] + RANGE_BYTES:
            breaks = np.flatnonzero(np.frombuffer(block, np.uint8) == _LINE_BREAK)
            row_ends = breaks[(quotes_so_far + np.searchsorted(quotes, breaks)) % 2 == 0]
            starts += [offset + end + 1 for end in row_ends[:1].tolist() if offset + end < size - RANGE_BYTES // 2]
        quotes_so_far += len(quotes)
        last_byte = block[-1:]
        offset += len(block)
    return [range(start, end) for start, end in pairwise([*starts, size])]


def within(file: IO[bytes], byte_range: range | None) -> IO[bytes]:
    """A file that holds only this range of the other's bytes, or all of them."""
    return file if byte_range is None else io.BufferedReader(_ByteWindow(file, byte_range))


class _ByteWindow(io.RawIOBase):
    def __init__(self, file: IO[bytes], byte_range: range) -> None:
        self._file = file
        self._left = len(byte_range)
        file.seek(byte_range.start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._file.read(min(len(buffer), self._left))
        buffer[: len(content)] = content
        self._left -= len(content)
        return len(content)
