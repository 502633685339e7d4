"""A place on any fsspec file system. Its secrets stay out of every message."""

import contextlib
import os
import posixpath
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import IO, Any
from urllib.parse import unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem

from data_catalog import storage_errors
from data_catalog.redaction import USER_INFO, redact
from roca.errors import InputError

# The extra of RoCA's package that brings each protocol's driver.
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "abfs": "azure", "abfss": "azure", "az": "azure"}


class StorageUnavailable(OSError):
    """Storage failed in a way that may pass, so the work is worth another try."""


@dataclass(frozen=True)
class Location:
    """A file or a folder, which need not exist. Build one with `Location.of`.

    It holds no connection, so it can be sent to a worker. Its methods report a failure of storage as an InputError
    if it is permanent, and as StorageUnavailable if it is not.
    """

    url: str = field(repr=False)
    # fsspec's storage options.
    options: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    # A path on the URL's file system, where it is not the URL's own.
    inner: str | None = None

    @classmethod
    def of(cls, url: str, options: Mapping[str, Any] | None = None) -> "Location":
        """Build the location of a URL or a local path. The keys in an S3 URL move to the storage options."""
        options = dict(options or {})
        protocol = _protocol(url)
        if protocol is None:
            # Workers have working folders of their own.
            return cls(os.path.abspath(os.path.expanduser(url)), options)
        if "::" in protocol:
            raise InputError(f"Chained URLs are not supported: {protocol}://...")
        keys = USER_INFO.search(url) if protocol in ("s3", "s3a") else None
        if keys:
            options["key"] = unquote(keys["user"])
            options["secret"] = unquote(keys["password"] or "")
            url = redact(url)
        return cls(url, options)

    def _resolve(self) -> tuple[fsspec.AbstractFileSystem, str]:
        """Find the URL's file system, and the URL's path on it."""
        protocol = _protocol(self.url)
        _require_driver("file" if protocol is None else protocol)
        # A cached listing would hide what other writers have just published.
        options = {"use_listings_cache": False, **self.options}
        return fsspec.core.url_to_fs(self.url, **options)

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        file_system, _ = self._resolve()
        return file_system

    @property
    def path(self) -> str:
        """The path as `fs` wants it. It may hold secrets: in a message, use `str(location)`."""
        if self.inner is not None:
            return self.inner
        _, path = self._resolve()
        return path

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def name(self) -> str:
        return posixpath.basename(str(self).rstrip("/"))

    @property
    def parent(self) -> "Location":
        return self.at(posixpath.dirname(self.path.rstrip("/")))

    def at(self, path: str) -> "Location":
        """Another path on the same file system, with the same credentials."""
        return replace(self, inner=path)

    def __truediv__(self, name: str) -> "Location":
        return self.at(f"{self.path.rstrip('/')}/{name}")

    def __str__(self) -> str:
        """The whole URL or local path, without secrets."""
        if self.inner is None:
            return redact(self.url)
        protocol = _protocol(self.url)
        if protocol is None:
            return redact(self.inner or self.url)
        # On a web server, a path is already a whole URL.
        if "://" in self.inner:
            return redact(self.inner)
        return redact(f"{protocol}://{self.inner}")

    @contextlib.contextmanager
    def explained(self, doing: str) -> Iterator[None]:
        """Turn a storage error into one line without secrets, and say whether another try may help.

        `doing` is the verb in "Cannot read ...".
        """
        try:
            yield
        except (InputError, StorageUnavailable):
            raise
        except Exception as error:
            if not storage_errors.is_storage_error(error):
                raise
            message = f"Cannot {doing} {self}: {storage_errors.describe(error, self.url, self.options)}"
            if storage_errors.is_permanent(error):
                raise InputError(message) from None
            raise StorageUnavailable(message) from None

    @contextlib.contextmanager
    def open(self, compression: str | None = None) -> Iterator[IO[bytes]]:
        """Open the file for reading."""
        with self.explained("read"), self.fs.open(self.path, "rb", compression=compression) as file:
            yield file

    def read(self) -> bytes:
        with self.explained("read"):
            return bytes(self.fs.cat_file(self.path))

    def read_if_present(self) -> bytes | None:
        with self.explained("read"), contextlib.suppress(FileNotFoundError):
            return bytes(self.fs.cat_file(self.path))
        return None

    def exists(self) -> bool:
        with self.explained("read"), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return bool(self.fs.info(self.path))
        return False

    def children(self) -> list["Location"]:
        """List what lies directly in the folder, sorted. A folder that does not exist is empty."""
        with self.explained("list"), contextlib.suppress(FileNotFoundError):
            return [self.at(path) for path in sorted(self.fs.ls(self.path, detail=False))]
        return []

    def write(self, data: bytes | memoryview, durable: bool = True) -> None:
        """Replace the file. Readers see the old content or the new, never a part.

        With `durable`, the content of a local file reaches the disk before the file appears.
        """
        with self.explained("write"):
            if self.is_local:
                draft = self._write_draft(data, durable)
                os.replace(draft, self.path)
            else:
                self.fs.pipe_file(self.path, bytes(data))

    def create(self, data: bytes) -> bool:
        """Write the file whole, unless it exists. Of racing writers, one gets True. `data` must be unique to each."""
        with self.explained("write"):
            try:
                self._write_exclusively(data)
            except OSError:
                # Servers tell the loser in different ways, and a winner whose reply was lost loses its own retry.
                stored = self.read_if_present()
                if stored is None:
                    raise
                return stored == data
        return True

    def _write_exclusively(self, data: bytes) -> None:
        """Write the file whole, or raise an OSError if it exists."""
        if self.is_local:
            draft = self._write_draft(data, durable=True)
            try:
                # Unlike a rename, a link never replaces a file.
                os.link(draft, self.path)
            finally:
                os.unlink(draft)
        else:
            with self.fs.open(self.path, "xb") as file:
                file.write(data)

    def _write_draft(self, data: bytes | memoryview, durable: bool) -> str:
        """Write a hidden local file beside this one, and return its path."""
        folder = os.path.dirname(self.path)
        os.makedirs(folder, exist_ok=True)
        draft = os.path.join(folder, f".{uuid.uuid4().hex}.draft")
        with open(draft, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        return draft

    def remove(self) -> None:
        """Remove the file, or the folder with all in it."""
        with self.explained("remove"), contextlib.suppress(FileNotFoundError):
            if self.is_local:
                self.fs.rm(self.path, recursive=True)
            else:
                # One by one, because fsspec's bulk removal reads brackets in a path as a pattern.
                for path in self.fs.find(self.path):
                    self.fs.rm_file(path)


def _protocol(url: str) -> str | None:
    """What stands before `://`, or None for a plain path."""
    protocol, separator, _ = url.partition("://")
    return protocol if separator else None


def _require_driver(protocol: str) -> None:
    """Raise, with what to do about it, if fsspec cannot speak the protocol."""
    try:
        fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        hint = f'pip install ".[{_EXTRAS[protocol]}]" in the RoCA folder' if protocol in _EXTRAS else error
        raise InputError(f"{protocol}:// needs another package: {hint}") from None
    except ValueError:
        raise InputError(f"{protocol}:// is not a known kind of storage.") from None
