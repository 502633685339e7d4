"""Deliveries as they really arrive: each gives the clean file's rows, or a message that names the cause."""

import gzip
import json
from csv import QUOTE_NONE, QUOTE_NONNUMERIC
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_catalog.sources.readers import json_values, lending
from roca.errors import InputError
from tests.support.data import frame, save
from tests.support.reading import assert_reads_as, read, reading_of

CLEAN = frame(rows=60, columns=3).assign(
    count=np.arange(60) % 7 * 400, city=["Köln", "Oslo, N", "Rome"] * 20, flag=[True, False] * 30
)
CLEAN.loc[[3, 40], "x1"] = np.nan


def assert_same(dataset, data=CLEAN):
    assert_reads_as(dataset, data)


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
    "spaces.txt": csv(sep=" ", na_rep="NA"),
    "aligned.txt": csv(sep=" ", na_rep="NA").replace(" ", "   ").replace("Oslo,   N", "Oslo, N").replace("\n", " \n  "),
    "numpy.txt": "# " + csv(sep=" ", na_rep="NA"),
    "query.out": csv(),
    "hive": csv(sep="\x01"),
    "r.csv": csv(index=True, index_label=False),
    "r-quoted.txt": CLEAN.rename(index=str).to_csv(sep=" ", index_label=False, na_rep="NA", quoting=QUOTE_NONNUMERIC),
    "trailing-separator.csv": csv().replace("\n", ",\n").replace(",\n", "\n", 1),
    "backslashes.csv": csv(quoting=QUOTE_NONE, escapechar="\\"),
    "backslashed-quotes.csv": CLEAN.replace("Oslo, N", 'Oslo "N", 2').to_csv(
        index=False, doublequote=False, escapechar="\\"
    ),
    "joined.csv": "\ufeff" + CLEAN[:25].to_csv(index=False) + "\ufeff" + CLEAN[25:].to_csv(index=False),
    "joined-r.csv": CLEAN[:25].to_csv(index_label=False) + CLEAN[25:].to_csv(index_label=False),
    "nul.csv": csv().replace("Rome", "Rome\0", 1) + "\0\0",
    "array.json": CLEAN.to_json(orient="records", indent=2),
    "array-on-a-line": CLEAN.to_json(orient="records"),
    "objects.json": CLEAN.to_json(orient="records", indent=2).strip("[]").replace("},", "}"),
    "by-column.json": CLEAN.to_json(),
    "by-row.json": CLEAN.to_json(orient="index"),
    "split.json": CLEAN.to_json(orient="split"),
    "wrapped.json": CLEAN.to_json(orient="table", index=False),
    "lines.jsonl": CLEAN.to_json(orient="records", lines=True) + "\n",
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("zipped", [False, True])
def test_text_formats(name, zipped):
    content = TEXTS[name].encode()
    if zipped:
        name += ".gz"
        content = gzip.compress(content)
    Path(name).write_bytes(content)
    assert_same(read(name))


def test_binary_formats():
    pyarrow.feather.write_feather(CLEAN, "file.arrow")
    assert_same(read("file.arrow"))

    with pa.ipc.new_stream("stream.arrows", pa.table(CLEAN).schema) as writer:
        writer.write_table(pa.table(CLEAN), max_chunksize=7)
    assert_same(read("stream.arrows"))

    CLEAN.to_excel("margins.xlsx", index=False, startrow=2, startcol=1)
    assert_same(read("margins.xlsx"))

    shuffled_index = np.arange(60) * 3 % 61
    CLEAN.set_index(shuffled_index).rename_axis("n").to_parquet("saved-index.parquet")
    assert_same(read("saved-index.parquet"))

    CLEAN.astype({"x0": str}).to_parquet("numbers-as-text.parquet")
    assert_same(read("numbers-as-text.parquet"))

    with_commas = CLEAN["x0"].astype(str).str.replace(".", ",")
    CLEAN.assign(x0=with_commas).to_excel("decimal-commas.xlsx", index=False)
    assert_same(read("decimal-commas.xlsx"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_and_then_read(encoding):
    Path("a.csv").write_bytes(csv().encode(encoding))
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        read("a.csv")
    assert_same(read("a.csv", read={"encoding": encoding}))


def test_an_ambiguous_decimal_mark_names_its_setting():
    Path("a.csv").write_text("x;label\n" + "1,234;a\n987;b\n12;b\n" * 10)
    with pytest.raises(InputError, match=r"'1,234'.*--decimal"):
        read("a.csv")
    assert read("a.csv", read={"decimal": ","}).sample["x"][0].as_py() == 1.234


def test_a_word_among_numbers_names_its_setting():
    Path("b.csv").write_text(csv(na_rep="broken"))
    with pytest.raises(InputError, match=r"'x1'.*'broken'.*--missing-value"):
        read("b.csv")
    assert_same(read("b.csv", columns={"missing_values": ["broken"]}))


def test_a_workbook_with_two_tables_names_its_setting():
    with pd.ExcelWriter("c.xlsx") as workbook:
        CLEAN[:30].to_excel(workbook, sheet_name="Old", index=False)
        CLEAN.to_excel(workbook, sheet_name="New", index=False)
    with pytest.raises(InputError, match="--sheet"):
        read("c.xlsx")
    assert_same(read("c.xlsx", read={"sheet": "New"}))


def test_the_label_is_found_when_one_column_fits():
    one_fits = save(CLEAN.rename(columns={"label": " label "}), "a.parquet")
    assert_same(read(one_fits, label="Label"))
    two_fit = save(CLEAN.assign(LABEL=1), "b.parquet")
    with pytest.raises(InputError, match="could mean"):
        read(two_fit, label="Label")


@given(
    st.lists(
        st.sampled_from(["101", "01", "1", "NA", "None", "a,b", 'say "x"', "é", "1e3"]),
        min_size=2,
        max_size=5,
        unique=True,
    )
)
def test_text_labels_stay_text(tmp_path_factory, names):
    names = ["foo", *names]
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
    save(CLEAN[30:].rename(columns={"x0": "X0 "}).assign(price=[f"{n / 4} kg" for n in range(30)]), "d/b.parquet")
    spelling, amounts = read("d").warnings
    assert "Remove the unit" in amounts
    assert "'X0 ' were read as 'x0'" in spelling
    save(CLEAN[30:].rename(columns={"label": "Label"}), "d/b.parquet")
    assert read("d").summary.rows == len(CLEAN)


def test_hugging_face_class_names_are_shown():
    features = {"info": {"features": {"label": {"_type": "ClassLabel", "names": ["cat", "dog"]}}}}
    table = pa.table(CLEAN.assign(label=[0, 1, -1] * 20)).replace_schema_metadata({"huggingface": json.dumps(features)})
    pq.write_table(table, "a.parquet")
    summary = read("a.parquet").summary
    assert summary.classes == {"cat": 20, "dog": 20}
    assert summary.left_out.rows == {"no label": 20}


def test_shards_are_unified():
    # Only the first shard has values of x2, and only the last rows have the city "Last".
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
    assert np.bincount(dataset.target.codes(dataset.sample)).min() > 70


def test_hive_partitions_markers_and_odd_paths():
    root = Path("my data [v2]")
    for (label, flag), rows in CLEAN.groupby(["label", "flag"]):
        class_number = label.removeprefix("c")
        folder = root / f"label=0{class_number}%20x" / f"rate={flag / 2}"
        save(rows.drop(columns=["label", "flag"]), folder / "part [0].parquet")
    save(CLEAN[:5].drop(columns="label"), root / "label=__HIVE_DEFAULT_PARTITION__" / "a.parquet")
    for junk in ("_SUCCESS", ".part.parquet.crc", "_temporary/0/a.parquet", "README.md"):
        (root / junk).parent.mkdir(parents=True, exist_ok=True)
        (root / junk).write_text("junk")
    summary = read(root).summary
    assert list(summary.classes) == ["00 x", "01 x"]
    assert summary.rows == 60
    assert summary.columns["rate"] == "categorical"
    assert summary.left_out.rows == {"no label": 5}
    assert list(summary.left_out.files) == ["README.md"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        pytest.param("b.parquet", b"", id="empty parquet"),
        pytest.param("b.parquet", CLEAN.to_parquet()[:-100], id="cut parquet"),
        pytest.param("b.csv", b"", id="empty csv"),
        pytest.param("b.csv", csv().encode()[:-20], id="cut csv"),
        pytest.param("b.csv.gz", gzip.compress(csv().encode())[:-30], id="cut gzip"),
        pytest.param("b.csv.xz", b"\xfd7zXZ\0" + bytes(range(99)), id="corrupt xz"),
        pytest.param("b.csv.zip", b"PK\3\4 cut", id="cut zip"),
        pytest.param("b.jsonl", TEXTS["lines.jsonl"].encode()[:-20], id="cut json lines"),
        pytest.param("b.xlsx", b"PK\3\4 cut", id="cut workbook"),
        pytest.param("b.arrow", b"ARROW1\0\0 cut", id="cut arrow"),
    ],
)
def test_a_damaged_shard_is_named_unless_skipped(name, content):
    save(CLEAN, "d/a.parquet")
    Path("d", name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*--skip-bad-shards"):
        read("d")
    dataset = read("d", read={"skip_bad_shards": True})
    assert_same(dataset)
    assert list(dataset.summary.left_out.files) == [name]


@pytest.mark.parametrize(
    ("kind", "log", "partition"),
    [("Delta", "_delta_log/0.json", "day=1"), ("Iceberg", "metadata/v1.metadata.json", "data/day=1")],
)
def test_the_files_of_a_lakehouse_table_are_never_read_loose(kind, log, partition):
    save(CLEAN, f"t/{partition}/a.parquet")
    Path("t", log).parent.mkdir()
    Path("t", log).write_text("{}")
    for source in (f"t/{partition}", "t/**/*.parquet", f"*/{partition}/*.parquet"):
        with pytest.raises(InputError, match=kind):
            read(source)


def test_the_fingerprint_follows_content_and_not_names():
    def fingerprint(data, name):
        return read(save(data, name)).summary.fingerprint

    original = fingerprint(CLEAN, "a.parquet")
    assert fingerprint(CLEAN, "b.parquet") == original
    changed = CLEAN.assign(x0=CLEAN["x0"].shift(fill_value=0))
    assert fingerprint(changed, "a.parquet") != original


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


def test_a_stray_quote_is_named():
    lines = ["x\tlabel\tnote"]
    for number, label in enumerate(["a", "b"] * 30):
        note = '"note' if number in (5, 25) else "note"
        lines.append(f"{number % 7}\t{label}\t{note}")
    Path("a.tsv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="--no-quotes"):
        read("a.tsv")
    assert read("a.tsv", read={"quotes": False}).summary.rows == 60


@pytest.mark.parametrize("save_as", [pd.DataFrame.to_csv, pd.DataFrame.to_excel])
def test_no_row_is_lost_to_a_header_that_is_not_there(save_as):
    name = "a.csv" if save_as is pd.DataFrame.to_csv else "a.xlsx"
    save_as(CLEAN, name, index=False, header=False)
    label = str(CLEAN.columns.get_loc("label"))
    dataset = read(name, label=label)
    assert_same(dataset)
    assert "--header-row 1" in dataset.warnings[0]
    assert not read(name, label=label, read={"header": False}).warnings
    with pytest.raises(InputError, match="not like a header"):
        read(name, label=CLEAN["label"][0])


@pytest.mark.parametrize("names", [range(4), [400.5, 401.25, 402.5, "label"], range(2020, 2024)])
def test_numbers_can_be_a_header(names):
    data = CLEAN.iloc[:, :4].assign(label=[0, 1] * 30)
    data.set_axis(list(names), axis=1).to_csv("a.csv", index=False)
    assert_same(read("a.csv", label=str(names[-1])), data)


def test_numbered_columns_beside_a_label_of_many_classes_are_a_header():
    data = CLEAN.iloc[:, :2].assign(kind=[f"k{row % 15}" for row in range(60)])
    data.set_axis([0, 1, "kind"], axis=1).to_csv("a.csv", index=False)
    assert read("a.csv", label="kind").summary.rows == 60


def test_a_first_row_that_was_taken_for_a_header_is_warned_of():
    CLEAN.assign(city=["Rare", *CLEAN["city"][1:]]).to_csv("a.csv", index=False, header=False)
    assert "--no-header" in read("a.csv", label=CLEAN["label"][0]).warnings[0]


def test_joined_files_with_other_column_orders_are_refused():
    Path("a.csv").write_text(csv() + CLEAN[CLEAN.columns[::-1]].to_csv(index=False))
    with pytest.raises(InputError, match="second header"):
        read("a.csv")


def test_backslashes_are_text_unless_they_escape():
    Path("a.csv").write_text("x,label\n" + "1,C:\\new\n2,C:\\\n3,C:\\\n" * 10)
    assert list(read("a.csv").summary.classes) == ["C:\\", "C:\\new"]
    Path("b.csv").write_text("x,label\n" + "1,a\n2,b\n3,b\n" * 100 + '4,"a\\", b"\n')
    with pytest.raises(InputError, match="--backslash-escapes"):
        read("b.csv")
    assert read("b.csv", read={"backslash_escapes": True}).summary.left_out.classes == {'a", b': 1}


def test_a_long_json_array_is_streamed(monkeypatch):
    monkeypatch.setattr(json_values, "_CHUNK_CHARACTERS", 50)
    Path("a.json").write_text(TEXTS["array.json"])
    assert_same(read("a.json"))
    Path("a.json").write_text(TEXTS["array.json"][:-2])
    with pytest.raises(InputError, match="cut short"):
        read("a.json")


def test_a_missing_header_is_named():
    save(CLEAN, "d/a.parquet")
    Path("d/b.csv").write_text(csv(header=False))
    with pytest.raises(InputError, match=r"b\.csv.*header"):
        read("d")


def test_view_types_and_structs_that_are_no_images():
    table = pa.table(CLEAN).append_column("net", pa.array([{"bytes": 12}] * 60))
    fields = [field.with_type(pa.string_view()) if field.name in ("city", "label") else field for field in table.schema]
    pyarrow.feather.write_feather(table.cast(pa.schema(fields)), "a.arrow")
    assert_same(read("a.arrow"))


def test_exit_waits_for_arrow_only_while_it_holds_a_csv_file():
    lending.wait_for_loans()
    Path("a.csv").write_text(CLEAN.to_csv(index=False))
    batches = reading_of("a.csv").delivery.first_batches()
    # The first table gives only the columns.
    next(batches)
    next(batches)
    assert lending._outstanding
    batches.close()

    # An error that is kept, as a failed audit's is, must not keep the reader with it.
    with pytest.raises(InputError) as kept:
        read("a.csv", label="lable")
    lending.wait_for_loans()
    assert not lending._outstanding, kept
