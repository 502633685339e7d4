"""Files as parts that a worker can read on its own."""

import contextlib
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import IO, Self, TypeVar
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

from data_catalog.sources.compression import decompressed
from data_catalog.sources.formats import Selection, format_in, format_of, has_sure_ending
from data_catalog.sources.image_classes import LABEL, FolderClasses
from data_catalog.sources.listing import Shard
from data_catalog.sources.readers.byte_ranges import CUTTABLE_ENCODINGS
from data_catalog.storage.errors import Damaged
from data_catalog.storage.locations import Location
from roca.errors import InputError
from roca.table.plain_types import plain_tables

T = TypeVar("T")
_MAX_REASON_LENGTH = 200
_NEVER_SPLIT_BYTES = 1 << 20
# On average.
_IMAGES_PER_PART = 1024


@dataclass(frozen=True)
class FilePart:
    """A table in a file, or some of its row groups."""

    shard: Shard
    wanted: Selection
    # Its path in the shard, if that is a zip archive.
    member: str | None = None

    @property
    def name(self) -> str:
        return f"{self.shard.name}/{self.member}" if self.member else self.shard.name

    @property
    def folder(self) -> Location:
        return self.shard.location.parent

    @property
    def root(self) -> Location:
        folder = self.folder
        for _ in range(self.shard.name.count("/")):
            folder = folder.parent
        return folder

    def without(self, columns: Sequence[str]) -> Self:
        return replace(self, wanted=replace(self.wanted, unneeded=tuple(columns)))

    def split(self) -> list[Self]:
        named = format_of(self.name)
        is_one_piece = 0 < self.shard.size <= _NEVER_SPLIT_BYTES
        if self.member or is_one_piece or (has_sure_ending(self.name) and named and not named.split):
            return [self]
        with self._open() as file:
            split = format_in(file, self.name).split
            runs = split(file) if split else [None]
        return [replace(self, wanted=replace(self.wanted, row_groups=run)) for run in runs]

    def byte_ranges(self) -> list[range]:
        """Those into which the file can be cut. A compressed file can only be read from its start."""
        settings = self.wanted.settings
        with self.open_shard() as file, decompressed(file) as content:
            if self.member or content is not file or settings.encoding not in CUTTABLE_ENCODINGS:
                return []
            cut = format_in(file, self.name).cut
            return cut(file, self.shard.size, settings) if cut else []

    def tables(self) -> Iterator[pa.Table]:
        with contextlib.closing(self.delivered_tables()) as delivered:
            for table in delivered:
                yield from plain_tables(table)

    def delivered_tables(self) -> Generator[pa.Table, None, None]:
        """The rows as the file has them, with the columns that its folders name."""
        with contextlib.closing(self.stored_tables()) as stored:
            for table in stored:
                for column, value in self.shard.partition_values.items():
                    if column not in table.column_names:
                        table = table.append_column(column, _repeated(value, table.num_rows))
                yield table

    def stored_tables(self) -> Generator[pa.Table, None, None]:
        """The rows with the columns and the types that the file has."""
        return self.read_with(self._read)

    def read_with(self, reader: Callable[[IO[bytes]], Iterator[T]]) -> Generator[T, None, None]:
        with self._open() as file:
            yield from reader(file)

    def _read(self, file: IO[bytes]) -> Iterator[pa.Table]:
        return format_in(file, self.name).read(file, self.wanted)

    def first_columns(self) -> list[str]:
        with contextlib.closing(self.tables()) as tables:  # type: ignore[type-var]
            return next((table.column_names for table in tables if table.num_columns), [])

    @contextlib.contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with self.open_shard() as file, contextlib.ExitStack() as stack:
            if self.member:
                file = stack.enter_context(stack.enter_context(ZipFile(file)).open(self.member))
            yield stack.enter_context(decompressed(file))

    @contextlib.contextmanager
    def open_shard(self) -> Iterator[IO[bytes]]:
        """Open the file as it is stored. What its reader raises becomes a message that names the file and the cause."""
        if self.shard.size == 0:
            raise self._damaged("it has no bytes")
        with self.shard.location.open_listed(self.shard.size, self.shard.stamp) as file:
            try:
                yield file
            except MemoryError:
                raise InputError(f"Cannot read {self.name}: it needs more memory than there is.") from None
            except InputError as error:
                raise InputError(f"Cannot read {self.name}: {str(error).rstrip('.')}.") from None
            except Exception as error:
                if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                    raise self._wrong_encoding() from None
                # A parser may raise anything. If storage was the cause, `Location.open` raises that in place of this.
                raise self._damaged(str(error) or type(error).__name__) from None

    def _wrong_encoding(self) -> InputError:
        return InputError(
            f"{self.name} is not {self.wanted.settings.encoding.upper()} text. "
            "Name its encoding, for example with --encoding cp1252 or --encoding utf-16."
        )

    def _damaged(self, reason: str) -> Damaged:
        one_line = " ".join(reason.split())[:_MAX_REASON_LENGTH].rstrip(".")
        return Damaged(f"{self.name} is damaged or incomplete ({one_line}). --skip-bad-shards leaves it out.")


@dataclass(frozen=True)
class ImageFolderPart:
    """Some images of one class's folder, as a table of paths and labels."""

    folder: Location
    paths: tuple[str, ...]
    label: str | None

    @property
    def name(self) -> str:
        return self.label or "."

    @property
    def root(self) -> Location:
        return self.folder

    def without(self, columns: Sequence[str]) -> Self:
        return self

    def tables(self) -> Iterator[pa.Table]:
        yield pa.table({"image": self.paths, LABEL: _repeated(self.label, len(self.paths))})


def image_folder_parts(root: Location, images: Sequence[Shard], classes: FolderClasses) -> list[ImageFolderPart]:
    """Group the images of each folder into parts."""
    parts = []
    for folder, shards in groupby(images, key=lambda shard: shard.name.rpartition("/")[0]):
        label = classes.by_folder[folder]
        paths: list[str] = []
        for shard in shards:
            # Cut by name, not by count, so that a new image changes one part and the others stay cached.
            starts_a_part = zlib.crc32(shard.name.encode()) % _IMAGES_PER_PART == 0
            if paths and starts_a_part:
                parts.append(ImageFolderPart(root, tuple(paths), label))
                paths = []
            paths.append(shard.name)
        parts.append(ImageFolderPart(root, tuple(paths), label))
    return parts


def _repeated(value: str | None, rows: int) -> pa.Array:
    """A constant column. It is a dictionary, which marks the value as text even where it looks like a number."""
    if value is None:
        return pa.nulls(rows)
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value])
