"""Deliveries as they really arrive: each gives the clean file's rows, or a message that names the cause."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roca.errors import InputError
from tests.support.data import frame, save
from tests.support.reading import read

CLEAN = frame(rows=60, columns=3).assign(
    count=np.arange(60) % 7 * 400, city=["Köln", "Oslo, N", "Rome"] * 20, flag=[True, False] * 30
)
CLEAN.loc[[3, 40], "x1"] = np.nan


def assert_same(dataset, data=CLEAN):
    clean = read(save(data, "reference/clean.parquet"))
    assert dataset.summary.classes == clean.summary.classes
    assert dataset.encoder.encode(dataset.sample) == pytest.approx(clean.encoder.encode(clean.sample), abs=1e-6)
    assert (dataset.labelling.codes(dataset.sample) == clean.labelling.codes(clean.sample)).all()


def csv(**options):
    return CLEAN.to_csv(**{"index": False} | options)


TEXTS = {
    "plain.csv": csv(),
    "german.csv": csv(sep=";", decimal=","),
    "quoted-commas.csv": csv(decimal=","),
    "tabs.tsv": csv(sep="\t"),
    "pipes.txt": csv(sep="|"),
    "excel.csv": "\ufeff" + csv(lineterminator="\r\n"),
    "title.csv": "Monthly export, final\n\n" + csv(),
    "padded-title.csv": "Export;;;;;;\n;;;;;;\n" + csv(sep=";"),
    "hint.csv": "sep=;\n" + csv(sep=";"),
    "gaps.csv": csv().replace("\n", "\n\n,,,,,,\n", 9) + "  \n",
    "na.csv": csv(na_rep="NA"),
    "question.csv": csv(na_rep=" ?"),
    "padded.csv": csv().replace("Rome", " Rome ", 3).replace("True", "TRUE", 3),
    "index.csv": csv(index=True),
    "thousands.csv": CLEAN.assign(count=CLEAN["count"].map("{:,}".format)).to_csv(index=False),
    "lines.jsonl": CLEAN.to_json(orient="records", lines=True) + "\n",
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("zipped", [False, True])
def test_text_formats(name, zipped):
    path = Path(name + ".gz" * zipped)
    path.write_bytes((gzip.compress if zipped else bytes)(TEXTS[name].encode()))
    assert_same(read(path))


def test_binary_formats():
    pyarrow.feather.write_feather(CLEAN, "a.arrow")
    with pa.ipc.new_stream("b.arrows", pa.table(CLEAN).schema) as writer:
        writer.write_table(pa.table(CLEAN), 7)
    CLEAN.to_excel("c.xlsx", index=False, startrow=2, startcol=1)
    CLEAN.set_index(np.arange(60) * 3 % 61).rename_axis("n").to_parquet("d.parquet")
    CLEAN.astype({"x0": str}).to_parquet("e.parquet")
    CLEAN.assign(x0=CLEAN["x0"].astype(str).str.replace(".", ",")).to_excel("f.xlsx", index=False)
    for name in ("f.xlsx", "a.arrow", "b.arrows", "c.xlsx", "d.parquet", "e.parquet"):
        assert_same(read(name))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_and_then_read(encoding):
    Path("a.csv").write_bytes(csv().encode(encoding))
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        read("a.csv")
    assert_same(read("a.csv", read={"encoding": encoding}))


def test_ambiguities_name_their_setting():
    Path("a.csv").write_text("x;label\n" + "1,234;a\n987;b\n12;b\n" * 10)
    with pytest.raises(InputError, match=r"'1,234'.*--decimal"):
        read("a.csv")
    assert read("a.csv", read={"decimal": ","}).sample["x"][0].as_py() == 1.234
    Path("b.csv").write_text(csv(na_rep="broken"))
    with pytest.raises(InputError, match=r"'x1'.*'broken'.*--missing-value"):
        read("b.csv")
    assert_same(read("b.csv", columns={"missing_values": ["broken"]}))
    with pd.ExcelWriter("c.xlsx") as workbook:
        CLEAN[:30].to_excel(workbook, sheet_name="Old", index=False)
        CLEAN.to_excel(workbook, sheet_name="New", index=False)
    with pytest.raises(InputError, match="--sheet"):
        read("c.xlsx")
    assert_same(read("c.xlsx", read={"sheet": "New"}))


def test_the_label_is_found_when_one_column_fits():
    assert_same(read(save(CLEAN.rename(columns={"label": " label "}), "a.parquet"), label="Label"))
    with pytest.raises(InputError, match="could mean"):
        read(save(CLEAN.assign(LABEL=1), "b.parquet"), label="Label")


@given(
    st.lists(
        st.sampled_from(["foo", "101", "01", "1", "NA", "None", "a,b", 'say "x"', "é\n", "1e3"]),
        min_size=2,
        max_size=5,
        unique=True,
    )
)
def test_text_labels_stay_text(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("labels") / "a.csv"
    CLEAN.assign(label=np.resize(names, 60)).to_csv(path, index=False)
    assert set(read(path).summary.classes) == set(names)


def test_equal_numbers_are_one_class_across_shards():
    save(CLEAN[:20].assign(label=[0, 1] * 10), "d/a.parquet")
    save(CLEAN[20:40].assign(label=[0.0, 1.0] * 10), "d/b.parquet")
    CLEAN[40:].assign(label=[0.0, 1.0] * 10).to_csv("d/c.csv", index=False)
    assert read("d").summary.classes == {"0": 30, "1": 30}
    assert read("d", label="flag").summary.classes == {"false": 30, "true": 30}


def test_columns_spelled_differently_or_with_units_are_not_misread_in_silence():
    save(CLEAN[:30], "d/a.parquet")
    save(CLEAN[30:].rename(columns={"x0": "X0 "}).assign(price=[f"{n / 4} €" for n in range(30)]), "d/b.parquet")
    amounts, spelling = read("d").warnings
    assert ("Remove the unit" in amounts, "'x0', 'X0 '" in spelling) == (True, True)
    save(CLEAN[30:].rename(columns={"label": "Label"}), "d/b.parquet")
    with pytest.raises(InputError, match=r"b\.parquet calls it 'Label'"):
        read("d")


def test_hugging_face_class_names_are_shown():
    features = {"info": {"features": {"label": {"_type": "ClassLabel", "names": ["cat", "dog"]}}}}
    table = pa.table(CLEAN.assign(label=[0, 1, -1] * 20)).replace_schema_metadata({"huggingface": json.dumps(features)})
    pq.write_table(table, "a.parquet")
    summary = read("a.parquet").summary
    assert (summary.classes, summary.left_out.rows) == ({"cat": 20, "dog": 20}, {"no label": 20})


def test_shards_are_unified():
    whole = CLEAN.assign(x2=CLEAN["x2"].mask(CLEAN.index >= 20), city=CLEAN["city"].mask(CLEAN.index >= 57, "Last"))
    save(whole[:20][whole.columns[::-1]], "d/part-1.parquet")
    save(whole[20:40].astype({"count": float}).assign(x2=None), "d/part-2.parquet")
    save(whole[40:].drop(columns="x2"), "d/part-10.parquet")
    save(whole[:0], "d/part-11.parquet")
    assert_same(read("d"), whole)
    assert_same(read("d/part-*.parquet"), whole)
    save(whole[40:].assign(x0="high"), "d/part-10.parquet")
    with pytest.raises(InputError, match=r"'x0' holds numbers in part-1\.parquet but text in part-10\.parquet"):
        read("d")


def test_the_sample_spans_shards_sorted_by_label():
    for label, rows in frame(rows=3000, classes=3).groupby("label"):
        save(rows, f"d/{label}.parquet")
    dataset = read("d", test={"sample_rows": 300})
    assert np.bincount(dataset.labelling.codes(dataset.sample)).min() > 70


def test_hive_partitions_markers_and_odd_paths():
    root = Path("my data [v2]")
    for (label, flag), rows in CLEAN.groupby(["label", "flag"]):
        save(
            rows.drop(columns=["label", "flag"]),
            root / f"label=0{label[1]}%20x" / f"rate={flag / 2}" / "part [0].parquet",
        )
    save(CLEAN[:5].drop(columns="label"), root / "label=__HIVE_DEFAULT_PARTITION__" / "a.parquet")
    for junk in ("_SUCCESS", ".part.parquet.crc", "_temporary/0/a.parquet", "README.md"):
        (root / junk).parent.mkdir(parents=True, exist_ok=True)
        (root / junk).write_text("junk")
    summary = read(root).summary
    assert (list(summary.classes), summary.rows, summary.columns["rate"]) == (["00 x", "01 x"], 60, "categorical")
    assert (summary.left_out.rows, list(summary.left_out.files)) == ({"no label": 5}, ["README.md"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.parquet", b""),
        ("b.parquet", CLEAN.to_parquet()[:-100]),
        ("b.csv", b""),
        ("b.csv", csv().encode()[:-20]),
        ("b.csv.gz", gzip.compress(csv().encode())[:-30]),
        ("b.jsonl", TEXTS["lines.jsonl"].encode()[:-20]),
        ("b.xlsx", b"PK\3\4 cut"),
        ("b.arrow", b"ARROW1\0\0 cut"),
    ],
    ids=range(8),
)
def test_a_damaged_shard_is_named_unless_skipped(name, content):
    save(CLEAN, "d/a.parquet")
    Path("d", name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*--skip-bad-shards"):
        read("d")
    dataset = read("d", read={"skip_bad_shards": True})
    assert_same(dataset)
    assert list(dataset.summary.left_out.files) == [name]


@pytest.mark.parametrize(("kind", "log"), [("Delta", "_delta_log/0.json"), ("Iceberg", "metadata/v1.metadata.json")])
def test_table_formats_are_refused_by_name(kind, log):
    folder = "t/data/day=1" if kind == "Iceberg" else "t/day=1"
    save(CLEAN, f"{folder}/a.parquet")
    Path("t", log).parent.mkdir()
    Path("t", log).write_text("{}")
    for source in ("t", folder, "t/**/*.parquet", f"*/{folder[2:]}/*.parquet"):
        with pytest.raises(InputError, match=kind):
            read(source)


def test_the_fingerprint_follows_content_and_not_names():
    first, renamed = (read(save(CLEAN, name)).summary.fingerprint for name in ("a.parquet", "b.parquet"))
    assert (
        first
        == renamed
        != read(save(CLEAN.assign(x0=CLEAN["x0"].shift(fill_value=0)), "a.parquet")).summary.fingerprint
    )


def test_an_s3_source_reads_as_a_local_one(bucket):
    (bucket / "in [1]/a.parquet").write(CLEAN[:30].to_parquet(index=False))
    (bucket / "in [1]/b.csv.gz").write(gzip.compress(CLEAN[30:].to_csv(index=False).encode()))
    assert_same(read(bucket / "in [1]"))


def test_a_decimal_comma_that_first_shows_late_is_not_a_thousand():
    Path("a.csv").write_text("x;label\n" + "0;a\n0;b\n" * 125 + "4,988;a\n")
    assert read("a.csv").sample["x"][250].as_py() == 4.988
    pd.DataFrame({"x": [4.998, 1.02, 3] * 10, "label": ["a", "b"] * 15}).to_excel("a.xlsx", index=False)
    assert read("a.xlsx", read={"decimal": ","}).sample["x"][0].as_py() == 4.998


def test_labels_with_thousands_separators_stay_apart():
    CLEAN.assign(label=["1", "10", "1,000", "10,000"] * 15).to_csv("a.csv", index=False)
    assert len(read("a.csv").summary.classes) == 4


def test_a_stray_quote_and_a_missing_header_are_named():
    rows = [f"{n % 7}\t{'ab'[n % 2]}\t{chr(34) * (n in (5, 25))}note" for n in range(60)]
    Path("a.tsv").write_text("\n".join(["x\tlabel\tnote", *rows]))
    with pytest.raises(InputError, match="--no-quotes"):
        read("a.tsv")
    assert read("a.tsv", read={"quotes": False}).summary.rows == 60
    save(CLEAN, "d/a.parquet")
    Path("d/b.csv").write_text(csv(header=False))
    with pytest.raises(InputError, match=r"b\.csv.*header"):
        read("d")


def test_view_types_and_structs_that_are_no_images():
    table = pa.table(CLEAN).append_column("net", pa.array([{"bytes": 12}] * 60))
    views = pa.schema([f.with_type(pa.string_view()) if f.name in ("city", "label") else f for f in table.schema])
    pyarrow.feather.write_feather(table.cast(views), "a.arrow")
    assert_same(read("a.arrow"))
