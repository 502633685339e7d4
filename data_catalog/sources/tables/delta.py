"""Delta Lake. Its library reads the log and the rows."""

import contextlib
import functools
import hashlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from deltalake.exceptions import DeltaError

from data_catalog.sources.confinement import Confinement
from data_catalog.sources.contents import locate_file
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.tables.database import quoted
from data_catalog.sources.tables.lakehouse import TableFile, TableVersion, reading_table
from data_catalog.storage.drivers import S3
from data_catalog.storage.locations import Location
from data_catalog.storage.s3_options import native_options
from roca.errors import InputError
from roca.table.parts import batch_rows
from roca.table.plain_types import plain_tables

_PHYSICAL_NAME = b"delta.columnMapping.physicalName"


@dataclass(frozen=True)
class DeltaPart:
    """The rows of one version of a table that meet a condition, as one stream."""

    root: Location
    version: int
    condition: str
    # A digest of the order in which the log listed the files.
    order: str
    # As the log counts them, if it does. A condition that misses rows must not pass in silence.
    rows: int | None = None
    unneeded: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"version {self.version} of the table"

    @property
    def folder(self) -> Location:
        return self.root

    def without(self, columns: Sequence[str]) -> Self:
        return replace(self, unneeded=tuple(columns))

    def tables(self) -> Iterator[pa.Table]:
        with reading_table(self.root, "Delta"):
            table = _open(self.root, self.version)
            if _order_of(table) != self.order:
                raise InputError(f"The log of {self.root} changed during the run, so there is no result. Run it again.")
            names = [field.name for field in table.schema().fields]
            names = [name for name in names if name not in self.unneeded] or names[:1]
            # Every pass must see the rows in the same order, which only a single stream keeps.
            settings = {"target_partitions": 1, "batch_size": batch_rows(len(names))}
            engine = QueryBuilder({f"datafusion.execution.{name}": str(value) for name, value in settings.items()})
            query = f"SELECT {', '.join(map(quoted, names))} FROM delivered WHERE {self.condition}"
            rows = 0
            for batch in pa.RecordBatchReader.from_stream(engine.register("delivered", table).execute(query)):
                rows += batch.num_rows
                yield from plain_tables(pa.Table.from_batches([batch]))
            if self.rows not in (None, rows):
                raise ValueError(f"its log counts {self.rows:,} rows in a partition, but {rows:,} were found")


def current_version(location: Location, read: ReadSettings) -> TableVersion:
    with reading_table(location, "Delta"):
        table = _open(location)
        metadata = table.metadata()
        files = list(_files(table, Confinement(location, read)))
        version, written = _last_change(table, location)
        whole = DeltaPart(location, table.version(), condition="true", order=_order_of(table))
        parts_of = functools.partial(_parts_of, whole, dict(_columns(table)), len(files))
        return TableVersion(f"{metadata.id} {version}", written, metadata.partition_columns, files, parts_of)


def _open(location: Location, version: int | None = None) -> DeltaTable:
    options = {name: value for name, value in location.options.items() if isinstance(value, str)}
    if location.protocol in S3:
        options = native_options(location)
    return DeltaTable(location.path if location.is_local else location.url, version, storage_options=options)


def _order_of(table: DeltaTable) -> str:
    """A checkpoint that is written meanwhile can list the same files in another order."""
    return hashlib.sha256("\n".join(table.file_uris()).encode()).hexdigest()


def _parts_of(
    whole: DeltaPart, types: Mapping[str, pa.DataType], all_files: int, files: Sequence[TableFile]
) -> list[DeltaPart]:
    """The files of a partition are all those that have its values."""
    if len(files) == all_files:
        return [whole]
    conditions = [
        _has_value(quoted(column), types[column], value)
        for column, value in files[0].partition.items()
        if all(file.partition[column] == value for file in files)
    ]
    counted = [file.rows for file in files if file.rows is not None]
    rows = sum(counted) if len(counted) == len(files) else None
    return [replace(whole, condition=" AND ".join(conditions or ["true"]), rows=rows)]


def _has_value(column: str, kind: pa.DataType, value: str | None) -> str:
    if not value:
        # The log lists an empty text as missing, though the scan gives it as it is.
        return f"COALESCE(CAST({column} AS TEXT), '') = ''"
    if pa.types.is_boolean(kind):
        return f"{column} = {value == str(True)}"
    # The engine converts the text to the column's own type.
    escaped = value.replace("'", "''")
    return f"{column} = '{escaped}'"


def _files(table: DeltaTable, confinement: Confinement) -> Iterator[TableFile]:
    location = confinement.root
    schema = pa.schema(table.schema().to_arrow())
    actions = pa.table(table.get_add_actions())
    if not actions.num_rows:
        return
    columns = table.metadata().partition_columns
    deletions = _deletion_checksums(table, location)
    wanted = [name for name in ("path", "size_bytes", "num_records", "partition") if name in actions.column_names]
    for action in actions.select(wanted).to_pylist():
        path = unquote(action["path"])
        # A shallow clone names the files of another table.
        is_on_disk = location.is_local and path.startswith("file:")
        file = locate_file(location, urlsplit(path).path if is_on_disk else path)
        if file is None:
            raise InputError(f"The Delta table {location} names a file on another kind of storage.")
        confinement.check(file, path)
        values = {column: _partition_value(action["partition"], schema.field(column)) for column in columns}
        checksum = deletions.get(_real_path(file), 0)
        rows = None if checksum else action.get("num_records")
        yield TableFile(path, stamp=f"{path} {checksum}", size=action["size_bytes"], partition=values, rows=rows)


def _partition_value(values: Mapping[str, object], column: pa.Field) -> str | None:
    physical_name = (column.metadata or {}).get(_PHYSICAL_NAME, b"").decode().strip('"')
    value = values.get(column.name, values.get(physical_name))
    return None if value is None else str(value)


def _deletion_checksums(table: DeltaTable, location: Location) -> dict[str, int]:
    """By a file's path, something that changes whenever rows are deleted from it."""
    checksums = {}
    if "deletionVectors" in (table.protocol().reader_features or ()):
        for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
            for uri, is_kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
                address = urlsplit(uri)
                # In Azure's addresses, the account follows the container.
                file = location.at(address.netloc.partition("@")[0] + unquote(address.path))
                bits = np.packbits(~is_kept.values.to_numpy(zero_copy_only=False))
                checksums[_real_path(file)] = zlib.crc32(bits.tobytes())
    return checksums


def _real_path(file: Location) -> str:
    return os.path.realpath(file.path) if file.is_local else file.path


def _last_change(table: DeltaTable, location: Location) -> tuple[int | str, datetime]:
    """The last version that changed the rows or the columns, and when rows last changed."""
    columns_changed = None
    for version in range(table.version(), -1, -1):
        commit = (location / f"_delta_log/{version:020}.json").read_if_present()
        if commit is None:
            break
        actions = [json.loads(line) for line in commit.splitlines() if line.strip()]
        files = [action[kind] for action in actions for kind in ("add", "remove") if kind in action]
        if version == 0 or any(file.get("dataChange") for file in files):
            return columns_changed or version, _time_of(actions) or _newest_file_time(table)
        if columns_changed is None and any("metaData" in action for action in actions):
            # The version before may have left the log.
            with contextlib.suppress(DeltaError):
                columns_changed = version if _columns(_open(location, version - 1)) != _columns(table) else None
    # The log no longer reaches back to that commit.
    paths = hashlib.sha256("\n".join(sorted(table.file_uris())).encode()).hexdigest()
    return columns_changed or paths, _newest_file_time(table)


def _columns(table: DeltaTable) -> list[tuple[str, pa.DataType]]:
    return [(field.name, field.type) for field in pa.schema(table.schema().to_arrow())]


def _time_of(actions: Sequence[Mapping[str, Any]]) -> datetime | None:
    times = [action["commitInfo"].get("timestamp") for action in actions if "commitInfo" in action]
    return datetime.fromtimestamp(times[0] / 1000, UTC) if times and times[0] else None


def _newest_file_time(table: DeltaTable) -> datetime:
    actions = pa.table(table.get_add_actions())
    times = actions["modification_time"].to_pylist() if actions.num_rows else []
    return datetime.fromtimestamp(max(times, default=0) / 1000, UTC)
