"""Tar archives: WebDataset shards, or folders of images. Nothing is extracted or unpickled."""

import io
import json
import posixpath
import tarfile
from collections.abc import Collection, Iterator
from itertools import groupby, islice
from typing import IO

import numpy as np
import pyarrow as pa

from data_catalog.sources.names import IMAGE_SUFFIXES, is_hidden, is_image, is_made_by_a_tool
from data_catalog.sources.readers.image_archive import BATCH_BYTES, BATCH_SAMPLES, read_image_archive
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.readers.records import records_to_tables
from roca.errors import InputError, quote_names
from roca.limits import MAX_CELL_BYTES, MAX_IMAGE_BYTES, MAX_VECTOR_LENGTH
from roca.table.parts import with_note

_TEXT_SUFFIXES = ("cls", "cls2", "class", "label", "txt", "text", "id", "index", "json")
_TABLE_SUFFIXES = ("csv", "tsv", "parquet", "jsonl")
_ARRAY_SUFFIX = "npy"
_FIRST_FILES = 16

# A row's values by column.
_Record = dict[str, object]


def read_tar(file: IO[bytes], settings: ReadSettings, without: Collection[str]) -> Iterator[pa.Table]:
    """Read one row per key. `a.jpg` is its column `image`, `a.cls` is `cls`, and `a.json` gives a column per field."""
    archive = _Archive(file)
    if _holds_folders_of_images(archive):
        sizes = {name: member.size for name, member in archive.files() if is_image(name) and not is_hidden(name)}
        yield from read_image_archive(sizes, archive.read, settings, without)
    else:
        yield from _TarRecords(archive, settings, without).tables()


def members_by_row(file: IO[bytes]) -> Iterator[tuple[int, str, bytes | None]]:
    """Yield each member's name and content, after the number of the row that `read_tar` makes of it."""
    archive = _Archive(file)
    if _holds_folders_of_images(archive):
        images = dict.fromkeys(name for name, _ in archive.files() if is_image(name) and not is_hidden(name))
        yield from ((row, name, archive.read(name)) for row, name in enumerate(images))
        return
    for row, (_, files) in enumerate(groupby(archive.files(), key=lambda file: _sample_key(file[0]))):
        yield from ((row, name, archive.read(name)) for name, _ in files)


class _Archive:
    """A tar file that is read from start to end, but for its links, whose content came earlier."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._tar = tarfile.TarFile(fileobj=file)
        self._members: dict[str, tarfile.TarInfo] = {}

    def files(self) -> Iterator[tuple[str, tarfile.TarInfo]]:
        for member in self._tar:
            name = posixpath.normpath(member.name)
            if member.isfile() or member.islnk() or member.issym():
                self._members[name] = self._target_of(member)
                if not is_made_by_a_tool(name):
                    yield name, self._members[name]
        # tarfile takes a cut between two members for the end. A whole archive has a block of zeros there.
        self._file.seek(self._tar.offset)
        if self._file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("the archive has no end marker")

    def _target_of(self, member: tarfile.TarInfo) -> tarfile.TarInfo:
        if member.isfile():
            return member
        folder = posixpath.dirname(member.name) if member.issym() else ""
        return self._members.get(posixpath.normpath(posixpath.join(folder, member.linkname)), member)

    def read(self, name: str) -> bytes | None:
        """It is None for a link that leads to nothing before it."""
        member = self._members[name]
        return self._tar.extractfile(member).read() if member.isfile() else None  # type: ignore[union-attr]


def _holds_folders_of_images(archive: _Archive) -> bool:
    """Whether images lie in folders, with no file beside each that could give its class."""
    in_folders = [name for name, _ in islice(archive.files(), _FIRST_FILES) if "/" in name]
    keys = {_sample_key(name) for name in in_folders if is_image(name)}
    if not keys or any(_sample_key(name) in keys for name in in_folders if not is_image(name)):
        return False
    return len({posixpath.dirname(name) for name, _ in archive.files() if is_image(name)}) > 1


class _TarRecords:
    """Merges each run of files that share a key into one row."""

    def __init__(self, archive: _Archive, settings: ReadSettings, without: Collection[str]) -> None:
        self._archive = archive
        self._settings = settings
        self._without = without
        self._unread_fields: set[str] = set()
        self._batch_bytes = 0

    def tables(self) -> Iterator[pa.Table]:
        records = []
        seen_keys = set()
        for key, files in groupby(self._archive.files(), key=lambda file: _sample_key(file[0])):
            if key in seen_keys:
                raise InputError(f"the files of {key!r} are not next to each other. Pack it with tar --sort=name")
            seen_keys.add(key)
            record: _Record = {}
            for name, member in files:
                record |= self._read_member(name, member.size)
            records.append(record)
            if len(records) == BATCH_SAMPLES or self._batch_bytes > BATCH_BYTES:
                yield from self._as_tables(records)
                records = []
                self._batch_bytes = 0
        yield from self._as_tables(records)

    def _as_tables(self, records: list[_Record]) -> Iterator[pa.Table]:
        unread = sorted(self._unread_fields)
        if records and not any(records) and set(unread) & set(_TABLE_SUFFIXES):
            raise InputError("it holds tables, and not WebDataset samples. Unpack it first")
        for table in records_to_tables(records):
            yield with_note(table, f"The tar members {quote_names(unread)} were not read.") if unread else table

    def _read_member(self, name: str, size: int) -> _Record:
        """Read the values that one file adds to its row. A file of an unknown kind adds none."""
        # "left.jpg" for "train/a.left.jpg".
        field = posixpath.basename(name).partition(".")[2].lower()
        before_suffix, _, suffix = field.rpartition(".")
        column = field
        max_bytes = MAX_CELL_BYTES
        if suffix in IMAGE_SUFFIXES:
            column = before_suffix or "image"
            max_bytes = MAX_IMAGE_BYTES
        elif suffix not in _TEXT_SUFFIXES and (suffix != _ARRAY_SUFFIX or size > max_bytes):
            self._unread_fields.add(field)
            return {}
        if size > max_bytes:
            raise InputError(f"{name!r} has {size:,} bytes; the limit is {max_bytes:,}")
        self._batch_bytes += size
        if column in self._without:
            # A placeholder keeps the row in the table.
            return {column: None}

        content = self._archive.read(name)
        if suffix in IMAGE_SUFFIXES:
            return {column: {"bytes": content, "path": name}}
        if content is None:
            return {column: None}
        if suffix == _ARRAY_SUFFIX:
            return self._read_array(column, content)
        text = content.decode(self._settings.codec).strip()
        return _parse_json(name, column, text) if suffix == "json" else {column: text}

    def _read_array(self, column: str, content: bytes) -> _Record:
        try:
            array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        except ValueError:
            array = None
        if array is None or array.dtype.kind not in "biuf" or array.size > MAX_VECTOR_LENGTH:
            self._unread_fields.add(column)
            return {}
        return {column: array.item() if array.size == 1 else array.ravel().astype(float)}


def _parse_json(name: str, column: str, text: str) -> _Record:
    try:
        parsed = json.loads(text)
    except ValueError:
        raise InputError(f"{name!r} is not valid JSON") from None
    return parsed if isinstance(parsed, dict) else {column: parsed}


def _sample_key(name: str) -> str:
    """The path up to the first dot of the file's name: `train/a` for `train/a.left.jpg`."""
    folder, file_name = posixpath.split(name)
    stem, _, _ = file_name.partition(".")
    return posixpath.join(folder, stem)
