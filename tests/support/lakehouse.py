"""Delta and Iceberg tables, written by their own libraries."""

import json
import pickle
from pathlib import Path

import deltalake
import pandas as pd
import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog

from data_catalog.catalog.entry import Entry
from data_catalog.sources.kinds import open_source
from data_catalog.storage.locations import Location
from tests.support.data import frame
from tests.support.reading import reading_of

DATA = frame(rows=400, columns=3).assign(row=range(400), day=[f"2026-01-0{row // 100 + 1}" for row in range(400)])


class Delta:
    def __init__(self, location, server=None):
        self.location = location
        self.options = server and {
            "aws_access_key_id": server.key,
            "aws_secret_access_key": server.secret,
            "aws_endpoint_url": server.endpoint,
            "aws_region": "us-east-1",
            "aws_allow_http": "true",
        }

    def append(self, rows):
        table = pa.Table.from_pandas(rows, preserve_index=False)
        deltalake.write_deltalake(
            self.location.url, table, mode="append", partition_by=["day"], storage_options=self.options
        )

    def delete(self, predicate):
        deltalake.DeltaTable(self.location.url, storage_options=self.options).delete(predicate)

    def upkeep(self):
        table = deltalake.DeltaTable(self.location.url)
        table.optimize.compact()
        table.vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
        table.alter.set_table_description("Orders")


class Iceberg:
    def __init__(self, location, server=None, properties=None, partitioned_by=("day",)):
        self.location = location
        options = server and {
            "s3.access-key-id": server.key,
            "s3.secret-access-key": server.secret,
            "s3.endpoint": server.endpoint,
            "s3.region": "us-east-1",
            "py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO",
        }
        catalog = SqlCatalog("test", uri="sqlite:///catalog.db", **options or {})
        catalog.create_namespace("test")
        schema = pa.Table.from_pandas(DATA, preserve_index=False).schema
        self.table = catalog.create_table("test.rows", schema, location=location.url, properties=properties or {})
        with self.table.update_spec() as spec:
            for column in partitioned_by:
                spec.add_identity(column)

    def append(self, rows):
        self.table.append(pa.Table.from_pandas(rows, preserve_index=False))

    def delete(self, predicate):
        self.table.delete(predicate)

    def upkeep(self):
        """The library cannot compact, so this adds the snapshot that a compaction would."""
        self.table.refresh()
        self.table.append(self.table.scan().to_arrow()[:0])
        file = Path(self.table.metadata_location)
        metadata = json.loads(file.read_text())
        metadata["snapshots"][-1]["summary"] |= {"operation": "replace", "added-data-files": "1"}
        file.write_text(json.dumps(metadata))


def rows_of(source):
    # As the parts reach a worker.
    parts = pickle.loads(pickle.dumps(reading_of(source).split().parts))
    tables = [table.to_pandas() for part in parts for table in part.tables()]
    return pd.concat(tables).sort_values("row").reset_index(drop=True)


def assert_holds(source, expected):
    pd.testing.assert_frame_equal(rows_of(source), expected.reset_index(drop=True), check_dtype=False, check_like=True)


def deliveries_of(source, **delivery):
    entry = Entry.checked({"source": "", "label": "label", "delivery": {"kind": "partition"} | delivery})
    return open_source(Location.of(source), entry.delivery, entry.read, entry.label).find_arrivals(None, False).pending


def rows_in(delivery):
    return sorted(row for _, table in delivery.first_batches() for row in table["row"].to_pylist())
