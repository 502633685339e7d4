"""Open a file so that its reader can seek, and so that a failure of storage never passes for damage."""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import IO, cast

import fsspec

from data_catalog.drivers import GCS, WEB

# Gives a context in which a library's error becomes one of the kinds in `storage_errors`.
Explained = Callable[[], contextlib.AbstractContextManager[None]]


@contextlib.contextmanager
def open_for_reading(fs: fsspec.AbstractFileSystem, path: str, explained: Explained) -> Iterator[IO[bytes]]:
    with contextlib.ExitStack() as stack:
        with explained():
            if _serves_ranges(fs, path):
                raw = stack.enter_context(fs.open(path, "rb"))
            else:
                raw = stack.enter_context(_downloaded(fs, path))
        watched = _WatchedFile(raw, explained)
        try:
            yield cast(IO[bytes], watched)
        except Exception:
            # zipfile, tarfile and Arrow each reword an error of their file as damage.
            if watched.failure:
                raise watched.failure from None
            raise
        if watched.failure:
            raise watched.failure


def _serves_ranges(fs: fsspec.AbstractFileSystem, path: str) -> bool:
    """Whether the file's size is known, and any part of it can be fetched alone."""
    if fs.protocol == GCS:
        # GCS states the compressed size of such an object, and then sends it decompressed and whole.
        return fs.info(path).get("contentEncoding") != "gzip"
    if fs.protocol != WEB:
        return True
    details = fs.info(path)
    if not details["size"] or not details.get("partial", True):
        return False
    headers = {**fs.kwargs.get("headers", {}), "Range": "bytes=0-0"}
    with fs.open(path, "rb", block_size=0, size=details["size"], headers=headers) as reply:
        return reply.r.status == HTTPStatus.PARTIAL_CONTENT and "Content-Encoding" not in reply.r.headers


@contextlib.contextmanager
def _downloaded(fs: fsspec.AbstractFileSystem, path: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "download")
        # gcsfs would fetch a large object in ranges.
        options = {"concurrency": 1} if fs.protocol == GCS else {}
        fs.get_file(path, str(copy), **options)
        with copy.open("rb") as file:
            yield file


class _WatchedFile(io.BufferedIOBase):
    """Remembers a failure of storage, whatever its reader makes of it."""

    def __init__(self, raw: IO[bytes], explained: Explained) -> None:
        self._raw = raw
        self._explained = explained
        self.failure: Exception | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            with self._explained():
                return self._raw.read(-1 if size is None else size)
        except Exception as error:
            self.failure = error
            raise

    def read1(self, size: int = -1) -> bytes:
        return self.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._raw.seek(offset, whence)

    def tell(self) -> int:
        return self._raw.tell()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
