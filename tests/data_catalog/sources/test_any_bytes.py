"""Whatever a file holds, it is read or refused with an InputError, and it cannot ask for more memory than there is."""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import tarfile
import tracemalloc
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from data_catalog.catalog.entry import Entry
from data_catalog.catalog.file import load_catalog
from roca.errors import InputError
from tests.support.data import frame
from tests.support.reading import reading_of

TABLE = frame(rows=40, columns=2).assign(colour=["red", "green"] * 20)
MANY = settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def write_tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        for number, row in enumerate(TABLE.to_dict("records")):
            content = json.dumps(row).encode()
            member = tarfile.TarInfo(f"{number}.json")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


CSV = TABLE.to_csv(index=False).encode()
SOUND = {
    "a.csv": CSV,
    "a.csv.gz": gzip.compress(CSV, mtime=0),
    "a.csv.bz2": bz2.compress(CSV),
    "a.csv.xz": lzma.compress(CSV),
    "a.jsonl": TABLE.to_json(orient="records", lines=True).encode(),
    "a.json": TABLE.to_json(orient="records").encode(),
    "columns.json": TABLE.to_json().encode(),
    "spaced": TABLE.to_csv(sep=" ", index_label=False).encode(),
    "a.zip": written(lambda file: TABLE.to_csv(file, compression={"method": "zip", "archive_name": "a.csv"})),
    "a.parquet": TABLE.to_parquet(compression=None),
    "a.arrow": written(lambda file: TABLE.to_feather(file, compression="uncompressed")),
    "a.xlsx": written(TABLE.to_excel),
    "a.tar": written(write_tar),
}
CATALOG = b"""
store: &store s3://audits/roca
store_options: {key: "${KEY}", nested: [1, 2026-01-31, *store]}
datasets:
  orders: &orders
    source: in
    label: y
    read: {encoding: cp1252, separator: tab}
    schedule: {cron: "0 6 * * *", timezone: UTC}
    gates: {min_rows: 10}
  more: {<<: *orders, embedding: {encoder: model}}
"""
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters(), max_size=4)
    | st.text("[]1., $%(", max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["bytes", "path", "a", "type", "values", "size"]), inner)
    ),
    max_leaves=4,
)


@st.composite
def mangled(draw, sound):
    """Bytes that are mostly a sound file's get much further into a reader than random ones."""
    content = bytearray(sound)
    rng = np.random.default_rng(draw(st.integers(0, 1 << 30)))
    for _ in range(draw(st.integers(1, 3))):
        start = rng.integers(len(content) + 1)
        piece = draw(st.binary(max_size=4) | st.text('"\n\r,;[]{}:!&*- 09', max_size=4).map(str.encode))
        content[start : start + draw(st.sampled_from([len(piece), len(piece), 0, 50, len(content)]))] = piece
    return bytes(content)


def check_read_or_refused(name, content):
    Path(name).write_bytes(content)
    with contextlib.suppress(InputError):
        assert reading_of(name).dataset().summary.rows >= 20


@pytest.mark.parametrize("name", SOUND)
def test_the_sound_files_are_read(name):
    Path(name).write_bytes(SOUND[name])
    assert reading_of(name).dataset().summary.rows == 40


@pytest.mark.parametrize("name", SOUND)
@MANY
@given(data=st.data())
def test_any_bytes_give_rows_or_an_input_error(name, data):
    check_read_or_refused(name, data.draw(mangled(SOUND[name]) | st.binary()))


@MANY
@given(column=st.sampled_from(["label", "colour", "extra"]), values=st.lists(JSON_VALUES, min_size=1, max_size=3))
@example(column="colour", values=[{"bytes": None, "path": 1}])
def test_any_json_gives_rows_or_an_input_error(column, values):
    rows = [row | {column: values[number % len(values)]} for number, row in enumerate(TABLE.to_dict("records"))]
    check_read_or_refused("a.jsonl", "\n".join(map(json.dumps, rows)).encode())


def check_loaded_or_refused(content):
    Path("roca.yaml").write_bytes(content)
    with contextlib.suppress(InputError):
        assert all(isinstance(entry, Entry) for entry in load_catalog("roca.yaml").datasets.values())


@settings(MANY, max_examples=200)
@given(content=mangled(CATALOG) | st.binary())
def test_any_bytes_give_a_catalog_or_an_input_error(content):
    check_loaded_or_refused(content)


@MANY
@given(
    key=st.sampled_from(list(Entry.model_fields)),
    inner=st.sampled_from([None, "encoding", "encoder", "cron", "roles"]),
    value=JSON_VALUES,
)
def test_any_values_give_a_catalog_or_an_input_error(key, inner, value):
    entry = {"source": "in", "label": "y", key: {inner: value} if inner else value}
    check_loaded_or_refused(yaml.safe_dump({"datasets": {"a": entry}}).encode())


@pytest.mark.parametrize("content", ["a: &a [*a]", "store: 2026-13-45", "store: !!bool x", "[" * 5000])
def test_yaml_that_upsets_its_parser_is_refused(content):
    Path("roca.yaml").write_text(content)
    with pytest.raises(InputError, match=r"roca\.yaml"):
        load_catalog("roca.yaml")


def test_a_catalog_of_aliases_is_refused_before_they_are_spelled_out():
    lines = ["a0: &a0 {x: 1}"]
    for depth in range(1, 7):
        lines.append(f"a{depth}: &a{depth} {{{', '.join(f'k{key}: *a{depth - 1}' for key in range(30))}}}")
    Path("roca.yaml").write_text("\n".join(lines))
    with pytest.raises(InputError, match="aliases"):
        load_catalog("roca.yaml")


@pytest.mark.parametrize("form", ["plain.parquet", "categories.parquet", "categories.arrow"])
def test_rows_that_share_long_texts_come_in_small_batches(form):
    rows = 100_000
    notes = pa.DictionaryArray.from_arrays(np.arange(rows, dtype=np.int32) % 2, ["a" * 50_000, "a" * 49_999 + "b"])
    table = pa.table({"note": notes, "label": np.arange(rows) % 3})
    if form.endswith("arrow"):
        with pa.ipc.new_file(form, table.schema) as writer:
            writer.write_table(table)
    else:
        pq.write_table(table, form, store_schema=form.startswith("categories"))
    (part,) = reading_of(form).split().parts
    read = 0
    for batch in part.tables():
        texts = batch["note"].cast(pa.string())
        assert texts.nbytes < 64 << 20
        assert texts[0] != texts[1]
        read += batch.num_rows
    assert read == rows


def test_a_huge_line_is_refused_before_it_is_read():
    Path("a.jsonl.gz").write_bytes(gzip.compress(b'{"x": "') + gzip.compress(b"a" * (1 << 20)) * 2048)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="line 1 is longer"):
            reading_of("a.jsonl.gz").dataset()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 100 << 20


def test_stray_spaces_in_a_sheets_far_corners_add_nothing():
    workbook = openpyxl.load_workbook(io.BytesIO(written(lambda file: TABLE.to_excel(file, index=False))))
    workbook.active["XFD50"] = " "
    workbook.active["A1048576"] = " "
    workbook.save("a.xlsx")
    summary = reading_of("a.xlsx").dataset().summary
    assert summary.rows == 40
    assert list(summary.columns) == list(TABLE)


def test_a_sheet_of_mostly_stray_spaces_is_refused():
    workbook = openpyxl.load_workbook(io.BytesIO(SOUND["a.xlsx"]))
    for row in range(1, 1000):
        workbook.active[f"XFD{row}"] = " "
    workbook.save("a.xlsx")
    with pytest.raises(InputError, match="blank cells"):
        reading_of("a.xlsx").dataset()


def test_a_date_with_a_time_of_day_is_no_damage():
    table = pa.Table.from_pandas(TABLE).append_column("day", pa.array(range(40), pa.int64()).view(pa.date64()))
    with pa.ipc.new_file("a.arrow", table.schema) as writer:
        writer.write_table(table)
    assert reading_of("a.arrow").dataset().summary.rows == 40
