import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roca.settings import AuditSettings, ColumnSettings
from roca.table.census import Census, take_census
from roca.table.from_python import to_table
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader
from roca.table.row_hashes import hash_numbers, hash_text, hash_vectors
from roca.table.sketch import SketchBuilder
from tests.support.deliveries import trips
from tests.support.reading import reading_of


def census_of(*frames):
    parts = [MemoryPart(to_table(frame)) for frame in frames]
    return take_census(DatasetReader(ColumnSettings(), AuditSettings()).for_audit(parts, "label"))


def sketch_of(*pieces):
    builder = SketchBuilder()
    for piece in pieces:
        builder.add(hash_numbers("x", np.asarray(piece, float)))
    return builder.build()


@given(st.integers(0, 100), st.integers(1, 299))
def test_neither_the_order_of_rows_and_columns_nor_the_sharding_changes_it(seed, cut):
    data = trips(0, 300)
    data = data.assign(fare=data["fare"].mask(data.index % 7 == 0))
    shuffled = data.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    assert census_of(shuffled[:cut], shuffled[cut:]) == census_of(data)


@given(st.lists(st.lists(st.integers(0, 50), max_size=40), min_size=1, max_size=4), st.sets(st.integers(0, 50)))
def test_a_small_sketch_is_exact(pieces, others):
    values = [value for piece in pieces for value in piece]
    sketch = sketch_of(*pieces)
    assert sketch.rows == len(values)
    assert sketch.distinct == len(set(values))
    assert sketch.share_in(sketch_of(list(others))) == len(set(values) & others) / max(len(set(values)), 1)


def test_a_large_sketch_is_close_and_small():
    sketch = sketch_of(np.arange(1_500_000), np.arange(1_000_000, 2_500_000))
    assert sketch.distinct == pytest.approx(2_500_000, rel=0.005)
    assert sketch.share_in(sketch_of(np.arange(1_000_000))) == pytest.approx(0.4, abs=0.02)
    assert len(sketch.model_dump_json()) < 100_000


def test_rows_are_the_same_in_any_format():
    data = trips(0).astype({"fare": "float32"})
    data.to_parquet("a.parquet")
    data.to_csv("a.csv", index=False, sep=";", decimal=",")
    from_parquet, from_csv = (take_census(reading_of(name).dataset()) for name in ("a.parquet", "a.csv"))
    assert from_csv.labelled_rows == from_parquet.labelled_rows


def test_it_is_read_back_as_it_was_stored():
    census = census_of(trips(0).assign(vector=list(np.eye(600)[:, -5:])))
    assert Census.model_validate_json(census.model_dump_json()) == census


def test_hashes_stay_as_stores_hold_them():
    assert hash_numbers("a", np.array([1.5, 0, 2.0**40 + 1])).tolist() == [5178470319830003787, 0, 5470235821982835422]
    assert hash_text("a", pa.array(["north", None])).tolist() == [82681287753266717, 0]
    assert hash_vectors("a", np.array([[0.5, -1, 2]]), is_embedding=True).tolist() == [15574800213605691706]
