"""Stored data as parts that a worker can read on its own."""

import contextlib
import csv
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import IO, Self
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa
from fsspec.utils import infer_compression

from data_catalog.locations import Location
from data_catalog.sources.listing import Shard
from data_catalog.sources.readers.arrow import read_ipc, read_parquet, split_parquet
from data_catalog.sources.readers.delimited import read_delimited
from data_catalog.sources.readers.json_lines import read_json_lines
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.readers.tar import IMAGE_SUFFIXES, read_tar
from roca.errors import InputError
from roca.features.parts import without_views

_FORMATS = {
    **dict.fromkeys(("parquet", "pq", "parq"), "parquet"),
    **dict.fromkeys(("csv", "tsv", "tab", "psv"), "delimited"),
    **dict.fromkeys(("jsonl", "ndjson"), "json_lines"),
    **dict.fromkeys(("arrow", "arrows", "feather", "ipc"), "ipc"),
    **dict.fromkeys(("xlsx", "xlsm"), "workbook"),
    **dict.fromkeys(("tar", "tgz"), "tar"),
    **dict.fromkeys(IMAGE_SUFFIXES, "image"),
}
# In a folder these are as often notes as data, so they count only where nothing else does.
_LOOSE_FORMATS = {"txt": "delimited", "dat": "delimited", "data": "delimited", "json": "json_lines"}
_COMPRESSED = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_DAMAGE = (pa.ArrowException, EOFError, csv.Error, tarfile.TarError, zipfile.BadZipFile, zlib.error, ParseError)
_IMAGES_PER_PART = 1024


class DamagedShard(InputError):
    """A shard is damaged, as opposed to being read with the wrong settings."""


def format_of(name: str, ambiguous_too: bool = False) -> str | None:
    suffix = _COMPRESSED.sub("", name).rpartition(".")[2].lower()
    return _FORMATS.get(suffix) or (_LOOSE_FORMATS.get(suffix) if ambiguous_too else None)


@dataclass(frozen=True)
class FilePart:
    shard: Shard
    format: str
    settings: ReadSettings
    row_groups: tuple[int, ...] | None = None
    # Columns that the caller has no use for. A reader skips them where its format allows.
    unneeded: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.shard.name

    @property
    def folder(self) -> Location:
        return self.shard.location.parent

    def split(self) -> list[Self]:
        if self.format != "parquet":
            return [self]
        with self._open() as file:
            return [replace(self, row_groups=groups) for groups in split_parquet(file)]

    def tables(self) -> Iterator[pa.Table]:
        with self._open() as file:
            for table in self._read(file):
                for column, value in self.shard.partition_values.items():
                    if column not in table.column_names:
                        table = table.append_column(column, _repeated(value, table.num_rows))
                yield without_views(table)

    def _read(self, file: IO[bytes]) -> Iterator[pa.Table]:
        match self.format:
            case "parquet":
                return read_parquet(file, self.row_groups, self.unneeded)
            case "ipc":
                return read_ipc(file)
            case "tar":
                return read_tar(file, self.settings, self.unneeded)
            case "json_lines":
                return read_json_lines(file, self.settings)
            case "workbook":
                # openpyxl is slow to import, and few sources need it.
                from data_catalog.sources.readers.workbook import read_workbook

                return read_workbook(file, self.settings)
        return read_delimited(file, self.settings)

    @contextlib.contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        if self.shard.size == 0:
            raise self._damaged("it has no bytes")
        compression = infer_compression(self.name.lower()) if _COMPRESSED.search(self.name) else None
        with self.shard.location.open(compression) as file:
            try:
                yield file
            except InputError as error:
                raise InputError(f"Cannot read {self.name}: {str(error).rstrip('.')}.") from None
            except (UnicodeError, OSError, *_DAMAGE) as error:
                if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                    raise InputError(
                        f"{self.name} is not {self.settings.encoding.upper()} text. "
                        "Name its encoding, for example with --encoding cp1252 or --encoding utf-16."
                    ) from None
                # Arrow and gzip report damage as an OSError without a number; storage gives one, or a subclass.
                if isinstance(error, OSError) and (
                    error.errno or type(error).__name__ not in ("OSError", "BadGzipFile")
                ):
                    raise
                raise self._damaged(" ".join(str(error).split())[:200]) from None

    def _damaged(self, reason: str) -> DamagedShard:
        return DamagedShard(
            f"{self.name} is damaged or incomplete ({reason.rstrip('.')}). --skip-bad-shards leaves it out."
        )


@dataclass(frozen=True)
class ImageFolderPart:
    """Some images of one class's folder, as a table of paths and labels."""

    folder: Location
    paths: tuple[str, ...]
    label: str | None
    unneeded: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.label or "."

    def tables(self) -> Iterator[pa.Table]:
        yield pa.table({"image": self.paths, "label": _repeated(self.label, len(self.paths))})


StoredPart = FilePart | ImageFolderPart


def image_folder_parts(root: Location, images: list[Shard]) -> list[ImageFolderPart]:
    """An image's class is the folder that holds it."""
    parts = []
    for folder, shards in groupby(images, key=lambda shard: shard.name.rpartition("/")[0]):
        label = folder.rpartition("/")[2].removeprefix("label=") or None
        paths: list[str] = []
        for shard in shards:
            # Cut by name, not by count, so that a new image changes one part and the others stay cached.
            if paths and zlib.crc32(shard.name.encode()) % _IMAGES_PER_PART == 0:
                parts.append(ImageFolderPart(root, tuple(paths), label))
                paths = []
            paths.append(shard.name)
        parts.append(ImageFolderPart(root, tuple(paths), label))
    return parts


def _repeated(value: str | None, rows: int) -> pa.Array:
    """As a dictionary, which marks the value as text even where it looks like a number."""
    if value is None:
        return pa.nulls(rows)
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value])
