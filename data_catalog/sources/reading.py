"""From a list of shards to parts that can be read, with the label and any image or text column found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from data_catalog.catalog.entry import Entry
from data_catalog.locations import Location
from data_catalog.sources.contents import find_media_column
from data_catalog.sources.listing import Shard, list_source
from data_catalog.sources.parts import DamagedShard, FilePart, StoredPart, format_of, image_folder_parts
from roca.checks.paper.bootstraps import cluster_count
from roca.errors import InputError, quote_names
from roca.executor import Map, map_here
from roca.features.dataset import Dataset, MediaColumn, read_dataset
from roca.features.labels import find_classes, has_too_many_classes
from roca.features.parts import MemoryPart, check_column_names, columns_like, find_column
from roca.features.profile import Profile, profile_part
from roca.features.summary import DAMAGED
from roca.features.values import kind_of, parse_numbers

_SMALL_BYTES = 32 << 20
_LABEL_CHECK_BYTES = 2 << 30
_LABEL_CHECK_SHARDS = 100
_FIRST_BATCHES = 32


@dataclass(frozen=True)
class Source:
    # Stored parts or, once images or text are embedded, parts that give their vectors.
    parts: Sequence[Any]
    label: str | None
    media: MediaColumn | None
    skipped: dict[str, str]
    unreadable: int = 0

    def understand(self, entry: Entry, run: Map = map_here) -> Dataset:
        dataset = read_dataset(self.parts, self.label, entry.columns, entry.test, run, self.media)
        rows = dataset.summary.left_out.rows | ({"could not be embedded": self.unreadable} if self.unreadable else {})
        left_out = dataset.summary.left_out.model_copy(update={"files": self.skipped, "rows": rows})
        return replace(dataset, summary=dataset.summary.model_copy(update={"left_out": left_out}))


def data_shards(shards: Sequence[Shard]) -> dict[Shard, str]:
    """The shards that hold rows, with their formats. Beside a table, images are what its paths point to."""
    for ambiguous_too in (False, True):
        formats = {shard: format_of(shard.name, ambiguous_too) for shard in shards}
        if known := {shard: kind for shard, kind in formats.items() if kind}:
            return {shard: kind for shard, kind in known.items() if kind != "image"} or known
    return {}


def open_source(
    root: Location, shards: Sequence[Shard], entry: Entry, run: Map = map_here, needs_label: bool = True
) -> Source:
    formats = data_shards(shards)
    if not formats:
        found = f"It holds {quote_names(shard.name for shard in shards)}." if shards else "Nothing matches."
        raise InputError(f"No Parquet, CSV, JSON Lines, Arrow, xlsx, tar or image files in {root}. {found}")
    others = [shard.name for shard in shards if shard not in formats and format_of(shard.name) != "image"]
    skipped = dict.fromkeys(others[:100], "not a data format")
    parts: list[StoredPart] = []
    if "image" in formats.values():
        parts += image_folder_parts(root, list(formats))
    else:
        files = [FilePart(shard, kind, entry.read) for shard, kind in formats.items()]
        for file, pieces in zip(files, run(_split, files), strict=True):
            if pieces:
                parts += pieces
            else:
                skipped[file.name] = DAMAGED
    if not parts:
        raise InputError(f"Every shard in {root} is damaged or incomplete.")
    first, table = _first_rows(parts)
    label = None
    if needs_label or columns_like(entry.label, table.column_names):
        label = find_column(entry.label, table.column_names)
    return Source(parts, label, find_media_column(first, table, label, entry), skipped)


def _split(file: FilePart) -> list[FilePart]:
    try:
        if file.settings.skip_bad_shards:
            # Damage can lie anywhere, and half a shard must not count.
            for _ in file.tables():
                pass
        return file.split()
    except DamagedShard:
        if not file.settings.skip_bad_shards:
            raise
        return []


def _first_rows(parts: Sequence[StoredPart]) -> tuple[StoredPart, pa.Table]:
    for part in parts:
        for table in part.tables():
            if table.num_rows:
                check_column_names(table.column_names, part.name)
                return part, table
    raise InputError("The data has no rows.")


def check_early(root: Location, shards: Sequence[Shard], entry: Entry) -> MediaColumn | None:
    """Raise the errors that can be known cheaply, before any server starts."""
    formats = data_shards(shards)
    size = sum(shard.size for shard in formats)
    if (size <= _SMALL_BYTES and len(formats) <= _LABEL_CHECK_SHARDS) or "image" in formats.values():
        source = open_source(root, shards, entry)
        summary = source.understand(entry).summary
        cluster_count(len(summary.classes), summary.rows, entry.test)
    elif set(formats.values()) == {"parquet"} and size <= _LABEL_CHECK_BYTES and len(formats) <= _LABEL_CHECK_SHARDS:
        source = open_source(root, shards, entry)
        others = tuple(name for name in _first_rows(source.parts)[1].column_names if name != source.label)
        profile = Profile()
        for part in source.parts:
            profile.merge(profile_part(replace(part, unneeded=others), source.label, entry.columns))
        find_classes(profile, str(source.label))
        _check_first_rows(source, entry)
    elif entry.read.skip_bad_shards:
        return None
    else:
        source = open_source(root, list(formats)[:8], entry)
        _check_first_rows(source, entry)
    return source.media


def _check_first_rows(source: Source, entry: Entry) -> None:
    """Refuse a large source whose first rows already pass a limit, which no later row can undo."""
    profile, size, label = Profile(), 0, str(source.label)
    batches = ((part.name, table) for part in source.parts for table in part.tables())
    for name, table in islice(batches, _FIRST_BATCHES):
        limited = [field.name for field in table.schema if field.name == label or kind_of(field) == "vector"]
        profile.merge(profile_part(MemoryPart(table.select(limited), name), label, entry.columns))
        if (size := size + table.nbytes) > _SMALL_BYTES:
            break
    if label in profile.columns and has_too_many_classes(profile.columns[label]):
        try:
            find_classes(profile, label)
        except InputError as error:
            raise InputError(f"{error} Only the first {profile.rows + profile.unlabelled:,} rows were read.") from None


def sample_numbers(source: Location, entry: Entry, wanted: Sequence[str]) -> list[np.ndarray]:
    """A uniform sample of the named columns, as numbers."""
    listing = list_source(source)
    parts = open_source(listing.root, listing.shards, entry, needs_label=False).parts
    present = _first_rows(parts)[1].column_names
    names = [find_column(name, present) for name in wanted]
    roles = {name: "numeric" if name in names else "ignored" for name in present}
    sample = read_dataset(
        parts, None, entry.columns.model_copy(update={"roles": roles}), entry.test, lenient=True
    ).sample
    return [parse_numbers(sample, name)[0] for name in names]
