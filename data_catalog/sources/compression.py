"""Open a compressed file. Its first bytes tell how, since exports may have no ending, and servers may unpack it."""

import contextlib
import re
from typing import IO

from fsspec.compression import compr

_SIGNATURES = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bz2": re.compile(rb"BZh\d(1AY&SY|\x17rE8P\x90)"),
    "xz": re.compile(rb"\xfd7zXZ\0"),
    # Zstandard may start with a frame that is to be skipped.
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
_SIGNATURE_BYTES = 10


def peek(file: IO[bytes], size: int) -> bytes:
    start = file.read(size)
    file.seek(0)
    return start


def decompressed(file: IO[bytes]) -> contextlib.AbstractContextManager[IO[bytes]]:
    start = peek(file, _SIGNATURE_BYTES)
    for compression, signature in _SIGNATURES.items():
        if signature.match(start):
            return compr[compression](file, mode="rb")
    return contextlib.nullcontext(file)
