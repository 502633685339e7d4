"""Many small shards read as one table does, and each row can still be traced to its file."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from data_catalog.sources import bundles
from data_catalog.sources.bundles import Bundle
from data_catalog.storage.locations import Location
from data_catalog.storage.scratch import Scratch
from roca.errors import InputError
from tests.support.data import frame, save
from tests.support.deliveries import trips, with_wrong_labels
from tests.support.reading import assert_reads_as, read, reading_of, warning_about

WRITERS = {
    "parquet": lambda rows, path: rows.to_parquet(path, index=False),
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True),
}


def write_shards(data, ending="parquet", rows=10):
    Path("in").mkdir(exist_ok=True)
    for number, start in enumerate(range(0, len(data), rows)):
        WRITERS[ending](data[start : start + rows], f"in/{number:02}.{ending}")
    return "in"


@pytest.mark.parametrize("ending", WRITERS)
def test_bundled_shards_read_as_one_table(ending, monkeypatch):
    monkeypatch.setattr(bundles, "_BUNDLE_SHARDS", 15)
    data = frame().assign(shop=["north", "south", None, "west"] * 100)
    data.loc[20:39, "x1"] = np.nan
    dataset = read(write_shards(data, ending))
    assert [len(each.part.shards) for each in dataset.parts] == [15, 15, 10]
    assert dataset.warnings == []
    assert_reads_as(dataset, data)


def test_a_few_shards_and_large_ones_stay_alone(monkeypatch):
    assert len(read(write_shards(frame(), rows=20)).parts) == 20
    write_shards(frame())
    save(frame(rows=2000, seed=1), "in/20.parquet")
    monkeypatch.setattr(bundles, "_SMALL_BYTES", 20_000)
    assert [isinstance(each.part, Bundle) for each in read("in").parts] == [True, False, True]


def test_dictionaries_that_cannot_be_united_are_read_one_by_one():
    data = frame().assign(shop=[f"shop-{number // 2}" for number in range(400)])
    Path("in").mkdir()
    for number in range(40):
        table = pa.Table.from_pandas(data[10 * number : 10 * number + 10].astype({"shop": "category"}))
        with pa.ipc.new_file(f"in/{number:02}.arrow", table.schema) as writer:
            writer.write_table(table)
    assert_reads_as(read("in"), data)


def test_messages_name_the_shard_and_not_the_bundle(monkeypatch):
    data = frame().astype({"x2": object})
    data.loc[253, "x2"] = "twelve"
    with pytest.raises(InputError, match=r"'twelve' in 25\.csv"):
        read(write_shards(data, "csv"))

    data = frame().assign(note="short")
    data.loc[171, "note"] = "long" * 100
    monkeypatch.setattr("roca.table.column_profiler.MAX_CELL_BYTES", 100)
    with pytest.raises(InputError, match=r"17\.csv has a cell"):
        read(write_shards(data, "csv"))


def test_copies_and_shards_without_labels_are_named(monkeypatch):
    monkeypatch.setattr(bundles, "_BUNDLE_SHARDS", 39)
    data = frame()
    write_shards(data)
    save(data[:10].drop(columns="label"), "in/12.parquet")
    assert "'12.parquet'" in warning_about(read("in"), "no label")
    save(data[30:40], "in/39.parquet")
    with pytest.raises(InputError, match=r"'03\.parquet' and '39\.parquet' hold the same rows"):
        read("in")


def test_suspects_are_traced_to_their_files(audit, roca):
    wrong = np.arange(5, 600, 20)
    data = with_wrong_labels(trips(1, separation=4), np.isin(np.arange(600), wrong))
    data.loc[[0, 24], "label"] = None
    audit(write_shards(data), "--label", "label")
    found = pd.DataFrame(roca("suspects", "in", "--json").json)
    assert set(zip(found["file"], found["row"], strict=True)) == {(f"{row // 10:02}.parquet", 6) for row in wrong}


def test_shards_are_parsed_once_while_the_scratch_folder_lasts(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(bundles, "batch_rows", lambda columns: 100)
    kept = Scratch()
    (bundle,) = reading_of(replace(Location.of(write_shards(frame())), scratch=kept)).parts()
    # A pass that stops early keeps only some of the tables.
    next(bundle.tables())
    first = list(bundle.tables())
    assert [table.num_rows for table in first] == [100] * 4

    Path("in").rename("away")
    assert list(bundle.tables()) == first
    Path("away").rename("in")
    kept.clear()
    assert list(bundle.tables()) == first
    kept.clear()


def test_small_shards_on_s3_keep_their_order(bucket):
    data = frame()
    bucket.fs.put(write_shards(data), f"{bucket.path}/in", recursive=True)
    assert_reads_as(read(bucket / "in"), data)
    (bucket / "in/17.parquet").write(b"PAR1 and no more")
    with pytest.raises(InputError, match=r"17\.parquet is damaged"):
        read(bucket / "in")


@pytest.mark.parametrize("claim", ["not JSON", '[["other.parquet", 1, "digest"]]', "[1]"])
def test_a_file_cannot_claim_to_be_a_bundle(claim):
    table = pa.Table.from_pandas(frame(), preserve_index=False)
    pq.write_table(table, "honest.parquet")
    pq.write_table(table.replace_schema_metadata({"roca.shards": claim}), "claiming.parquet")
    assert read("claiming.parquet").summary == read("honest.parquet").summary
