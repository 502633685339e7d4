"""A place on any fsspec file system. Its secrets stay out of every message."""

import contextlib
import errno
import os
import posixpath
import re
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import IO, Any
from urllib.parse import unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem

from data_catalog.redaction import USER_INFO, redact, remove_secrets
from roca.errors import InputError

_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "abfs": "azure", "abfss": "azure", "az": "azure"}
_LASTING = {errno.EROFS, errno.ENOTDIR, errno.EISDIR, errno.ENOSPC, errno.ENAMETOOLONG, errno.EINVAL, errno.EEXIST}


class StorageUnavailable(OSError):
    """Storage failed in a way that may pass, so the work is worth another try."""


@dataclass(frozen=True)
class Location:
    url: str = field(repr=False)
    options: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    # A path on the URL's file system, where it is not the URL's own.
    inner: str | None = None

    @classmethod
    def of(cls, url: str, options: Mapping[str, Any] | None = None) -> "Location":
        options = dict(options or {})
        if "::" in url.partition("://")[0] and "://" in url:
            raise InputError(f"Chained URLs are not supported: {url.partition('://')[0]}://...")
        if "://" not in url:
            # Workers have working folders of their own.
            url = os.path.abspath(os.path.expanduser(url))
        elif url.startswith(("s3://", "s3a://")) and (keys := USER_INFO.search(url)):
            options, url = options | {"key": unquote(keys[1]), "secret": unquote(keys[2] or "")}, redact(url)
        return cls(url, options)

    def _resolve(self) -> tuple[Any, str]:
        protocol = self.url.partition("://")[0] if "://" in self.url else "file"
        try:
            fsspec.get_filesystem_class(protocol)
        except ImportError as error:
            hint = f'pip install ".[{_EXTRAS[protocol]}]" in the RoCA folder' if protocol in _EXTRAS else error
            raise InputError(f"{protocol}:// needs another package: {hint}") from None
        except ValueError:
            raise InputError(f"{protocol}:// is not a known kind of storage.") from None
        # A cached listing would hide what other writers have just published.
        return fsspec.core.url_to_fs(self.url, **{"use_listings_cache": False, **self.options})

    @property
    def fs(self) -> Any:
        return self._resolve()[0]

    @property
    def path(self) -> str:
        return self.inner if self.inner is not None else self._resolve()[1]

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
        return replace(self, inner=path)

    def __truediv__(self, name: str) -> "Location":
        return self.at(f"{self.path.rstrip('/')}/{name}")

    def __str__(self) -> str:
        if self.inner is None or "://" not in self.url:
            return redact(self.inner or self.url)
        return redact(self.inner if "://" in self.inner else f"{self.url.partition('://')[0]}://{self.inner}")

    @contextlib.contextmanager
    def explained(self, doing: str) -> Iterator[None]:
        """Turn a storage error into one line without secrets, and say whether another try may help."""
        try:
            yield
        except (InputError, StorageUnavailable):
            raise
        except Exception as error:
            source = type(error).__module__.partition(".")[0]
            if not isinstance(error, OSError) and source not in ("botocore", "aiohttp", "gcsfs", "google", "azure"):
                raise
            reason = " ".join(
                remove_secrets(getattr(error, "strerror", None) or str(error), self.url, self.options).split()
            )
            if isinstance(error, FileNotFoundError):
                reason = "the bucket does not exist" if "bucket" in reason.lower() else "it does not exist"
            message = f"Cannot {doing} {self}: {reason or type(error).__name__}"
            raise (InputError if _is_lasting(error) else StorageUnavailable)(message) from None

    @contextlib.contextmanager
    def open(self, compression: str | None = None) -> Iterator[IO[bytes]]:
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
        with self.explained("list"), contextlib.suppress(FileNotFoundError):
            return [self.at(path) for path in sorted(self.fs.ls(self.path, detail=False))]
        return []

    def write(self, data: bytes | memoryview, durable: bool = True) -> None:
        """Replace the file. Readers see the old content or the new, never a part."""
        with self.explained("write"):
            if self.is_local:
                os.replace(self._draft(data, durable), self.path)
            else:
                self.fs.pipe_file(self.path, bytes(data))

    def create(self, data: bytes) -> bool:
        """Write the file whole, unless it exists. Of racing writers, one gets True. `data` must be unique to each."""
        with self.explained("write"):
            try:
                if self.is_local:
                    draft = self._draft(data, durable=True)
                    try:
                        os.link(draft, self.path)
                    finally:
                        os.unlink(draft)
                else:
                    with self.fs.open(self.path, "xb") as file:
                        file.write(data)
            except OSError:
                # Servers tell the loser in different ways, and a winner whose reply was lost loses its own retry.
                if (winner := self.read_if_present()) is None:
                    raise
                return winner == data
        return True

    def _draft(self, data: bytes | memoryview, durable: bool) -> str:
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


def _is_lasting(error: Exception) -> bool:
    if isinstance(error, FileNotFoundError | PermissionError) or getattr(error, "errno", None) in _LASTING:
        return True
    refused = getattr(error, "status", None) in (400, 401, 403, 404)
    return refused or bool(re.search("Credential|Authentication|Validation", type(error).__name__))
