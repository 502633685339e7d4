"""Iceberg, from the metadata in its folder. Its library plans the scan, reads the deletes and maps the columns.

The library's public scan holds all of a data file in memory at once. So each file is streamed as any Parquet file is.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import FileIO
from pyiceberg.io.fsspec import FsspecInputFile
from pyiceberg.io.pyarrow import (
    _get_column_projection_values,
    _read_all_delete_files,
    _to_requested_schema,
    pyarrow_to_schema,
)
from pyiceberg.manifest import FileFormat
from pyiceberg.partitioning import PartitionField
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Operation, Snapshot, ancestors_of
from pyiceberg.transforms import VoidTransform

from data_catalog.sources.confinement import Confinement
from data_catalog.sources.formats import Selection
from data_catalog.sources.listing import Shard
from data_catalog.sources.parts import FilePart
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.tables.lakehouse import TableFile, TableVersion, reading_table
from data_catalog.storage.drivers import S3
from data_catalog.storage.locations import Location
from roca.errors import InputError, quote_names
from roca.table.plain_types import plain_tables

# A writer first saves the metadata under a bare UUID, which may start with digits. That file is not committed.
_NUMBERED_METADATA = re.compile(r"(?![0-9a-f]{8}(?:-[0-9a-f]{4}){3}-)v?(\d+)\b.*\.metadata\.json")
_VERSION_HINT = "version-hint.text"
_CHANGED_FILES = ("added-data-files", "deleted-data-files", "added-delete-files")


class _TableFiles(FileIO):
    """Opens the paths in a table's metadata with the source's credentials, and on its storage only."""

    def __init__(self, root: Location, written_at: str = "") -> None:
        super().__init__()
        self._root = root
        self._written_at = written_at.rstrip("/") + "/"

    def new_input(self, location: str) -> FsspecInputFile:
        return FsspecInputFile(self.path_of(location), self._root.fs)

    def path_of(self, location: str) -> str:
        # The paths are absolute, so those of a table that was copied would still lead to the original.
        if self._written_at != "/" and location.startswith(self._written_at):
            return (self._root / location.removeprefix(self._written_at)).path
        scheme, _, path = location.partition(":") if ":/" in location else ("file", "", location)
        if self._root.is_local and scheme == "file":
            return "/" + path.lstrip("/")
        if scheme == self._root.protocol or (scheme in (*S3, "s3n") and self._root.protocol in S3):
            return path.removeprefix("//")
        raise InputError(f"The Iceberg table {self._root} names a file on another kind of storage.")

    def new_output(self, location: str) -> NoReturn:
        raise PermissionError("RoCA never writes to a source")

    def delete(self, location: object) -> NoReturn:
        raise PermissionError("RoCA never writes to a source")


@dataclass(frozen=True)
class IcebergPart:
    root: Location
    # Without its history, so that it is cheap to send.
    metadata: TableMetadata
    task: FileScanTask

    @property
    def name(self) -> str:
        return posixpath.basename(self.task.file.file_path)

    @property
    def folder(self) -> Location:
        return self.root

    def without(self, columns: Sequence[str]) -> Self:
        return self

    def tables(self) -> Iterator[pa.Table]:
        files = _TableFiles(self.root, self.metadata.location)
        stored = self.task.file
        with reading_table(self.root, "Iceberg"):
            if stored.file_format != FileFormat.PARQUET:
                raise ValueError(f"its data is in {stored.file_format.name} files, and only Parquet is read")
            deletes = _read_all_delete_files(files, [self.task]).get(stored.file_path, [])
            deleted_rows = np.unique(np.concatenate([np.empty(0, int), *(rows.to_numpy() for rows in deletes)]))
            location = self.root.at(files.path_of(stored.file_path))
            shard = Shard(location, self.name, stored.file_size_in_bytes, modified=None, stamp="")
            for table in _kept_rows(FilePart(shard, Selection(ReadSettings())), deleted_rows):
                for batch in table.to_batches():
                    yield from plain_tables(pa.Table.from_batches([self._in_table_schema(batch)]))

    def _in_table_schema(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Columns are matched by their ids. One that the file lacks may have a default, or its partition's value."""
        metadata = self.metadata
        schema = metadata.schema()
        downcast = {"downcast_ns_timestamp_to_us": metadata.format_version <= 2}
        own = pyarrow_to_schema(
            batch.schema, metadata.name_mapping(), format_version=metadata.format_version, **downcast
        )
        spec = metadata.specs().get(self.task.file.spec_id)
        constants = _get_column_projection_values(self.task.file, schema, schema, spec, own.field_ids)
        return _to_requested_schema(
            schema, own, batch, projected_missing_fields=constants, allow_timestamp_tz_mismatch=True, **downcast
        )


def _kept_rows(file: FilePart, deleted_rows: np.ndarray) -> Iterator[pa.Table]:
    """Stream the file without the rows at these sorted positions."""
    start = 0
    for table in file.stored_tables():
        end = start + table.num_rows
        deleted_here = deleted_rows[slice(*np.searchsorted(deleted_rows, [start, end]))] - start
        is_kept = np.ones(table.num_rows, bool)
        is_kept[deleted_here] = False
        yield table.filter(is_kept) if len(deleted_here) else table
        start = end


def current_version(location: Location, read: ReadSettings) -> TableVersion:
    """`location` is the table's folder, or one of its metadata files."""
    is_file = location.name.endswith(".metadata.json")
    root = location.parent.parent if is_file else location
    with reading_table(location, "Iceberg"):
        metadata = _read_metadata(location) if is_file else _current_metadata(root / "metadata")
        files = _TableFiles(root, metadata.location)
        table = StaticTable(("table",), metadata, location.name, files, NoopCatalog("none"))
        tasks = sorted(table.scan().plan_files(), key=lambda task: task.file.file_path)
        confinement = Confinement(root, read)
        for path in {file.file_path for task in tasks for file in (task.file, *task.delete_files)}:
            confinement.check(root.at(files.path_of(path)), path)
        slim = metadata.model_copy(update={"snapshots": [], "snapshot_log": [], "metadata_log": [], "refs": {}})
        parts = {task.file.file_path: IcebergPart(root, slim, task) for task in tasks}
        snapshot_id, milliseconds = _last_change(metadata)
        return TableVersion(
            stamp=f"{metadata.table_uuid} {snapshot_id} {metadata.current_schema_id}",
            written=datetime.fromtimestamp(milliseconds / 1000, UTC),
            partition_fields=[field.name for field in metadata.spec().fields if not _is_dropped(field)],
            files=[_table_file(slim, task) for task in tasks],
            parts_of=lambda chosen: [parts[file.path] for file in chosen],
        )


def _last_change(metadata: TableMetadata) -> tuple[int | None, int]:
    """The id and the time of the last snapshot that changed the rows. If that has expired, the time is a later one."""
    oldest = None
    for snapshot in ancestors_of(metadata.current_snapshot(), metadata):
        if not _is_upkeep(snapshot):
            return snapshot.snapshot_id, snapshot.timestamp_ms
        oldest = snapshot
    return (oldest.parent_snapshot_id, oldest.timestamp_ms) if oldest else (None, 0)


def _is_upkeep(snapshot: Snapshot) -> bool:
    summary = snapshot.summary
    if summary is None:
        return False
    is_empty = summary["total-data-files"] is not None and not any(int(summary[key] or 0) for key in _CHANGED_FILES)
    return summary.operation == Operation.REPLACE or is_empty


def _is_dropped(field: PartitionField) -> bool:
    """Format version 1 keeps a dropped field in the specification, and gives it no values."""
    return isinstance(field.transform, VoidTransform)


def _read_metadata(file: Location) -> TableMetadata:
    return FromInputFile.table_metadata(FsspecInputFile(file.path, file.fs))


def _current_metadata(folder: Location) -> TableMetadata:
    """A table that has no catalog names its current version in a hint."""
    hint = (folder / _VERSION_HINT).read_if_present()
    if hint is None:
        return _newest_metadata(folder)
    version = hint.decode(errors="replace").strip()
    for name in folder.files():
        if name in (version, f"{version}.metadata.json", f"v{version}.metadata.json", f"v{version}.gz.metadata.json"):
            return _read_metadata(folder / name)
    raise InputError(f"{folder / _VERSION_HINT} names the version {version[:80]!r}, which has no metadata file.")


def _newest_metadata(folder: Location) -> TableMetadata:
    """With no hint and no catalog to ask, the highest number is current. Any sign of doubt is an error."""
    files = folder.files()
    numbers = {name: int(found[1]) for name in files if (found := _NUMBERED_METADATA.fullmatch(name))}
    highest = max(numbers.values(), default=None)
    candidates = [name for name, number in numbers.items() if number == highest]
    if len(candidates) == 1:
        metadata = _read_metadata(folder / candidates[0])
        last_written = max(numbers, key=lambda name: (files[name].modified or datetime.min, numbers[name]))
        if last_written in candidates or _read_metadata(folder / last_written).table_uuid == metadata.table_uuid:
            return metadata
        candidates.append(last_written)
    raise InputError(
        f"Any of {quote_names(candidates or files)} in {folder} could be the Iceberg table's current metadata. "
        "Give the path of the one that the table's catalog names as the source."
    )


def _table_file(metadata: TableMetadata, task: FileScanTask) -> TableFile:
    schema = metadata.schema()
    partition: dict[str, str | None] = {}
    for position, field in enumerate(metadata.specs()[task.file.spec_id].fields):
        if _is_dropped(field):
            continue
        value = task.file.partition[position]
        partition[field.name] = None
        if value is not None and field.source_id in schema.field_ids:
            partition[field.name] = field.transform.to_human_string(schema.find_type(field.source_id), value)
    paths = [task.file.file_path, *sorted(deletes.file_path for deletes in task.delete_files)]
    return TableFile(task.file.file_path, " ".join(paths), task.file.file_size_in_bytes, partition)
