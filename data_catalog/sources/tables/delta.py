"""Delta Lake. Its library reads the log and the deletion vectors."""

import posixpath
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable

from data_catalog.drivers import S3
from data_catalog.locations import Location
from data_catalog.sources.contents import locate_file
from data_catalog.sources.parts import FilePart
from data_catalog.sources.tables.lakehouse import TableFile, TableVersion, data_file, kept_rows, reading_table
from roca.errors import InputError, quote_names
from roca.features.plain_types import plain_tables

# With any other, the files could mean something else than they seem to.
_KNOWN_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint"}
_KNOWN_FEATURES |= {"vacuumProtocolCheck", "variantType"}
_PHYSICAL_NAME = b"delta.columnMapping.physicalName"
_DEFAULT_REGION = "us-east-1"


@dataclass(frozen=True)
class DeltaPart:
    file: FilePart
    root: Location
    # The table's schema, with each column's name in the files.
    schema: pa.Schema
    partition: Mapping[str, object]
    # A bit for each of the file's first rows that says whether it is deleted, compressed.
    deleted: bytes

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def folder(self) -> Location:
        return self.root

    def without(self, columns: Sequence[str]) -> Self:
        unneeded = [_physical_name(field) for field in self.schema if field.name in columns]
        return replace(self, file=self.file.without(unneeded))

    def tables(self) -> Iterator[pa.Table]:
        bits = np.frombuffer(zlib.decompress(self.deleted), np.uint8)
        for stored in kept_rows(self.file, np.flatnonzero(np.unpackbits(bits))):
            yield from plain_tables(self._in_table_schema(stored))

    def _in_table_schema(self, stored: pa.Table) -> pa.Table:
        """Rename the columns, drop those that the table has lost, and add those that it has gained."""
        columns = {}
        for field in self.schema:
            if field.name in self.partition:
                columns[field.name] = pa.repeat(pa.scalar(self.partition[field.name], field.type), stored.num_rows)
            elif _physical_name(field) in stored.column_names:
                columns[field.name] = _renamed(stored[_physical_name(field)].combine_chunks(), field.type)
            else:
                columns[field.name] = pa.nulls(stored.num_rows)
        return pa.table(columns)


def _physical_name(field: pa.Field) -> str:
    return (field.metadata or {}).get(_PHYSICAL_NAME, field.name.encode()).decode().strip('"')


def _renamed(stored: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Give nested fields their names in the table."""
    if not pa.types.is_struct(wanted) or not pa.types.is_struct(stored.type):
        return stored
    fields = [field for field in wanted if _physical_name(field) in stored.type.names]
    children = [_renamed(stored.field(_physical_name(field)), field.type) for field in fields]
    if not children:
        return pa.nulls(len(stored))
    return pa.StructArray.from_arrays(children, [field.name for field in fields], mask=stored.is_null())


def current_version(location: Location) -> TableVersion:
    with reading_table(location, "Delta"):
        table = DeltaTable(location.path if location.is_local else location.url, storage_options=_options(location))
        unknown = set(table.protocol().reader_features or ()) - _KNOWN_FEATURES
        if unknown:
            raise InputError(f"The Delta table {location} needs {quote_names(sorted(unknown))}, which RoCA lacks.")
        metadata = table.metadata()
        files = list(_files(table, location))
        (commit,) = list(table.history(1)) or [{}]
        written = datetime.fromtimestamp(commit.get("timestamp", metadata.created_time or 0) / 1000, UTC)
        return TableVersion(f"{metadata.id} {table.version()}", written, metadata.partition_columns, files)


def _files(table: DeltaTable, location: Location) -> Iterator[TableFile]:
    schema = pa.schema(table.schema().to_arrow())
    actions = pa.table(table.get_add_actions())
    if not actions.num_rows:
        return
    wanted = ["path", "size_bytes", "modification_time", "partition", "deletion_vector"]
    actions = actions.select([name for name in wanted if name in actions.column_names])
    actions = actions.sort_by([("modification_time", "ascending"), ("path", "ascending")])
    deleted = _deleted_rows(table) if "deletionVectors" in (table.protocol().reader_features or ()) else {}
    for action in actions.to_pylist():
        path = unquote(action["path"])
        # A shallow clone names the files of another table.
        file = locate_file(location, path)
        if file is None:
            raise InputError(f"The Delta table {location} names a file on another kind of storage.")
        name = posixpath.basename(path)
        if action.get("deletion_vector") and name not in deleted:
            raise InputError(f"The deleted rows of {name} in the Delta table {location} cannot be read.")
        stored = action.get("partition") or {}
        partition = {
            column: stored.get(column, stored.get(_physical_name(schema.field(column))))
            for column in table.metadata().partition_columns
        }
        bits = deleted.get(name, zlib.compress(b""))
        yield TableFile(
            part=DeltaPart(data_file(file, action["size_bytes"]), location, schema, partition, bits),
            stamp=f"{path} {zlib.crc32(zlib.decompress(bits))}",
            size=action["size_bytes"],
            partition={column: None if value is None else str(value) for column, value in partition.items()},
        )


def _deleted_rows(table: DeltaTable) -> dict[str, bytes]:
    """By the file's name, in the form of `DeltaPart.deleted`."""
    deleted = {}
    for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
        for uri, is_kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
            bits = np.packbits(~is_kept.values.to_numpy(zero_copy_only=False))
            deleted[posixpath.basename(unquote(urlsplit(uri).path))] = zlib.compress(bits.tobytes())
    return deleted


def _options(location: Location) -> dict[str, str]:
    """The library has its own client, which must be told what fsspec's knows."""
    if location.protocol not in S3:
        return {name: value for name, value in location.options.items() if isinstance(value, str)}
    from botocore.session import Session

    fs = location.fs
    client = fs.client_kwargs
    session = Session(profile=fs.kwargs.get("profile"))
    key = fs.key or client.get("aws_access_key_id")
    secret = fs.secret or client.get("aws_secret_access_key")
    token = fs.token or client.get("aws_session_token")
    if not key and not fs.anon and (found := session.get_credentials()):
        key, secret, token = found.get_frozen_credentials()[:3]
    endpoint = fs.s3.meta.endpoint_url
    is_amazon = urlsplit(endpoint).netloc.endswith(".amazonaws.com")
    options = {
        "aws_access_key_id": key,
        "aws_secret_access_key": secret,
        "aws_session_token": token,
        "aws_skip_signature": None if key else "true",
        "aws_region": _region_of(location) if is_amazon else fs.s3.meta.region_name or _DEFAULT_REGION,
        "aws_endpoint_url": None if is_amazon else endpoint,
        "aws_allow_http": "true" if endpoint.startswith("http://") else None,
    }
    return {name: value for name, value in options.items() if value}


def _region_of(location: Location) -> str:
    """Unlike Amazon's own client, the library does not follow a redirect to the bucket's region."""
    bucket, _, prefix = location.path.partition("/")
    reply = location.fs.call_s3("list_objects_v2", Bucket=bucket, Prefix=f"{prefix.rstrip('/')}/", MaxKeys=1)
    return str(reply["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region", _DEFAULT_REGION))
