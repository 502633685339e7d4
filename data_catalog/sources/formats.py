"""The file formats, each with its endings and its reader."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import pyarrow as pa

from data_catalog.sources.compression import peek
from data_catalog.sources.names import ending_of
from data_catalog.sources.readers.arrow import read_ipc, read_parquet, split_parquet
from data_catalog.sources.readers.delimited import cut_delimited, read_delimited
from data_catalog.sources.readers.json_lines import cut_json, read_json
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.readers.tar import read_tar
from roca.errors import InputError

_ZIPPED = re.compile(r"\.zip$", re.IGNORECASE)
_SIGNATURE_BYTES = 512


@dataclass(frozen=True)
class Selection:
    """What is wanted of a file."""

    settings: ReadSettings
    # One of the runs that the format's `split` gave, or None for all rows.
    row_groups: tuple[int, ...] | None = None
    # One of the ranges that the format's `cut` gave, or None for the whole file.
    byte_range: range | None = None
    # Columns that the caller has no use for. A reader skips them where its format allows.
    unneeded: tuple[str, ...] = ()


@dataclass(frozen=True)
class Format:
    name: str
    endings: tuple[str, ...]
    read: Callable[[IO[bytes], Selection], Iterator[pa.Table]]
    # In a folder these are as often notes as data, so they count only where nothing else does.
    ambiguous_endings: tuple[str, ...] = ()
    # A pattern for the first bytes of such a file.
    signature: bytes | None = None
    # For a format that can read some of its rows and columns alone: divides a file into runs of row groups.
    split: Callable[[IO[bytes]], list[tuple[int, ...]]] | None = None
    # For a text format: cuts a file of this size into ranges of whole rows, or into none if that is not safe.
    cut: Callable[[IO[bytes], int, ReadSettings], list[range]] | None = None


def _read_workbook(file: IO[bytes], wanted: Selection) -> Iterator[pa.Table]:
    # openpyxl is slow to import, and few sources need it.
    from data_catalog.sources.readers.workbook import read_workbook

    return read_workbook(file, wanted.settings)


PARQUET = Format(
    name="Parquet",
    endings=("parquet", "pq", "parq"),
    read=lambda file, wanted: read_parquet(file, wanted.row_groups, wanted.unneeded),
    signature=rb"PAR1",
    split=split_parquet,
)
CSV = Format(
    name="CSV",
    endings=("csv", "tsv", "tab", "psv"),
    ambiguous_endings=("txt", "dat", "data"),
    read=lambda file, wanted: read_delimited(file, wanted.settings, wanted.byte_range),
    cut=cut_delimited,
)
JSON_LINES = Format(
    name="JSON Lines",
    endings=("jsonl", "ndjson"),
    read=lambda file, wanted: read_json(file, wanted.settings, may_be_one_object=False, byte_range=wanted.byte_range),
    cut=cut_json,
)
JSON = Format(
    name="JSON",
    endings=(),
    ambiguous_endings=("json",),
    read=lambda file, wanted: read_json(file, wanted.settings, may_be_one_object=True, byte_range=wanted.byte_range),
    cut=cut_json,
    signature=rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:',
)
ARROW = Format(
    name="Arrow",
    endings=("arrow", "arrows", "feather", "ipc"),
    read=lambda file, wanted: read_ipc(file),
    signature=rb"ARROW1|\xff\xff\xff\xff",
)
WORKBOOK = Format(name="xlsx", endings=("xlsx", "xlsm"), read=_read_workbook, signature=rb"PK\x03\x04")
TAR = Format(
    name="tar",
    endings=("tar", "tgz"),
    read=lambda file, wanted: read_tar(file, wanted.settings, wanted.unneeded),
    signature=rb"(?s).{257}ustar",
)
FORMATS = (PARQUET, CSV, JSON_LINES, JSON, ARROW, WORKBOOK, TAR)
FORMAT_NAMES = ", ".join(known.name for known in FORMATS)
_SURE_ENDINGS = {ending for known in FORMATS for ending in known.endings}
_BY_ENDING = {ending: known for known in FORMATS for ending in known.endings + known.ambiguous_endings}
# No text file has these, even in UTF-16.
_BINARY = re.compile(rb"\0\0\0|[\x02-\x08\x0e-\x19]")


def format_of(name: str) -> Format | None:
    """The format of a table that this file's ending may stand for."""
    return _BY_ENDING.get(ending_of(_ZIPPED.sub("", name)))


def has_sure_ending(name: str) -> bool:
    return ending_of(_ZIPPED.sub("", name)) in _SURE_ENDINGS


def is_zip(name: str) -> bool:
    return _ZIPPED.search(name) is not None


def format_in(file: IO[bytes], name: str) -> Format:
    """The format that the ending names or, where it leaves doubt, the one that the first bytes show."""
    named = format_of(name)
    if named and has_sure_ending(name):
        return named
    start = peek(file, _SIGNATURE_BYTES)
    for known in FORMATS:
        if known.signature and re.match(known.signature, start):
            return known
    if start.startswith(b"SQLite format"):
        raise InputError("it is a SQLite database. Say what to read from it, with --table or --query")
    if not named and _BINARY.search(start):
        raise InputError(f"it is in none of the formats that RoCA reads: {FORMAT_NAMES}")
    return named or CSV
