"""Delta and Iceberg tables, written by their own libraries."""

import json
import pickle
import re
import shutil
import struct
import uuid
import zlib
from dataclasses import replace
from datetime import UTC, date, datetime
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

from data_catalog.catalog.entry import Entry  # noqa: E402
from data_catalog.sources.kinds import open_source  # noqa: E402
from data_catalog.storage.locations import Location  # noqa: E402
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


def write_delta_log(types, adds, features=(), mapping=None, partitioned_by=()):
    """The first commit of a table, as the protocol describes it. The library cannot write these features."""
    fields = [{"name": name, "type": own, "nullable": True, "metadata": {}} for name, own in types.items()]
    configuration = {}
    if mapping:
        configuration = {"delta.columnMapping.mode": mapping, "delta.columnMapping.maxColumnId": "9"}
        features = [*features, "columnMapping"]
        for number, field in enumerate(fields, start=1):
            physical_name = f"col-{field['name']}"
            field["metadata"] = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": physical_name}
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": partitioned_by,
        "configuration": configuration,
        "createdTime": 0,
    }
    Path("table/_delta_log").mkdir()
    commit(0, {"protocol": protocol}, {"metaData": metadata}, *({"add": add} for add in adds))


def commit(version, *actions):
    Path(f"table/_delta_log/{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def data_file(path, rows, partition=None, **options):
    """Write the file, and give its action."""
    file = Path("table", path)
    file.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(rows), file, **options)
    described = {"size": file.stat().st_size, "stats": json.dumps({"numRecords": len(rows)}), "modificationTime": 0}
    return {"path": path, "partitionValues": partition or {}, "dataChange": True} | described


def deletion_vector(deleted):
    bitmap = struct.pack("<i", 1681511377) + BitMap64(deleted).serialize()
    file = Path("table/deleted.bin")
    file.write_bytes(b"\1" + struct.pack(">i", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    place = {"storageType": "p", "pathOrInlineDv": file.resolve().as_uri(), "offset": 1}
    return {"deletionVector": place | {"sizeInBytes": len(bitmap), "cardinality": len(deleted)}}


def deliveries_of(source, **delivery):
    entry = Entry.checked({"source": "", "label": "label", "delivery": {"kind": "partition"} | delivery})
    return open_source(Location.of(source), entry.delivery, entry.read, entry.label).find_arrivals(None, False).pending


def rows_in(delivery):
    return sorted(row for _, table in delivery.first_batches() for row in table["row"].to_pylist())


def test_deletion_vectors_and_renamed_columns_of_delta():
    rows = DATA[:100]
    types = {"x0": "double", "x1": "double", "x2": "double", "label": "string", "row": "long", "day": "string"}
    stored = rows.drop(columns="day").astype(dict.fromkeys(["x0", "x1", "x2"], float)).assign(dropped=1)
    deleted = [0, 29, 30, 71]
    add = data_file("a.parquet", stored.add_prefix("col-"), {"col-day": "2026-01-01"}, row_group_size=30)
    write_delta_log(types, [add | deletion_vector(deleted)], ["deletionVectors"], "name", ["day"])
    assert_holds("table", rows.drop(index=deleted))
    assert_reads_as(read("table"), rows.drop(index=deleted))
    assert [len(rows_in(delivery)) for delivery in deliveries_of("table")] == [96]


def test_b1_deletes_in_one_partition_leave_the_others_files_of_the_same_name_alone():
    adds = [
        data_file(f"day={day}/part-0.parquet", pd.DataFrame({"row": range(100)}), {"day": str(day)}) for day in range(3)
    ]
    write_delta_log({"row": "long", "day": "integer"}, adds, ["deletionVectors"], partitioned_by=["day"])
    before = deliveries_of("table")
    commit(1, {"remove": adds[1]}, {"add": adds[1] | deletion_vector(range(40))})
    after = deliveries_of("table")
    assert [rows_in(delivery) for delivery in after] == [list(range(start, 100)) for start in (0, 40, 0)]
    assert [old.stamp == new.stamp for old, new in zip(before, after, strict=True)] == [True, False, True]


@pytest.mark.parametrize(("kind", "sizes"), [("snapshot", [300]), ("partition", [200, 100])])
def test_rows_whose_partition_value_is_empty_are_kept(kind, sizes):
    for number, day in enumerate([None, "", "monday"]):
        rows = pa.table({"row": range(100 * number, 100 * number + 100), "day": pa.array([day] * 100, pa.string())})
        deltalake.write_deltalake("table", rows, mode="append", partition_by=["day"])
    assert [len(rows_in(delivery)) for delivery in deliveries_of("table", kind=kind)] == sizes


def test_a_partition_with_other_rows_than_its_log_counts_is_an_error():
    Delta(Location.of("table")).append(DATA)
    [part] = deliveries_of("table")[0].parts
    with pytest.raises(InputError, match="its log counts 100 rows in a partition, but 50 were found"):
        list(replace(part, condition='"row" < 50').tables())


def test_b2_columns_that_are_mapped_by_id_are_found_under_any_name():
    def with_ids(names, start):
        fields = [pa.field(name, pa.int64(), metadata={"PARQUET:field_id": str(n)}) for n, name in enumerate(names, 1)]
        return pa.table([pa.array(range(start, start + 150)), pa.array([7] * 150)], schema=pa.schema(fields))

    adds = [data_file("a.parquet", with_ids(["col-row", "col-x"], 0)), data_file("b.parquet", with_ids("ab", 150))]
    write_delta_log({"row": "long", "x": "long"}, adds, mapping="id")
    [delivery] = deliveries_of("table", kind="snapshot")
    assert rows_in(delivery) == list(range(300))


def test_b3_columns_take_the_tables_type():
    noon = datetime(2026, 1, 31, 12)
    old = pa.table({"row": [0], "sent": [noon.date()], "seen": pa.array([noon], pa.timestamp("ns"))})
    new = pa.table({"row": [1], "sent": [noon], "seen": pa.array([noon], pa.timestamp("us", "UTC"))})
    adds = [data_file("a.parquet", old, use_deprecated_int96_timestamps=True), data_file("b.parquet", new)]
    write_delta_log({"row": "long", "sent": "timestamp_ntz", "seen": "timestamp"}, adds, ["timestampNtz"])
    [delivery] = deliveries_of("table", kind="snapshot")
    rows = pa.concat_tables(table for _, table in delivery.first_batches()).sort_by("row")
    assert rows["sent"].to_pylist() == [noon.replace(hour=0), noon]
    assert rows["seen"].to_pylist() == [noon.replace(tzinfo=UTC)] * 2


def test_b3_a_feature_that_the_library_lacks_is_refused_by_name():
    write_delta_log({"label": "string"}, [data_file("a.parquet", DATA[["label"]])], ["typeWidening"])
    with pytest.raises(InputError, match="TypeWidening"):
        read("table")


@pytest.mark.parametrize(
    "values",
    [
        ["it's", 'a "b" \\', "x' OR '1' = '1", None],
        [-1, 2, None],
        [True, False],
        [date(2026, 1, 1), date(2026, 1, 2)],
        [datetime(2026, 1, 1, 5, 0, 0, 7, tzinfo=UTC), datetime(2026, 1, 1, 6, tzinfo=UTC)],
        [0.1, 2.5],
    ],
)
def test_each_partition_of_delta_gets_its_own_rows_whatever_its_values(values):
    rows = pa.table({"row": range(2 * len(values)), "Sent On": values * 2, "side": sorted("ab" * len(values))})
    deltalake.write_deltalake("table", rows, partition_by=["Sent On", "side"])
    found = sorted(map(rows_in, deliveries_of("table")))
    assert found == [[number, number + len(values)] for number in range(len(values))]


def test_every_pass_over_delta_sees_one_order_or_fails():
    table = Delta(Location.of("table"))
    for start in range(0, 400, 50):
        table.append(DATA[start : start + 50])
    [part] = reading_of("table").split().parts
    passes = [[row for rows in part.tables() for row in rows["row"].to_pylist()] for _ in range(3)]
    assert passes[0] == passes[1] == passes[2]
    with pytest.raises(InputError, match="changed during the run"):
        list(replace(part, order="that of another checkpoint").tables())


def test_a_table_may_not_name_a_file_outside_its_folder():
    Path("table").mkdir()
    write_delta_log({"x0": "double", "label": "string"}, [data_file("../private/a.parquet", DATA[["x0", "label"]])])
    with pytest.raises(InputError, match="--allow-path"):
        read("table")


def age_by(hours):
    """Move the table's commits so far into the past."""

    def earlier(found):
        return f"{found[1]}{int(found[2]) - hours * 3_600_000}"

    for file in Path("table").rglob("*.json"):
        file.write_text(re.sub(r'(timestamp(?:-ms)?":\s*)(\d+)', earlier, file.read_text()))


@pytest.mark.parametrize("kind", ["snapshot", "partition"])
def test_b4_upkeep_is_no_delivery_and_hides_no_dead_feed(table, audit, kind):
    table.append(DATA[:50])
    table.append(DATA[50:100])
    age_by(240)
    entry = {"source": "table", "label": "label", "delivery": {"kind": kind}, "gates": {"max_age_hours": 24}}
    write_catalog(datasets={"a": entry})
    assert audit("a").code == 3
    again = audit("a")
    assert (again.code, again.json["version"]) == (3, 1)
    table.upkeep()
    after = audit("a")
    assert after.code == 3
    assert "240.0 hours old" in after.err
    assert after.json["version"] == 1 or kind == "partition"


def test_a_new_column_of_delta_is_a_change():
    Delta(Location.of("table")).append(DATA)
    [before] = deliveries_of("table", kind="snapshot")
    deltalake.DeltaTable("table").alter.add_columns(deltalake.Field("new", "string"))
    assert deliveries_of("table", kind="snapshot")[0].stamp != before.stamp


def test_b5_a_dropped_partition_field_of_iceberg_merges_no_deliveries():
    table = Iceberg(Location.of("table"), properties={"format-version": "1"}, partitioned_by=["label", "day"])
    table.append(DATA[:200])
    with table.table.update_spec() as spec:
        spec.remove_field("label")
    table.append(DATA[200:])
    assert [rows_in(each) for each in deliveries_of("table")] == [list(range(n, n + 100)) for n in range(0, 400, 100)]


@pytest.mark.parametrize("hint", [None, "1\n"])
def test_b6_uncommitted_metadata_of_iceberg_is_not_current(hint):
    table = Iceberg(Location.of("table"))
    table.append(DATA[:100])
    committed = Path(table.table.metadata_location).read_bytes()
    table.append(DATA[100:])
    uncommitted = Path(table.table.metadata_location).read_bytes()
    for file in Path("table/metadata").glob("*.json"):
        file.unlink()
    Path("table/metadata/v1.metadata.json").write_bytes(committed)
    Path("table/metadata/20261230-0a1b-4c2d-8e3f-000000000000.metadata.json").write_bytes(uncommitted)
    if hint:
        Path("table/metadata/00002-failed.metadata.json").write_bytes(uncommitted)
        Path("table/metadata/version-hint.text").write_text(hint)
    assert_holds("table", DATA[:100])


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
