"""A place on any fsspec file system. Its secrets stay out of every message."""

import contextlib
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any
from urllib.parse import urlsplit

import fsspec

from data_catalog.secrets.hiding import Secret, hide, hide_in_name
from data_catalog.secrets.redaction import redact, remove_secrets
from data_catalog.storage import drivers
from data_catalog.storage import errors as storage_errors
from data_catalog.storage.errors import Missing, Refused, StorageUnavailable
from data_catalog.storage.file_info import Details, FileInfo
from data_catalog.storage.opening import Listed, open_for_reading
from data_catalog.storage.scratch import Scratch
from roca.errors import InputError

DRAFT_ENDING = ".draft"
_LONGEST_REASON = 300


@dataclass(frozen=True, repr=False)
class Location:
    """A file or a folder, which need not exist. Build one with `Location.of`.

    It holds no connection, so it can be sent to a worker. Its methods report a failure of storage as Missing, Refused
    or StorageUnavailable.
    """

    url: str
    # fsspec's storage options.
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    # A path on the URL's file system, where it is not the URL's own.
    inner: str | None = None
    # What was substituted into the URL.
    secrets: tuple[Secret, ...] = ()
    # Where a run keeps what it has read of a source.
    scratch: Scratch | None = field(default=None, compare=False)

    @classmethod
    def of(cls, url: str, options: Mapping[str, Any] | None = None, secrets: tuple[Secret, ...] = ()) -> "Location":
        """Build the location of a URL or a local path. Credentials in a cloud's URL move to the storage options."""
        protocol = drivers.protocol_of(url)
        if protocol is None:
            # Workers have working folders of their own.
            url = os.path.abspath(os.path.expanduser(url))
        elif "::" in protocol:
            raise InputError(f"Chained URLs are not supported: {protocol}://...")
        url, credentials = drivers.split_credentials(url)
        return cls(url, {**(options or {}), **credentials}, secrets=secrets)

    def _resolve(self) -> tuple[fsspec.AbstractFileSystem, str]:
        try:
            return drivers.connect(self.url, self.options)
        except InputError:
            raise
        except Exception as error:
            kind = storage_errors.classify(error) or Refused
            raise kind(f"Cannot connect to {self}: {self.reason(error)}") from None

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
    def protocol(self) -> str | None:
        return drivers.protocol_of(self.url)

    @property
    def is_local(self) -> bool:
        return self.protocol in (None, "file", "local")

    @property
    def name(self) -> str:
        return posixpath.basename(redact(self._address).rstrip("/"))

    @property
    def shown_name(self) -> str:
        """The name without secrets."""
        return hide_in_name(self.name, self.secrets)

    @property
    def parent(self) -> "Location":
        return self.at(posixpath.dirname(self.path.rstrip("/")))

    def at(self, path: str) -> "Location":
        """Another path on the same file system, with the same credentials."""
        return replace(self, inner=path)

    def __truediv__(self, name: str) -> "Location":
        return self.at(f"{self.path.rstrip('/')}/{name}")

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"

    def __str__(self) -> str:
        """The whole URL or local path, without secrets."""
        return redact(hide(self._address, self.secrets))

    @property
    def _address(self) -> str:
        if self.inner is None:
            return self.url
        # On a web server, a path is already a whole URL.
        if self.protocol is None or "://" in self.inner:
            return self.inner or self.url
        if self.protocol in drivers.AZURE:
            # The driver's paths leave out the account of container@account.
            _, at, account = urlsplit(self.url).netloc.rpartition("@")
            container, slash, blob = self.inner.partition("/")
            if at:
                return f"{self.protocol}://{container}@{account}{slash}{blob}"
        return f"{self.protocol}://{self.inner}"

    @contextlib.contextmanager
    def explained(self, doing: str) -> Iterator[None]:
        """Turn a library's error into one line without secrets, of the kind that says what to do about it.

        `doing` is the verb in "Cannot read ...".
        """
        try:
            yield
        except (InputError, StorageUnavailable):
            raise
        except Exception as error:
            kind = storage_errors.classify(error)
            if kind is None:
                raise
            raise kind(f"Cannot {doing} {self}: {self.reason(error)}") from None

    def reason(self, error: Exception) -> str:
        """What a library's error says, in one line without secrets."""
        text = remove_secrets(hide(storage_errors.describe(error), self.secrets), self.url, self.options)
        return " ".join(text.split())[:_LONGEST_REASON]

    def open(self) -> contextlib.AbstractContextManager[IO[bytes]]:
        """Open the file for reading."""
        return open_for_reading(self.fs, self.path, lambda: self.explained("read"), listed=None)

    def open_listed(self, size: int, stamp: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        """Open a file that a listing has described."""
        listed = Listed(size, f"{self.url} {self.options} {stamp}", self.scratch)
        return open_for_reading(self.fs, self.path, lambda: self.explained("read"), listed)

    def read(self) -> bytes:
        with self.explained("read"):
            return bytes(self.fs.cat_file(self.path))

    def read_if_present(self) -> bytes | None:
        with contextlib.suppress(Missing):
            return self.read()
        return None

    def details(self) -> Details | None:
        """What storage says about the file or folder, or None if there is none."""
        try:
            with self.explained("read"):
                return self.fs.info(self.path)
        except Missing:
            return None
        except Refused:
            # Credentials for `folder/*` may list the folder, though they may not ask about its bare name.
            with contextlib.suppress(Refused):
                if not self.is_local and self.protocol not in drivers.WEB and self.children():
                    return {"type": "directory"}
            raise

    def exists(self) -> bool:
        return self.details() is not None

    def children(self) -> list["Location"]:
        """List what lies directly in the folder, sorted. A folder that does not exist is empty."""
        with contextlib.suppress(Missing), self.explained("list"):
            return [self.at(path) for path in sorted(self.fs.ls(self.path, detail=False))]
        return []

    def files(self) -> dict[str, FileInfo]:
        """Describe the files that lie directly in the folder, by name."""
        with contextlib.suppress(Missing), self.explained("list"):
            listed = self.fs.ls(self.path, detail=True)
            return {posixpath.basename(each["name"]): FileInfo.of(each) for each in listed if each["type"] == "file"}
        return {}

    def write(self, *chunks: bytes | memoryview, durable: bool = True) -> None:
        """Replace the file by these chunks, end to end. Readers see the old content or the new, never a part.

        With `durable`, the content of a local file reaches the disk before the file appears.
        """
        with self.explained("write"):
            if self.is_local:
                with self._draft(chunks, durable) as draft:
                    os.replace(draft, self.path)
            else:
                self.fs.pipe_file(self.path, b"".join(chunks))

    @contextlib.contextmanager
    def open_for_writing(self) -> Iterator[IO[bytes]]:
        """For more than memory holds. Unlike `write`, it can leave a part of the file."""
        with self.explained("write"):
            self._make_parent()
            with self.fs.open(self.path, "wb") as file:
                yield file
                if self.is_local:
                    file.flush()
                    os.fsync(file.fileno())

    def move(self, target: "Location") -> None:
        """Move a file, or a local folder, within its file system. The target appears whole."""
        with target.explained("write"):
            target._make_parent()
            if self.is_local:
                os.replace(self.path, target.path)
            elif self.fs.async_impl:
                # fsspec's own move would read brackets in a path as a pattern.
                self.fs.cp_file(self.path, target.path)
                self.fs.rm_file(self.path)
            else:
                self.fs.mv(self.path, target.path)

    def _make_parent(self) -> None:
        """An object store has no folders, and would try to make the bucket."""
        if not self.fs.async_impl:
            self.fs.makedirs(self.parent.path, exist_ok=True)

    def create(self, data: bytes) -> bool:
        """Write the file whole, unless it exists. Of racing writers, one gets True. `data` must be unique to each."""
        try:
            with self.explained("write"):
                self._write_exclusively(data)
        except (Refused, StorageUnavailable):
            # Servers tell the loser in different ways, and a winner whose reply was lost loses its own retry.
            stored = self.read_if_present()
            if stored is None:
                raise
            return stored == data
        return True

    def _write_exclusively(self, data: bytes) -> None:
        """Write the file whole, or raise if it exists."""
        if self.is_local:
            with self._draft([data], durable=True) as draft:
                # Unlike a rename, a link never replaces a file.
                os.link(draft, self.path)
        else:
            with self.fs.open(self.path, "xb") as file:
                file.write(data)

    @contextlib.contextmanager
    def _draft(self, chunks: Sequence[bytes | memoryview], durable: bool) -> Iterator[str]:
        """Write a hidden local file beside this one, and yield its path."""
        folder = os.path.dirname(self.path)
        os.makedirs(folder, exist_ok=True)
        draft = os.path.join(folder, f".{uuid.uuid4().hex}{DRAFT_ENDING}")
        try:
            with open(draft, "wb") as file:
                file.writelines(chunks)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            yield draft
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)

    def remove(self) -> None:
        """Remove the file, or the folder with all in it. What someone else removes meanwhile is no obstacle."""
        with contextlib.suppress(Missing), self.explained("remove"):
            if self.is_local and os.path.isdir(self.path):
                shutil.rmtree(self.path, onerror=_raise_unless_gone)
                return
            # One by one, because fsspec's bulk removal reads brackets in a path as a pattern.
            for path in [self.path] if self.is_local else self.fs.find(self.path):
                with contextlib.suppress(Missing), self.explained("remove"):
                    self.fs.rm_file(path)


def _raise_unless_gone(function: object, path: str, failure: tuple[type[BaseException], BaseException, object]) -> None:
    _, error, _ = failure
    if not isinstance(error, FileNotFoundError):
        raise error
