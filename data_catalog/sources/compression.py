"""Open a compressed file. Its first bytes tell how, since exports often have no ending."""

import contextlib
import re
from typing import IO

from fsspec.compression import compr

from data_catalog.sources.names import COMPRESSED

_SIGNATURES = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bz2": re.compile(rb"BZh\d1AY&SY"),
    "xz": re.compile(rb"\xfd7zXZ\0"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd"),
}
_BY_ENDING = {"gz": "gzip", "bz2": "bz2", "xz": "xz", "zst": "zstd", "zstd": "zstd"}
_SIGNATURE_BYTES = 10


def peek(file: IO[bytes], size: int) -> bytes:
    start = file.read(size)
    file.seek(0)
    return start


def decompressed(file: IO[bytes], name: str) -> contextlib.AbstractContextManager[IO[bytes]]:
    if ending := COMPRESSED.search(name):
        return compr[_BY_ENDING[ending[1].lower()]](file, mode="rb")
    start = peek(file, _SIGNATURE_BYTES)
    for compression, signature in _SIGNATURES.items():
        if signature.match(start):
            return compr[compression](file, mode="rb")
    return contextlib.nullcontext(file)
