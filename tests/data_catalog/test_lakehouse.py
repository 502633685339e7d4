"""Delta and Iceberg tables, written by their own libraries."""

import json
import pickle
import shutil
import struct
import uuid
import zlib
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

deltalake = pytest.importorskip("deltalake")
pytest.importorskip("pyiceberg")

from pyiceberg.catalog.sql import SqlCatalog  # noqa: E402
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2  # noqa: E402
from pyroaring import BitMap64  # noqa: E402

from data_catalog.locations import Location  # noqa: E402
from roca.errors import InputError  # noqa: E402
from tests.support.data import frame, write_catalog  # noqa: E402
from tests.support.reading import assert_reads_as, read, reading_of  # noqa: E402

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


class Iceberg:
    def __init__(self, location, server=None):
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
        self.table = catalog.create_table("test.rows", schema, location=location.url)
        with self.table.update_spec() as spec:
            spec.add_identity("day")

    def append(self, rows):
        self.table.append(pa.Table.from_pandas(rows, preserve_index=False))

    def delete(self, predicate):
        self.table.delete(predicate)


@pytest.fixture(params=[Delta, Iceberg])
def table(request):
    return request.param(Location.of("table"))


def rows_of(source):
    # As the parts reach a worker.
    parts = pickle.loads(pickle.dumps(reading_of(source).split().parts))
    tables = [table.to_pandas() for part in parts for table in part.tables()]
    return pd.concat(tables).sort_values("row").reset_index(drop=True)


def assert_holds(source, expected):
    pd.testing.assert_frame_equal(rows_of(source), expected.reset_index(drop=True), check_dtype=False, check_like=True)


@pytest.mark.parametrize("kind", [Delta, Iceberg])
@pytest.mark.parametrize("is_on_s3", [False, True])
def test_only_the_current_rows_are_read(kind, is_on_s3, s3_server):
    if is_on_s3:
        table = kind(Location.of(f"{s3_server.new_bucket()}/table", s3_server.options), s3_server)
    else:
        table = kind(Location.of("table"))
    table.append(DATA[:300])
    table.append(DATA[300:])
    table.delete("x0 > 0")
    assert_holds(table.location, DATA[DATA["x0"] <= 0])
    assert read(table.location).summary.rows == (DATA["x0"] <= 0).sum()


def test_a_new_version_is_a_new_snapshot(table, audit):
    table.append(DATA)
    write_catalog(datasets={"a": {"source": "table", "label": "label"}})
    assert audit("a").json["dataset"]["rows"] == 400
    assert "Nothing has changed" in audit("a").err
    table.delete("row < 50")
    report = audit("a").json
    assert report["version"] == 2
    assert report["dataset"]["rows"] == 350


def test_partitions_are_deliveries(table, roca, audit):
    table.append(DATA[:200])
    roca("init", "table", "--label", "label")
    assert yaml.safe_load(Path("roca.yaml").read_text())["datasets"]["table"]["delivery"] == {"kind": "partition"}
    audit("table")
    table.append(DATA[200:300])
    table.delete("row < 5")
    audit("table")
    versions = roca("history", "table", "--json").json
    assert [version["delivery"] for version in versions] == [f"day=2026-01-0{day}" for day in (1, 2, 1, 3)]
    assert "Nothing has changed" in audit("table").err


def test_a_copied_table_is_read_where_it_lies(table):
    table.append(DATA)
    shutil.move("table", "a copy")
    assert_holds("a copy", DATA)


def test_damage_and_a_missing_extra_are_named(table, monkeypatch):
    table.append(DATA)
    next(Path("table").rglob("*.parquet")).write_bytes(b"cut")
    with pytest.raises(InputError):
        read("table")
    max(Path("table").rglob("*.json")).write_text("cut")
    with pytest.raises(InputError, match=type(table).__name__):
        read("table")
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match=rf"pip install \".\[{type(table).__name__.lower()}\]"):
        read("table")


def write_delta_log(fields, add, features, configuration):
    """The first commit of a table, as the protocol describes it. The library cannot write these features."""
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": ["day"],
        "configuration": configuration,
        "createdTime": 0,
    }
    add |= {"size": Path("table", add["path"]).stat().st_size, "modificationTime": 0, "dataChange": True}
    actions = [{"protocol": protocol}, {"metaData": metadata}, {"add": add}]
    Path("table/_delta_log").mkdir()
    Path(f"table/_delta_log/{0:020}.json").write_text("\n".join(map(json.dumps, actions)))


def test_deletion_vectors_and_renamed_columns_of_delta():
    rows = DATA[:100]
    types = {"x0": "double", "x1": "double", "x2": "double", "label": "string", "row": "long", "day": "string"}
    fields = [
        {
            "name": name,
            "type": own,
            "nullable": True,
            "metadata": {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{name}"},
        }
        for number, (name, own) in enumerate(types.items(), start=1)
    ]
    Path("table").mkdir()
    stored = rows.drop(columns="day").astype(dict.fromkeys(["x0", "x1", "x2"], float)).assign(dropped=1)
    stored.add_prefix("col-").to_parquet("table/a.parquet", row_group_size=30)
    deleted = [0, 29, 30, 71]
    bitmap = struct.pack("<i", 1681511377) + BitMap64(deleted).serialize()
    vector_file = Path("table/deleted.bin")
    vector_file.write_bytes(b"\1" + struct.pack(">i", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    vector = {"storageType": "p", "pathOrInlineDv": vector_file.resolve().as_uri(), "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": len(deleted)}
    add = {"path": "a.parquet", "partitionValues": {"col-day": "2026-01-01"}, "deletionVector": vector}
    add["stats"] = json.dumps({"numRecords": len(rows)})
    mapping = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "7"}
    write_delta_log(fields, add, ["deletionVectors", "columnMapping"], mapping)
    assert_holds("table", rows.drop(index=deleted))
    assert_reads_as(read("table"), rows.drop(index=deleted))


def add_delete_file(table, content, rows, monkeypatch):
    """The library deletes by rewriting files. Spark and Flink write files like this one."""
    (task,) = table.scan().plan_files()
    path = str(Path("table/deletes.parquet").resolve())
    pq.write_table(pa.table({"file_path": [task.file.file_path] * len(rows), "pos": rows}), path)
    file = DataFile.from_args(
        content=content,
        file_path=path,
        file_format=FileFormat.PARQUET,
        partition=task.file.partition,
        record_count=len(rows),
        file_size_in_bytes=Path(path).stat().st_size,
    )
    file.spec_id = task.file.spec_id
    monkeypatch.setattr(ManifestWriterV2, "content", lambda writer: ManifestContent.DELETES)
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        append.append_data_file(file)


def test_position_deletes_and_renamed_columns_of_iceberg(monkeypatch):
    table = Iceberg(Location.of("table"))
    table.append(DATA[:100])
    with table.table.update_schema() as schema:
        schema.rename_column("x0", "width")
    add_delete_file(table.table, DataFileContent.POSITION_DELETES, [0, 7, 99], monkeypatch)
    assert_holds("table", DATA[:100].drop(index=[0, 7, 99]).rename(columns={"x0": "width"}))


def test_equality_deletes_of_iceberg_are_refused(monkeypatch):
    table = Iceberg(Location.of("table"))
    table.append(DATA[:100])
    add_delete_file(table.table, DataFileContent.EQUALITY_DELETES, [0], monkeypatch)
    with pytest.raises(InputError, match="equality deletes"):
        read("table")


def test_where_the_current_metadata_is_in_doubt_the_user_names_it():
    table = Iceberg(Location.of("table"))
    table.append(DATA)
    current = Path(table.table.metadata_location)
    shutil.copy(current, current.with_name(f"{current.name[:6]}failed-commit.metadata.json"))
    with pytest.raises(InputError, match="failed-commit"):
        read("table")
    assert_holds(current, DATA)
