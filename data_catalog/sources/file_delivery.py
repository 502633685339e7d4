"""A delivery that is a set of files."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from data_catalog.locations import Location
from data_catalog.sources.formats import FORMATS, Selection, data_shards, format_of, is_image
from data_catalog.sources.listing import Shard
from data_catalog.sources.parts import FilePart, image_folder_parts
from data_catalog.sources.protocol import Effort, Split, StoredPart
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.storage_errors import Damaged
from roca.errors import InputError, quote_names
from roca.executor import Map
from roca.features.summary import DAMAGED

# One process reads this much in a few seconds: whole, or where a single column can be read alone.
SMALL_BYTES = 32 << 20
_COLUMNAR_BYTES = 2 << 30
_FEW_SHARDS = 100
_MAX_SKIPPED_NAMED = 100


@dataclass(frozen=True)
class FileDelivery:
    name: str | None
    # The folder that the shards' names are relative to.
    root: Location
    shards: Sequence[Shard]
    covers: Mapping[str, str]
    read: ReadSettings
    # Lists the files that would make up this delivery now.
    list_again: Callable[[], Sequence[Shard]]

    @functools.cached_property
    def stamps(self) -> dict[str, str]:
        return stamps_of(self.shards)

    @property
    def effort(self) -> Effort:
        # Until they are embedded, images are only a list of paths.
        if self._is_image_folder:
            return "small"
        if len(self._data) > _FEW_SHARDS:
            return "large"
        size = sum(shard.size for shard in self._data)
        if size <= SMALL_BYTES:
            return "small"
        if size <= _COLUMNAR_BYTES and all(file.format.split for file in self._files()):
            return "columnar"
        return "large"

    def first_batches(self) -> Iterator[tuple[StoredPart, pa.Table]]:
        parts = image_folder_parts(self.root, self._data) if self._is_image_folder else self._files()
        damaged = 0
        for part in parts:
            try:
                for table in part.tables():
                    yield part, table
            except Damaged:
                if not self.read.skip_bad_shards:
                    raise
                damaged += 1
        if damaged == len(parts):
            raise self._all_damaged()

    def split(self, run: Map) -> Split:
        others = [shard.name for shard in self.shards if shard.name not in self.stamps]
        skipped = dict.fromkeys(others[:_MAX_SKIPPED_NAMED], "not a data format")
        if self._is_image_folder:
            return Split(image_folder_parts(self.root, self._data), skipped)
        files = self._files()
        parts = []
        for file, pieces in zip(files, run(_split_file, files), strict=True):
            parts += pieces
            if not pieces:
                skipped[file.name] = DAMAGED
        if not parts:
            raise self._all_damaged()
        return Split(parts, skipped)

    def check_unchanged(self) -> None:
        differences = stamps_of(self.list_again()).items() ^ self.stamps.items()
        changed = sorted({name for name, _ in differences})
        if changed:
            raise InputError(
                f"{quote_names(changed)} changed during the audit, so nothing was published. "
                "Run it again when the delivery is complete, or require a marker file in the catalog."
            )

    @functools.cached_property
    def _data(self) -> list[Shard]:
        data = data_shards(self.shards)
        if data:
            return data
        formats = ", ".join(known.name for known in FORMATS)
        found = f"It holds {quote_names(shard.name for shard in self.shards)}." if self.shards else "Nothing matches."
        raise InputError(f"No {formats} or image files in {self.root}. {found}")

    @property
    def _is_image_folder(self) -> bool:
        return format_of(self._data[0].name) is None

    def _files(self) -> list[FilePart]:
        return [FilePart(shard, Selection(self.read)) for shard in self._data]

    def _all_damaged(self) -> InputError:
        return InputError(f"Every shard in {self.root} is damaged or incomplete.")


def stamps_of(shards: Sequence[Shard]) -> dict[str, str]:
    """The stamps of the files that can hold data. A log or a note beside them changes nothing."""
    data = {shard.name for shard in data_shards(shards)}
    return {shard.name: shard.stamp for shard in shards if shard.name in data or is_image(shard.name)}


def _split_file(file: FilePart) -> list[FilePart]:
    """The file's parts, or none if it is damaged and may be skipped."""
    if not file.wanted.settings.skip_bad_shards:
        return file.split()
    try:
        # Damage can lie anywhere, and half a shard must not count.
        for _ in file.tables():
            pass
        return file.split()
    except Damaged:
        return []
