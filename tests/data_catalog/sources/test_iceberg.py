"""Iceberg tables, with their metadata files and deletes."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2

from data_catalog.storage.locations import Location
from roca.errors import InputError
from tests.support.lakehouse import DATA, Iceberg, assert_holds, deliveries_of, rows_in
from tests.support.reading import read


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
