"""Delta tables, with features that only other writers use."""

import json
import struct
import uuid
import zlib
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import deltalake
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyroaring import BitMap64

from data_catalog.storage.locations import Location
from roca.errors import InputError
from tests.support.lakehouse import DATA, Delta, assert_holds, deliveries_of, rows_in
from tests.support.reading import assert_reads_as, read, reading_of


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


def test_a_new_column_of_delta_is_a_change():
    Delta(Location.of("table")).append(DATA)
    [before] = deliveries_of("table", kind="snapshot")
    deltalake.DeltaTable("table").alter.add_columns(deltalake.Field("new", "string"))
    assert deliveries_of("table", kind="snapshot")[0].stamp != before.stamp
