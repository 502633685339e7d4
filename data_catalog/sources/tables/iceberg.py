"""Iceberg, from the metadata in its folder. Its library plans the scan, reads the deletes and maps the columns."""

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
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.metadata import TableMetadata

from data_catalog.drivers import S3
from data_catalog.locations import Location
from data_catalog.sources.tables.lakehouse import TableFile, TableVersion, data_file, kept_rows, reading_table
from roca.errors import InputError, quote_names
from roca.features.plain_types import plain_tables

_NUMBERED_METADATA = re.compile(r"v?(\d+)\b.*\.metadata\.json")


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
            file = data_file(self.root.at(files.path_of(stored.file_path)), stored.file_size_in_bytes)
            for table in kept_rows(file, deleted_rows):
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


def current_version(location: Location) -> TableVersion:
    """`location` is the table's folder, or one of its metadata files."""
    is_file = location.name.endswith(".metadata.json")
    root = location.parent.parent if is_file else location
    with reading_table(location, "Iceberg"):
        metadata = _read_metadata(location) if is_file else _newest_metadata(root / "metadata")
        files = _TableFiles(root, metadata.location)
        table = StaticTable(("table",), metadata, location.name, files, NoopCatalog("none"))
        tasks = sorted(table.scan().plan_files(), key=lambda task: task.file.file_path)
        slim = metadata.model_copy(update={"snapshots": [], "snapshot_log": [], "metadata_log": [], "refs": {}})
        snapshot = metadata.current_snapshot()
        return TableVersion(
            stamp=f"{metadata.table_uuid} {metadata.current_snapshot_id} {metadata.current_schema_id}",
            written=datetime.fromtimestamp((snapshot.timestamp_ms if snapshot else 0) / 1000, UTC),
            partition_fields=[field.name for field in metadata.spec().fields],
            files=[_table_file(root, slim, task) for task in tasks],
        )


def _read_metadata(file: Location) -> TableMetadata:
    return FromInputFile.table_metadata(FsspecInputFile(file.path, file.fs))


def _newest_metadata(folder: Location) -> TableMetadata:
    """Without a catalog to ask, the highest number is the current version. Any sign of doubt is an error."""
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


def _table_file(root: Location, metadata: TableMetadata, task: FileScanTask) -> TableFile:
    schema = metadata.schema()
    partition: dict[str, str | None] = {}
    for position, field in enumerate(metadata.specs()[task.file.spec_id].fields):
        value = task.file.partition[position]
        partition[field.name] = None
        if value is not None and field.source_id in schema.field_ids:
            partition[field.name] = field.transform.to_human_string(schema.find_type(field.source_id), value)
    paths = [task.file.file_path, *sorted(deletes.file_path for deletes in task.delete_files)]
    return TableFile(IcebergPart(root, metadata, task), " ".join(paths), task.file.file_size_in_bytes, partition)
