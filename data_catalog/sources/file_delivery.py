"""A delivery that is a set of files."""

import contextlib
import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pyarrow as pa

from data_catalog.sources.confinement import Confinement
from data_catalog.sources.foreign_formats import refuse_annotation_files
from data_catalog.sources.formats import FORMAT_NAMES, PARQUET, Selection, format_of, is_zip
from data_catalog.sources.image_classes import LABEL, FolderClasses, find_folder_classes
from data_catalog.sources.layouts import Layout, data_shards, find_layout, may_hold_rows, refuse_twins
from data_catalog.sources.listing import Shard
from data_catalog.sources.names import is_image
from data_catalog.sources.parts import FilePart, image_folder_parts
from data_catalog.sources.protocol import SMALL_BYTES, Effort, Split, StoredPart
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.unread import holding_rows, warn_of_set_aside, warn_of_unread
from data_catalog.sources.zipped import unzipped
from data_catalog.storage.errors import Damaged, Refused
from data_catalog.storage.locations import Location
from roca.errors import InputError, quote_names
from roca.runtime.executor import Map, batched
from roca.table.labels import natural_order
from roca.table.parts import columns_like
from roca.table.shard_fit import series_of
from roca.table.summary import DAMAGED, UNREAD

# One process reads a single column of this much in a few seconds.
_COLUMNAR_BYTES = 2 << 30
_FEW_SHARDS = 100
_MAX_SKIPPED_NAMED = 100
_MAX_SPLITTING_TASKS = 64
_FILES_SEARCHED_FOR_LABEL = 10
_NAMES_A_LABEL = re.compile("label|class|target|category", re.IGNORECASE)


@dataclass(frozen=True)
class _Files:
    parts: list[FilePart]
    # Damaged zip archives, and the members of others that are no data, with the reasons.
    left_out: dict[str, str]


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
    label: str = LABEL
    hidden: Sequence[Shard] = ()
    # Why some of its folders or links could not be followed.
    faults: Sequence[str] = ()

    @functools.cached_property
    def stamps(self) -> dict[str, str]:
        return stamps_of(self.shards)

    @property
    def effort(self) -> Effort:
        # Until they are embedded, images are only a list of paths.
        if self._classes:
            return "small"
        data = self._layout.data
        if len(data) > _FEW_SHARDS:
            return "large"
        size = sum(shard.size for shard in data)
        if size <= SMALL_BYTES:
            return "small"
        if size <= _COLUMNAR_BYTES and all(format_of(shard.name) is PARQUET for shard in data):
            return "columnar"
        return "large"

    def first_batches(self) -> Iterator[tuple[StoredPart, pa.Table]]:
        parts: Sequence[StoredPart]
        if self._classes:
            parts = image_folder_parts(self.root, self._images, self._classes)
        else:
            parts = sorted(self._files.parts, key=lambda file: file is not self._first_with_label)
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
        unread = [shard for shard in self.shards if shard.name not in self.stamps]
        skipped = {shard.name: self._layout.why_left_out(shard.name) for shard in unread[:_MAX_SKIPPED_NAMED]}
        unexplained = [shard for shard in unread if shard.name not in self._layout.beside]
        with_rows = self._holding_rows(unexplained)
        skipped |= dict.fromkeys(with_rows[:_MAX_SKIPPED_NAMED], UNREAD)
        warnings = self._layout.warnings + warn_of_set_aside(self.hidden) + warn_of_unread(unexplained, set(with_rows))
        if self._classes:
            tables = [shard.name for shard in self._layout.data if not is_image(shard.name)]
            skipped |= dict.fromkeys(tables[:_MAX_SKIPPED_NAMED], "it has no label, and the folders give one")
            parts = image_folder_parts(self.root, self._images, self._classes)
            return Split(parts, skipped, self._classes.warnings + warnings)
        files = self._files.parts
        skipped |= self._files.left_out
        # A task for each small file would cost more than reading it does.
        files_per_task = math.ceil(len(files) / _MAX_SPLITTING_TASKS) or 1
        split_files = chain.from_iterable(run(_split_files, batched(files, files_per_task)))
        pieces = []
        for file, of_file in zip(files, split_files, strict=True):
            pieces += of_file
            if not of_file:
                skipped[file.name] = DAMAGED
        if not pieces:
            raise self._all_damaged()
        return Split(pieces, skipped, warnings, sizes=[piece.shard.size for piece in pieces])

    def check_unchanged(self, may_grow: bool = False) -> None:
        differences = stamps_of(self.list_again()).items() ^ self.stamps.items()
        changed = sorted({name for name, _ in differences if name in self.stamps or not may_grow})
        if changed:
            raise InputError(
                f"{quote_names(changed)} changed during the run, so there is no result. "
                "Run it again when the delivery is complete, or require a marker file in the catalog."
            )

    @functools.cached_property
    def _layout(self) -> Layout:
        self._check_all_can_be_reached()
        layout = find_layout(self.shards)
        if layout.data:
            refuse_twins(layout.data)
            return layout
        names = [shard.name for shard in self.shards]
        found = f"It holds {quote_names(names)}." if names else "Nothing matches."
        raise InputError(
            " ".join([f"No {FORMAT_NAMES} or image files in {self.root}.", found, *warn_of_set_aside(self.hidden)])
        )

    def _check_all_can_be_reached(self) -> None:
        if self.faults:
            raise Refused(self.faults[0])
        confinement = Confinement(self.root, self.read)
        # A link that is the source itself is the user's own choice.
        for shard in (shard for shard in self.shards if not shard.is_source):
            if shard.is_remote_link:
                confinement.check_remote_link(shard.name)
            elif self.root.is_local:
                confinement.check(shard.location, shard.name)

    @functools.cached_property
    def _images(self) -> list[Shard]:
        return [shard for shard in self.shards if is_image(shard.name)]

    @functools.cached_property
    def _classes(self) -> FolderClasses | None:
        """The classes of the images, unless the rows are those of tables."""
        names = [image.name for image in self._images]
        if is_image(self._layout.data[0].name):
            return self._classes_by_folder(names)
        if names and columns_like(self.label, [LABEL]) and self._first_with_label is None:
            # The tables may only describe the images, as a list of captions does.
            with contextlib.suppress(InputError):
                classes = find_folder_classes(names, self.read.class_level)
                columns = self._files.parts[0].first_columns() if self._files.parts else []
                if len(classes.names) > 1 and not any(_NAMES_A_LABEL.search(name) for name in columns):
                    warning = (
                        f"The folders give the classes, since {self._layout.data[0].name} has no column {LABEL!r}. "
                        f"If one of {quote_names(columns)} holds them, name it with --label."
                    )
                    return replace(classes, warnings=[*classes.warnings, warning])
        return None

    def _classes_by_folder(self, images: Sequence[str]) -> FolderClasses:
        files = [shard.name for shard in (*self.shards, *self.hidden)]
        try:
            classes = find_folder_classes(images, self.read.class_level)
        except InputError:
            refuse_annotation_files(images, files)
            raise
        if len(classes.names) < 2:
            refuse_annotation_files(images, files)
        return classes

    @functools.cached_property
    def _files(self) -> _Files:
        files = _Files(parts=[], left_out={})
        for shard in self._layout.data:
            file = FilePart(shard, Selection(self.read))
            try:
                parts, left_out = unzipped(file) if is_zip(shard.name) else ([file], {})
            except Damaged:
                if not self.read.skip_bad_shards:
                    raise
                parts = []
                left_out = {shard.name: DAMAGED}
            files.parts.extend(parts)
            files.left_out.update(left_out)
        return files

    @functools.cached_property
    def _first_with_label(self) -> FilePart | None:
        """An unlabelled `test.csv` comes before `train.csv`. Of files that are named alike, one stands for all."""
        by_series = {series_of(file.name): file for file in reversed(self._files.parts)}
        if len(by_series) == 1 and not self._images:
            return self._files.parts[0]
        candidates = sorted(by_series.values(), key=lambda file: natural_order(file.name))
        for file in candidates[:_FILES_SEARCHED_FOR_LABEL]:
            try:
                if columns_like(self.label, file.first_columns()):
                    return file
            except Damaged:
                if not self.read.skip_bad_shards:
                    raise
        return None

    def _holding_rows(self, unread: Sequence[Shard]) -> list[str]:
        columns = [LABEL]
        if not self._classes and any(may_hold_rows(shard) or format_of(shard.name) for shard in unread):
            with contextlib.suppress(Damaged):
                columns = self._first_with_label.first_columns() if self._first_with_label else columns
        return holding_rows(unread, None if self._classes else columns, Selection(self.read))

    def _all_damaged(self) -> InputError:
        return InputError(f"Every shard in {self.root} is damaged or incomplete.")


def stamps_of(shards: Sequence[Shard]) -> dict[str, str]:
    """The stamps of the files that can hold data. A log or a note beside them changes nothing."""
    data = {shard.name for shard in data_shards(shards)}
    return {shard.name: shard.stamp for shard in shards if shard.name in data or is_image(shard.name)}


def _split_files(files: Sequence[FilePart]) -> list[list[FilePart]]:
    return [_split_file(file) for file in files]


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
