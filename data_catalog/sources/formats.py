"""The file formats, each with its endings and its reader."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import pyarrow as pa

from data_catalog.sources.listing import Shard
from data_catalog.sources.readers.arrow import read_ipc, read_parquet, split_parquet
from data_catalog.sources.readers.delimited import read_delimited
from data_catalog.sources.readers.json_lines import read_json_lines
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.readers.tar import IMAGE_SUFFIXES, read_tar

COMPRESSED = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    """What is wanted of a file."""

    settings: ReadSettings
    # One of the runs that the format's `split` gave, or None for all rows.
    row_groups: tuple[int, ...] | None = None
    # Columns that the caller has no use for. A reader skips them where its format allows.
    unneeded: tuple[str, ...] = ()


@dataclass(frozen=True)
class Format:
    name: str
    endings: tuple[str, ...]
    read: Callable[[IO[bytes], Selection], Iterator[pa.Table]]
    # In a folder these are as often notes as data, so they count only where nothing else does.
    ambiguous_endings: tuple[str, ...] = ()
    # For a format that can read some of its rows and columns alone: divides a file into runs of row groups.
    split: Callable[[IO[bytes]], list[tuple[int, ...]]] | None = None


def _read_workbook(file: IO[bytes], wanted: Selection) -> Iterator[pa.Table]:
    # openpyxl is slow to import, and few sources need it.
    from data_catalog.sources.readers.workbook import read_workbook

    return read_workbook(file, wanted.settings)


FORMATS = (
    Format(
        name="Parquet",
        endings=("parquet", "pq", "parq"),
        read=lambda file, wanted: read_parquet(file, wanted.row_groups, wanted.unneeded),
        split=split_parquet,
    ),
    Format(
        name="CSV",
        endings=("csv", "tsv", "tab", "psv"),
        ambiguous_endings=("txt", "dat", "data"),
        read=lambda file, wanted: read_delimited(file, wanted.settings),
    ),
    Format(
        name="JSON Lines",
        endings=("jsonl", "ndjson"),
        ambiguous_endings=("json",),
        read=lambda file, wanted: read_json_lines(file, wanted.settings),
    ),
    Format(name="Arrow", endings=("arrow", "arrows", "feather", "ipc"), read=lambda file, wanted: read_ipc(file)),
    Format(name="xlsx", endings=("xlsx", "xlsm"), read=_read_workbook),
    Format(
        name="tar",
        endings=("tar", "tgz"),
        read=lambda file, wanted: read_tar(file, wanted.settings, wanted.unneeded),
    ),
)


def format_of(name: str) -> Format | None:
    """The format of a table that this file's ending may stand for."""
    ending = _ending(name)
    return next((known for known in FORMATS if ending in known.endings + known.ambiguous_endings), None)


def is_image(name: str) -> bool:
    return _ending(name) in IMAGE_SUFFIXES


def data_shards(shards: Sequence[Shard]) -> list[Shard]:
    """The shards that hold rows: the tables, or else the images, or else the files with ambiguous endings.

    Beside a table, images are what its paths point to.
    """
    sure_endings = {ending for known in FORMATS for ending in known.endings}
    tables = [shard for shard in shards if _ending(shard.name) in sure_endings]
    if tables:
        return tables
    images = [shard for shard in shards if is_image(shard.name)]
    if images:
        return images
    return [shard for shard in shards if format_of(shard.name)]


def _ending(name: str) -> str:
    return COMPRESSED.sub("", name).rpartition(".")[2].lower()
