"""Open a file so that its reader can seek, and so that a failure of storage never passes for damage."""

import contextlib
import errno
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import IO, Any, cast

import fsspec
from fsspec.asyn import sync
from fsspec.implementations.local import LocalFileSystem

from data_catalog.storage.drivers import AZURE, GCS, WEB
from data_catalog.storage.file_info import UNKNOWN_SIZE
from data_catalog.storage.ranges import Range, RangeFile
from data_catalog.storage.scratch import Scratch

# Gives a context in which a library's error becomes one of the kinds in `storage_errors`.
Explained = Callable[[], contextlib.AbstractContextManager[None]]


@dataclass(frozen=True)
class Listed:
    """What a listing has said of a file, which spares asking again and lets its bytes be kept."""

    size: int
    # Names the storage and the content.
    version: str
    scratch: Scratch | None


@contextlib.contextmanager
def open_for_reading(
    fs: fsspec.AbstractFileSystem, path: str, explained: Explained, listed: Listed | None
) -> Iterator[IO[bytes]]:
    with contextlib.ExitStack() as stack:
        with explained():
            raw = stack.enter_context(_open(fs, path, listed or Listed(UNKNOWN_SIZE, version="", scratch=None)))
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


def _open(fs: fsspec.AbstractFileSystem, path: str, listed: Listed) -> contextlib.AbstractContextManager[IO[bytes]]:
    if isinstance(fs, LocalFileSystem):
        return fs.open(path, "rb")
    size = _size_if_ranges_are_served(fs, path, listed.size)
    if size is None:
        return _downloaded(fs, path)

    def fetch(start: int, end: int) -> bytes:
        if AZURE[0] in fs.protocol:
            return bytes(sync(fs.loop, _stored_blob_range, fs, path, start, end))
        content = bytes(fs.cat_file(path, start=start, end=end))
        if len(content) > end - start:
            # Cutting it to the size that was listed would lose rows in silence.
            raise OSError(errno.ENOTSUP, "storage sent more bytes than were asked for, as if it had unpacked them")
        return content

    return cast(IO[bytes], RangeFile(fetch, size, listed.scratch, key=f"{path} {listed.version}"))


async def _stored_blob_range(fs: Any, path: str, start: int, end: int) -> bytes:
    """adlfs would unpack a blob that has `Content-Encoding: gzip`, whose size and ranges count packed bytes."""
    container, blob, version = fs.split_path(path)
    async with fs.service_client.get_blob_client(container, blob) as client:
        stream = await client.download_blob(start, end - start, version_id=version, decompress=False)
        return bytes(await stream.readall())


def _size_if_ranges_are_served(fs: fsspec.AbstractFileSystem, path: str, listed_size: int) -> int | None:
    """None unless the file's size is known, and any part of it can be fetched alone."""
    if fs.protocol not in (GCS, WEB):
        # Elsewhere, a listing may give the size of a link, and not of its file.
        is_sure = listed_size != UNKNOWN_SIZE and fs.async_impl
        return listed_size if is_sure else fs.size(path)
    details = fs.info(path)
    if fs.protocol == GCS:
        # GCS states the compressed size of such an object, and then sends it decompressed and whole.
        return None if details.get("contentEncoding") == "gzip" else details["size"]
    if not details["size"] or not details.get("partial", True):
        return None
    headers = {**fs.kwargs.get("headers", {}), "Range": "bytes=0-0"}
    with fs.open(path, "rb", block_size=0, size=details["size"], headers=headers) as reply:
        is_served = reply.r.status == HTTPStatus.PARTIAL_CONTENT and "Content-Encoding" not in reply.r.headers
    return details["size"] if is_served else None


def expect(file: IO[bytes], groups: Iterable[Sequence[Range]]) -> None:
    """Tell a remote file what will be read of it, as in `RangeFile.expect`. Any other file takes no notice."""
    if isinstance(file, _WatchedFile) and isinstance(file.source, RangeFile):
        file.source.expect(groups)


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
        self.source = raw
        self._explained = explained
        self.failure: Exception | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            with self._explained():
                return self.source.read(-1 if size is None else size)
        except Exception as error:
            self.failure = error
            raise

    def read1(self, size: int = -1) -> bytes:
        return self.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self.source.seek(offset, whence)

    def tell(self) -> int:
        return self.source.tell()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
