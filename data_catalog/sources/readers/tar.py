"""WebDataset tar shards, streamed. Nothing is extracted or unpickled."""

import json
import posixpath
import tarfile
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import IO

import pyarrow as pa

from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.readers.records import records_to_tables
from roca.errors import InputError
from roca.limits import MAX_CELL_BYTES, MAX_IMAGE_BYTES

IMAGE_SUFFIXES = ("jpg", "jpeg", "png", "webp", "bmp", "gif", "tif", "tiff", "ppm", "pgm", "avif")
_TEXT_SUFFIXES = ("cls", "cls2", "class", "label", "txt", "text", "id", "index", "json")
# Few, because each may hold an image.
_BATCH_SAMPLES = 256
_BATCH_BYTES = 256 << 20

# A row's values by column.
_Record = dict[str, object]


def read_tar(file: IO[bytes], settings: ReadSettings, without: Collection[str]) -> Iterator[pa.Table]:
    """Read one row per key. `a.jpg` is its column `image`, `a.cls` is `cls`, and `a.json` gives a column per field."""
    with tarfile.open(fileobj=file, mode="r|*") as archive:
        records = []
        batch_start = 0
        for record in _read_samples(archive, settings, without):
            records.append(record)
            if len(records) == _BATCH_SAMPLES or archive.offset - batch_start > _BATCH_BYTES:
                batch_start = archive.offset
                yield from records_to_tables(records)
                records = []
        # tarfile takes a cut between two members for the end. A whole archive has a block of zeros there.
        if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise EOFError("the archive has no end marker")
        yield from records_to_tables(records)


def _read_samples(archive: tarfile.TarFile, settings: ReadSettings, without: Collection[str]) -> Iterator[_Record]:
    """Merge each run of files that share a key into one record."""
    seen_keys = set()
    for key, members in groupby(_visible_files(archive), key=_sample_key):
        if key in seen_keys:
            raise InputError(f"the files of {key!r} are not next to each other. Pack it with tar --sort=name")
        seen_keys.add(key)
        record: _Record = {}
        for member in members:
            record |= _read_member(archive, member, settings, without)
        yield record


def _visible_files(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    for member in archive:
        if member.isfile() and not posixpath.basename(member.name).startswith("."):
            yield member


def _sample_key(member: tarfile.TarInfo) -> str:
    """The path up to the first dot of the file's name: `train/a` for `train/a.left.jpg`."""
    folder, file_name = posixpath.split(member.name)
    stem, _, _ = file_name.partition(".")
    return posixpath.join(folder, stem)


def _field_name(member: tarfile.TarInfo) -> str:
    """What follows the key, in lower case: `left.jpg` for `train/a.left.jpg`."""
    _, _, field = posixpath.basename(member.name).partition(".")
    return field.lower()


def _read_member(
    archive: tarfile.TarFile, member: tarfile.TarInfo, settings: ReadSettings, without: Collection[str]
) -> _Record:
    """Read the values that one file adds to its row. A file of an unknown kind adds none."""
    field = _field_name(member)
    before_suffix, _, suffix = field.rpartition(".")
    if suffix in IMAGE_SUFFIXES:
        column = before_suffix or "image"
        max_bytes = MAX_IMAGE_BYTES
    elif suffix in _TEXT_SUFFIXES:
        column = field
        max_bytes = MAX_CELL_BYTES
    else:
        return {}
    if member.size > max_bytes:
        raise InputError(f"{member.name!r} has {member.size:,} bytes; the limit is {max_bytes:,}")
    if column in without:
        # A placeholder keeps the row in the table.
        return {column: None}

    content = archive.extractfile(member).read()  # type: ignore[union-attr]
    if suffix in IMAGE_SUFFIXES:
        return {column: {"bytes": content, "path": member.name}}
    text = content.decode(settings.codec).strip()
    if suffix != "json":
        return {column: text}
    try:
        parsed = json.loads(text)
    except ValueError:
        raise InputError(f"{member.name!r} is not valid JSON") from None
    return parsed if isinstance(parsed, dict) else {column: parsed}
