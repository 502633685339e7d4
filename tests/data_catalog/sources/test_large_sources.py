"""What is read at a time, and what comes back to the caller, stay bounded however a file was written."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from data_catalog.sources.readers import arrow
from tests.support.data import frame, save
from tests.support.reading import read


def test_the_sample_does_not_carry_a_columns_whole_dictionary(monkeypatch):
    monkeypatch.setattr("roca.table.sample_sizes._TRAINING_ROWS", 0)
    data = frame(rows=50_000, columns=2)
    users = [f"user-{number}" for number in data.index]
    save(data.assign(user=users).astype({"user": "category"}), "a.parquet")
    bytes_by_pass = []

    def map_and_measure(function, items, *shared):
        results = [function(item, *shared) for item in items]
        bytes_by_pass.append(len(pickle.dumps(results)))
        return iter(results)

    read("a.parquet", run=map_and_measure, test={"sample_rows": 100})
    assert bytes_by_pass[-1] < 20_000, "the last pass takes the sample"


def test_sparse_lists_are_batched_by_their_decoded_size(monkeypatch):
    monkeypatch.setattr(arrow, "_BATCH_VALUES", 50_000)
    vectors = pa.FixedSizeListArray.from_arrays(np.zeros(500_000), list_size=500)
    pq.write_table(pa.table({"v": vectors}), "a.parquet")
    with open("a.parquet", "rb") as file:
        tables = list(arrow.read_parquet(file, row_groups=None, without=()))
    assert [len(table) for table in tables] == [100] * 10


def test_one_huge_arrow_batch_is_worked_on_in_slices(monkeypatch):
    monkeypatch.setattr(arrow, "_PART_BYTES", 50_000)
    monkeypatch.setattr(arrow, "_BATCH_BYTES", 24_000)
    whole = pa.table({"x": np.arange(10_000.0)})
    with pa.ipc.new_file("a.arrow", whole.schema) as writer:
        writer.write_table(whole)
    with open("a.arrow", "rb") as file:
        tables = list(arrow.read_ipc(file))
    assert [len(table) for table in tables] == [3000, 3000, 3000, 1000]
    assert pa.concat_tables(tables) == whole
