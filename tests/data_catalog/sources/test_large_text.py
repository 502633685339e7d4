"""A large CSV or JSON Lines file is read in several parts, and gives what it gives in one."""

import csv
import gzip
import io
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_catalog.sources.readers import byte_ranges
from data_catalog.storage.locations import Location
from data_catalog.storage.scratch import Scratch
from roca.errors import InputError
from tests.support.deliveries import trips
from tests.support.reading import reading_of

DATA = trips(0).assign(note=lambda data: data.index.map(lambda row: ("plain", 'two\nlines, "quoted"', "é")[row % 3]))
CSV = DATA.to_csv(index=False).encode()
JSON_LINES = DATA.to_json(orient="records", lines=True).encode()
CUT = {
    "plain.csv": CSV,
    "windows.csv": b"\xef\xbb\xbf" + DATA.to_csv(index=False, lineterminator="\r\n", quoting=csv.QUOTE_ALL).encode(),
    "titled.csv": b"Trips in May\n\n" + CSV,
    "semicolons.csv": DATA.to_csv(index=False, sep=";", decimal=",").encode(),
    "joined.csv": CSV + CSV,
    "late stray quote.csv": CSV + CSV.replace(b"plain", b'5" wide'),
    "plain.jsonl": JSON_LINES,
    "lines.json": JSON_LINES,
    "late labels.jsonl": DATA.drop(columns="label").to_json(orient="records", lines=True).encode() + JSON_LINES,
}
WHOLE = {
    "early stray quote.csv": CSV.replace(b"plain", b'5" wide'),
    "packed.csv.gz": gzip.compress(CSV),
    "array.json": DATA.to_json(orient="records", indent=1).encode(),
}


def read(name, content, range_bytes):
    Path(name).write_bytes(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(byte_ranges, "RANGE_BYTES", range_bytes)
        return reading_of(name).dataset()


@pytest.mark.parametrize("name", CUT | WHOLE)
def test_the_rows_do_not_depend_on_the_cuts(name):
    content = (CUT | WHOLE)[name]
    whole = read(name, content, 1 << 30)
    cut = read(name, content, 6000)
    assert (len(cut.parts) > 2) == (name in CUT)
    pd.testing.assert_frame_equal(cut.training_sample.to_pandas(), whole.training_sample.to_pandas())
    assert cut.summary.model_dump(exclude={"fingerprint"}) == whole.summary.model_dump(exclude={"fingerprint"})
    assert cut.warnings == whole.warnings


@pytest.mark.parametrize(("name", "content"), [("a.csv", CSV + b"1,2\n" + CSV), ("a.jsonl", JSON_LINES + b"{\n")])
def test_damage_is_named_by_its_line_in_the_whole_file(name, content):
    messages = []
    for range_bytes in (1 << 30, 6000):
        with pytest.raises(InputError, match="damaged") as refusal:
            read(name, content, range_bytes)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]


def test_a_range_is_parsed_only_once(monkeypatch):
    Path("a.csv").write_bytes(CSV)
    monkeypatch.setattr(byte_ranges, "RANGE_BYTES", 6000)
    dataset = reading_of(replace(Location.of("a.csv"), scratch=Scratch())).dataset()
    Path("a.csv").unlink()
    assert pa.concat_tables(table for part in dataset.parts for table in part.tables()).num_rows == len(DATA)


@given(
    rows=st.lists(st.lists(st.text('a,"\n\r ', max_size=6), min_size=2, max_size=2), min_size=1, max_size=60),
    range_bytes=st.integers(4, 60),
)
def test_no_cut_falls_inside_a_row(rows, range_bytes):
    text = io.StringIO(newline="")
    csv.writer(text).writerows(rows)
    content = text.getvalue().encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(byte_ranges, "RANGE_BYTES", range_bytes)
        ranges = byte_ranges.cut_between_rows(io.BytesIO(content), len(content), ",")
    pieces = [byte_ranges.within(io.BytesIO(content), each).read().decode() for each in ranges]
    assert [row for piece in pieces for row in csv.reader(io.StringIO(piece, newline=""))] == rows
