"""However a column was saved, it gets the role that a person would give it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import roca
from roca.table.from_python import to_table
from roca.table.plain_types import plain_tables
from roca.table.values import parse_numbers
from roca.table.vectors import as_vectors
from tests.support.data import SMALL, frame, save
from tests.support.reading import assert_reads_as, read, warning_about

ROWS = 90
DATA = frame(rows=ROWS, columns=3, classes=3)
RNG = np.random.default_rng(0)
WHOLE = RNG.integers(100, 90_000, ROWS)
VECTORS = RNG.normal(size=(ROWS, 12)).round(3)
DAYS = pd.Timestamp("2026-01-01") + pd.to_timedelta(RNG.integers(0, 300 * 86400, ROWS), unit="s")
SECONDS = (DAYS - pd.Timestamp("1970-01-01")) // pd.Timedelta(seconds=1)


@pytest.fixture(params=["csv", "jsonl", "parquet"])
def read_with(request):
    """Reads DATA with further columns, from each format."""

    def read_with(keys=None, **columns):
        data = DATA.assign(**columns)
        writers = {
            "csv": lambda: data.to_csv("a.csv", index=False),
            "jsonl": lambda: data.to_json("a.jsonl", orient="records", lines=True),
            "parquet": lambda: save(data, "a.parquet"),
        }
        writers[request.param]()
        return read(f"a.{request.param}", **keys or {})

    return read_with


@pytest.mark.parametrize("spelling", ["{}", "{}%", "${:,}.00", "{} €", "USD {}", "£{:,}"])
def test_amounts_are_numbers(read_with, spelling):
    dataset = read_with(amount=[spelling.format(number) for number in WHOLE])
    assert_reads_as(dataset, DATA.assign(amount=WHOLE))
    assert not dataset.warnings


def test_another_currency_is_a_fault_of_the_delivery():
    earlier = DATA.assign(price=[f"${number}" for number in WHOLE])
    new = frame(rows=ROWS, columns=3, classes=3, seed=1).assign(price=[f"€{number}" for number in WHOLE])
    sentences = [problem.sentence for problem in roca.compare(earlier, new, "label", "anticausal").problems]
    assert "`price` held amounts in `$`, and now holds amounts in `€`." in sentences


def test_signs_and_decimal_commas_of_amounts():
    table = pa.table({"x": ["-$5", "$-5", "($1,200.50)", "12.5 %", " $ -  ", "(5)", "$"]})
    numbers, words = parse_numbers(table, "x")
    assert numbers[:5].tolist() == [-5, -5, -1200.5, 0.125, 0]
    assert words.to_pylist() == ["(5)", "$"]
    DATA.assign(price=[f"{number / 100:.2f} €".replace(".", ",") for number in WHOLE]).to_csv(
        "a.csv", sep=";", decimal=",", index=False
    )
    assert_reads_as(read("a.csv"), DATA.assign(price=WHOLE))


@pytest.mark.parametrize(
    ("spell", "warning"),
    [
        (lambda number: f"{'$€'[number % 2]}{number}.50", "mixes the units"),
        (lambda number: f"{number / 1000}{'%' if number % 2 else ''}", "mixes the units"),
        (lambda number: f"{number // 20:,} €".replace(",", "."), "could separate thousands"),
    ],
)
def test_amounts_that_could_be_misread_are_no_numbers(read_with, spell, warning):
    dataset = read_with(price=[spell(number) for number in WHOLE])
    assert dataset.summary.columns["price"] == "ignored"
    assert warning_about(dataset, warning)


def test_quoted_codes_stay_categories():
    codes = np.arange(ROWS) % 30
    text = {"zip": 10_000 + codes, "branch": [f"{code:03}" for code in codes], "stars": codes % 5, "agent": codes}
    text["store"] = 500 + 7 * codes
    dataset = read(save(DATA.assign(**text).astype(dict.fromkeys(text, str)), "a.parquet"))
    assert {dataset.summary.columns[name] for name in text} == {"categorical"}
    assert "taken for codes" in warning_about(dataset, "--role agent=numeric")


def test_a_flag_that_is_one_or_blank_is_a_feature(read_with):
    is_set = RNG.random(ROWS) < 0.4
    assert_reads_as(read_with(promo=np.where(is_set, 1, np.nan)), DATA.assign(promo=is_set))


def test_columns_that_only_pass_for_features_are_left_out(read_with):
    times = {f"time {form}": DAYS.strftime(form) for form in ("%b-%Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y %H:%M")}
    times |= {"created_at": SECONDS, "x": SECONDS * 1000, "day": DAYS.strftime("%Y%m%d").astype(int)}
    ids = {"CUSTOMERID": WHOLE, "order_no": WHOLE, "passage": [f"PC {n}" if n % 4 == 0 else str(n) for n in WHOLE]}
    features = {"paid": WHOLE, "month": DAYS.strftime("%B"), "revenue": WHOLE * 100_000, "wait_time": WHOLE}
    features |= {"cases_covid": WHOLE, "bytes_on_disk": 10**9 + WHOLE * 11_000}
    left_out = read_with(**times, **ids, **features).summary.left_out.columns
    assert {name: reason.split(":")[0] for name, reason in left_out.items()} == {
        **dict.fromkeys(times, "timestamps"),
        **dict.fromkeys(ids, "an identifier"),
    }


def test_a_word_among_few_numbers_is_warned_of(read_with):
    dataset = read_with(visits=["unknown" if number % 11 == 0 else str(number % 11) for number in WHOLE])
    assert "--missing-value" in warning_about(dataset, "'unknown'")


@pytest.mark.parametrize("drop_first", [False, True])
def test_a_label_in_one_hot_columns_is_left_out(read_with, drop_first):
    dummies = pd.get_dummies(DATA["label"], dtype=int, drop_first=drop_first)
    assert_reads_as(read_with(**dummies), DATA)


def test_a_feature_that_marks_one_class_is_kept(read_with):
    assert read_with(feathers=(DATA["label"] == "c0").astype(int)).summary.columns["feathers"] == "numeric"


def test_labels_that_are_lists_are_refused_or_warned_of(read_with):
    lists = ["['a']", "['a', 'b']", "['b']"] * 30
    with pytest.raises(roca.InputError, match="one class per row"):
        read_with(label=lists)
    assert len(read_with({"columns": {"roles": {"label": "categorical"}}}, label=lists).summary.classes) == 3
    assert warning_about(read_with(label=["a", "a|b", "b"] * 30), "multi-label")
    assert not read_with(label=["[0, 10]", "[11, 20]"] * 45).warnings


def test_declared_classes_without_rows_are_named():
    labels = pd.Categorical(DATA["label"], ["c0", "c1", "c2", "owl"])
    assert any("'owl'" in warning for warning in roca.audit(DATA.iloc[:, :3], pd.Series(labels), **SMALL).warnings)


SPELLINGS = {
    "json": lambda vector: str(vector.tolist()),
    "numpy": str,
    "numpy scalars": lambda vector: str(list(vector)),
    "array": repr,
    "tensor": lambda vector: f"tensor({vector.tolist()}, device='cuda:0')",
    "bare": lambda vector: " ".join(map(str, vector)),
    "postgresql": lambda vector: "{" + ",".join(map(str, vector)) + "}",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_vectors_as_text(read_with, spelling):
    cells = ["[]", None, *map(SPELLINGS[spelling], VECTORS[2:])]
    assert_reads_as(read_with(vector=cells), DATA.assign(vector=[None, None, *VECTORS[2:]]))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=30))
def test_any_list_of_numbers_reads_back_from_text(values):
    assert as_vectors(pa.table({"x": [str(values), "[1, a]"]}), "x", len(values))[0].tolist() == values


def test_vectors_that_cannot_be_used_are_warned_of(read_with):
    shortened = [np.array2string(vector, threshold=5) for vector in VECTORS]
    assert warning_about(read_with(vector=shortened), "cut short")
    ragged = [str(vector[: 10 + row % 2].tolist()) for row, vector in enumerate(VECTORS)]
    assert "'vector'" in warning_about(read_with(vector=ragged), "Most of the information")


def spark_vector(vector, is_sparse):
    if not is_sparse:
        return {"type": 1, "size": None, "indices": None, "values": vector.tolist()}
    indices = np.flatnonzero(vector)
    return {"type": 0, "size": len(vector), "indices": indices.tolist(), "values": vector[indices].tolist()}


def test_vectors_in_other_types():
    vectors = VECTORS.clip(min=0)
    spark = pa.array([spark_vector(vector, row % 2) for row, vector in enumerate(vectors)])
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(vectors.reshape(ROWS, 3, 4))
    for column in (spark, tensors):
        pq.write_table(pa.table(DATA).append_column("vector", column), "a.parquet")
        assert_reads_as(read("a.parquet"), DATA.assign(vector=list(vectors)))
    with_empty = DATA.assign(vector=[[], *vectors[1:].tolist()])
    assert_reads_as(read(save(with_empty, "a.parquet")), DATA.assign(vector=[None, *vectors[1:]]))


def test_sparse_vectors_are_made_dense_in_slices():
    table = pa.table({"v": [{"type": 0, "size": 16_000, "indices": [7], "values": [1.0]}] * 1200})
    sizes = [len(piece) for piece in plain_tables(table)]
    assert sum(sizes) == 1200
    assert max(sizes) <= 500


def test_nested_fields_are_dotted_columns():
    rows = DATA.to_dict("records")
    rows[0]["x1"] = "NA"
    nested = pd.DataFrame({"x0": DATA["x0"], "a": [{"x1": row["x1"], "b": {"x2": row["x2"]}} for row in rows]})
    nested.assign(meta=[{"label": row["label"]} for row in rows]).to_json("a.jsonl", orient="records", lines=True)
    dataset = read("a.jsonl", label="meta.label")
    assert list(dataset.summary.columns) == ["x0", "a.x1", "a.b.x2", "meta.label"]
    assert_reads_as(dataset, DATA.assign(x1=[None, *DATA["x1"][1:]]))
    ignored = read("a.jsonl", label="meta.label", columns={"roles": {"a": "ignored"}})
    assert list(ignored.summary.features) == ["x0"]


def test_text_in_bytes_is_text_and_other_bytes_are_not():
    data = DATA.assign(label=DATA["label"].str.encode("utf-8"), digest=[bytes([row % 3]) for row in range(ROWS)])
    assert_reads_as(read(save(data, "a.parquet")), DATA)


def test_sparse_data_reads_as_dense_within_a_limit():
    dense = pd.DataFrame(VECTORS.clip(min=0))
    assert to_table(scipy.sparse.csr_matrix(dense)) == to_table(dense)
    assert to_table(dense.astype(pd.SparseDtype(float, 0))) == to_table(dense)
    with pytest.raises(roca.InputError, match="once it is dense"):
        roca.audit(scipy.sparse.csr_matrix((100_000, 10_000)), [0, 1] * 50_000)


@pytest.mark.parametrize("labels", [[[0], [0, 1]] * 45, [[0, 1], [1, 0]] * 45, pd.Series([["a"], ["a", "b"]] * 45)])
def test_lists_of_labels_are_refused(labels):
    with pytest.raises(roca.InputError, match="per row"):
        roca.audit(VECTORS, labels)
