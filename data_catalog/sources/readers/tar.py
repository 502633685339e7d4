"""WebDataset tar shards, streamed. Nothing is extracted or unpickled."""

import json
import posixpath
import tarfile
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError
from roca.features.parts import to_table
from roca.limits import MAX_CELL_BYTES, MAX_IMAGE_BYTES

IMAGE_SUFFIXES = ("jpg", "jpeg", "png", "webp", "bmp", "gif", "tif", "tiff", "ppm", "pgm", "avif")
_TEXT_SUFFIXES = ("cls", "cls2", "class", "label", "txt", "text", "id", "index")
_BATCH_SAMPLES = 256


def read_tar(file: IO[bytes], settings: ReadSettings, without: Collection[str]) -> Iterator[pa.Table]:
    """One row per key. `a.jpg` is its column `image`, `a.cls` is `cls`, and `a.json` gives a column per field."""
    with tarfile.open(fileobj=file, mode="r|*") as archive:
        records, seen = [], set()
        for key, members in groupby(_members(archive), key=lambda member: _split(member.name)[0]):
            if key in seen:
                raise InputError(f"the files of {key!r} are not next to each other. Pack it with tar --sort=name")
            seen.add(key)
            record: dict[str, Any] = {}
            for member in members:
                record |= _fields(archive, member, settings, without)
            records.append(record)
            if len(records) == _BATCH_SAMPLES:
                yield to_table(pd.DataFrame(records, dtype=object))
                records = []
        # tarfile takes a cut between two members for the end. A whole archive has a block of zeros there.
        if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise EOFError("the archive has no end marker")
        yield to_table(pd.DataFrame(records, dtype=object))


def _members(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    return (member for member in archive if member.isfile() and not posixpath.basename(member.name).startswith("."))


def _split(name: str) -> tuple[str, str]:
    folder, base = posixpath.split(name)
    stem, _, suffix = base.partition(".")
    return posixpath.join(folder, stem), suffix.lower()


def _fields(
    archive: tarfile.TarFile, member: tarfile.TarInfo, settings: ReadSettings, without: Collection[str]
) -> dict[str, Any]:
    suffix = _split(member.name)[1]
    stem, _, kind = suffix.rpartition(".")
    is_image = kind in IMAGE_SUFFIXES
    if not (is_image or kind in (*_TEXT_SUFFIXES, "json")):
        return {}
    if member.size > (limit := MAX_IMAGE_BYTES if is_image else MAX_CELL_BYTES):
        raise InputError(f"{member.name!r} has {member.size:,} bytes; the limit is {limit:,}")
    column = (stem or "image") if is_image else suffix
    if column in without:
        # A placeholder keeps the row in the table.
        return {column: None}
    content = archive.extractfile(member).read()  # type: ignore[union-attr]
    if is_image:
        return {column: {"bytes": content, "path": member.name}}
    text = content.decode(settings.codec).strip()
    if kind != "json":
        return {column: text}
    try:
        parsed = json.loads(text)
    except ValueError:
        raise InputError(f"{member.name!r} is not valid JSON") from None
    return parsed if isinstance(parsed, dict) else {column: parsed}
