"""The same data, saved another way, is the same data."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import roca
from roca.api.frames import read_frames
from roca.runtime.executor import map_here
from roca.settings import AuditSettings, ColumnSettings
from roca.study.batch import Batch
from roca.table.canonical import choose_spellings, spelling_key
from roca.table.census import take_census
from roca.table.from_python import to_table
from roca.table.parts import MemoryPart
from roca.table.precedent import Precedent
from roca.table.reader import DatasetReader
from tests.support.data import save
from tests.support.deliveries import rides
from tests.support.reading import read, warning_about

TOWNS = ["M\u00e1laga", "Le\u00f3n", "New York"]


def month(number):
    rng = np.random.default_rng(number)
    data = rides(number).drop(columns="ride")
    return data.assign(town=rng.choice(TOWNS, len(data)), paid=(rng.random(len(data)) < 0.5).astype(int))


def as_read(earlier, new, **columns):
    dataset, _, _ = read_frames(
        [to_table(earlier)], to_table(new), "label", ColumnSettings(**columns), AuditSettings(), map_here
    )
    return Batch.of(dataset, take_census(dataset))


def mapped(column, change):
    return lambda data: data.assign(**{column: data[column].map(change)})


SAVED_ANOTHER_WAY = {
    "flag as 1 and 0": mapped("member", int),
    "flag as t and f": mapped("member", {True: "t", False: "f"}),
    "flag as Yes and No": mapped("member", {True: "Yes", False: "No"}),
    "ones as booleans": mapped("paid", bool),
    "ones as T and F": mapped("paid", {1: "T", 0: "F"}),
    "milliseconds": lambda data: data.astype({"wait": "timedelta64[ms]"}),
    "durations as pandas writes them": mapped("wait", str),
    "durations as Python writes them": mapped("wait", lambda wait: str(wait.to_pytimedelta())),
    "durations as in ISO 8601": mapped("wait", lambda wait: wait.isoformat()),
    "durations in seconds": mapped("wait", lambda wait: wait.total_seconds()),
    "decomposed accents": mapped("town", lambda town: unicodedata.normalize("NFD", town)),
    "no-break spaces": mapped("town", lambda town: town.replace(" ", "\u00a0")),
    "categories in capitals": mapped("town", str.upper),
    "padded labels": mapped("label", " {} ".format),
    "labels in capitals": mapped("label", str.upper),
    "labels as lists": mapped("label", lambda label: [label]),
    "labels as lists in text": mapped("label", lambda label: str([label])),
    "names in capitals": lambda data: data.rename(columns=str.upper),
    "padded names": lambda data: data.rename(columns=" {}".format),
}


@pytest.mark.parametrize("way", SAVED_ANOTHER_WAY)
def test_a_later_delivery_reads_as_if_it_were_saved_as_before(way):
    plain = as_read(month(1), month(2))
    other = as_read(month(1), SAVED_ANOTHER_WAY[way](month(2)))
    assert other.sample.equals(plain.sample)
    assert other.census == plain.census
    assert (other.summary.columns, other.summary.classes) == (plain.summary.columns, plain.summary.classes)


def test_roles_follow_a_column_into_capitals():
    new = month(2).rename(columns=str.upper)
    for spelled in ("carrier", "CARRIER"):
        assert as_read(month(1), new, roles={spelled: "labeller"}).summary.columns_with("labeller") == [spelled]


def test_faults_still_show_through_another_spelling():
    earlier = [month(number) for number in range(3)]
    new = month(3).assign(wait=lambda data: (data["wait"] * 1000).astype("timedelta64[ms]")).rename(columns=str.upper)
    found = roca.compare(earlier, new, "label", "anticausal")
    assert [(problem.kind, problem.names) for problem in found.causes] == [("rescaled", ["wait"])]


@pytest.mark.parametrize(("filled", "kinds"), [(2, []), (15, ["missing_column"])])
def test_only_a_key_that_chance_can_leave_out_is_optional(filled, kinds):
    earlier = [month(number).assign(coupon=pd.Series(["spring"] * filled)) for number in range(3)]
    assert [problem.kind for problem in roca.compare(earlier, month(3), "label", "anticausal").causes] == kinds


def test_a_mark_for_an_empty_category_is_empty():
    with_gaps = [month(number).assign(town=lambda data: data["town"].mask(data.index % 5 == 0)) for number in (1, 2)]
    marked = as_read(with_gaps[0], with_gaps[1].fillna({"town": "NULL"}))
    assert marked.census == as_read(*with_gaps).census


def with_labels(labels):
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(labels)), "label": labels})


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["cat"] * 40 + ["Cat", "cat ", " CAT", "cat\0"] + ["dog"] * 30, {"cat": 44, "dog": 30}),
        (["da\u00f1ado", "dan\u0303ado", "ok"] * 10, {"da\u00f1ado": 20, "ok": 10}),
        (["true", "false", "t", "f", "1", "0"] * 5, {"false": 15, "true": 15}),
        (["t", "f", "n"] * 10, {"f": 10, "n": 10, "t": 10}),
        (["0", "1", ".", "NA"] * 10, {"0": 10, "1": 10}),
        (["EU", "NA", "?"] * 10, {"EU": 10, "NA": 10}),
        ([".", ",", "?"] * 10, {",": 10, ".": 10, "?": 10}),
        (["1", "2", "None"] * 10, {"1": 10, "2": 10, "None": 10}),
        (["cat", "['cat']", '["dog"]', "[]", "null", "\u200b"] * 10, {"cat": 20, "dog": 10}),
        (["Y", "N", "N/A"] * 10, {"N": 10, "N/A": 10, "Y": 10}),
        (["cat", "dog", "no_label"] * 10, {"cat": 10, "dog": 10}),
    ],
)
def test_a9_the_classes_of_one_delivery(labels, classes):
    assert read(save(with_labels(labels), "a.parquet")).summary.classes == classes


def test_a9_a_change_that_can_be_seen_is_named_and_can_be_turned_off():
    file = save(with_labels(["cat", "dog", "?"] * 20 + ["Dog"]), "a.parquet")
    assert "'Dog' was read as 'dog'" in warning_about(read(file), "Dog")
    assert "label=categorical" in warning_about(read(file), "read as missing")
    assert read(file, columns={"roles": {"label": "categorical"}}).summary.classes["?"] == 20


@pytest.mark.parametrize("column", ["label", "letter"])
def test_a9_two_common_cases_need_a_choice(column):
    data = with_labels(list("pq") * 30).assign(**{column: list("aAb") * 20})
    file = save(data, "a.parquet")
    with pytest.raises(roca.InputError, match=r"'A' and 'a'.*--case ignore.*--case keep"):
        read(file)
    assert len(read(file, columns={"case": "keep"}).sample[column].unique()) == 3
    assert len(read(file, columns={"case": "ignore"}).sample[column].unique()) == 2
    with pytest.raises(roca.InputError, match="case='keep'"):
        roca.audit(data, label="label")


def test_a9_shards_and_rows_may_spell_a_column_in_two_ways():
    data = month(1)[["fare", "member", "label"]]
    save(data[:100], "in/part-0.parquet")
    save(data[100:].astype({"member": int}).rename(columns=str.upper), "in/part-1.parquet")
    lines = [data[:100], data[100:].rename(columns={"fare": "Fare "})]
    with open("a.jsonl", "w") as file:
        file.writelines(rows.to_json(orient="records", lines=True) for rows in lines)
    expected = read(save(data, "clean.parquet"))
    for source in ("in", "a.jsonl"):
        assert read(source).encoder.encode(read(source).sample) == pytest.approx(
            expected.encoder.encode(expected.sample)
        )


@pytest.mark.parametrize("filled", [1, 0.3])
def test_two_columns_that_rows_fill_both_stay_apart(filled):
    data = month(1)[["fare", "distance", "label"]].set_axis(["x", "X", "label"], axis=1)
    data.loc[round(filled * len(data)) :, ["x", "X"]] = np.nan
    assert list(as_read(data, data).features) == ["x", "X"]


def test_the_role_categorical_keeps_words_for_false_apart():
    data = with_labels(["0", "1", "no"] * 20)
    assert as_read(data, data, roles={"label": "categorical"}).summary.classes == {"0": 20, "1": 20, "no": 20}


def test_classes_that_were_stored_as_lists_keep_that_spelling():
    precedent = Precedent(values={"label": {"['cat']": 9, "['dog']": 9}})
    table = to_table(with_labels(["['cat']", "dog", "[]"] * 20))
    dataset = DatasetReader(ColumnSettings(), AuditSettings(), precedent=precedent).for_audit(
        [MemoryPart(table)], "label"
    )
    assert dataset.summary.classes == {"['cat']": 20, "['dog']": 20}


def test_whole_days_alone_are_names():
    data = with_labels(["a", "b"] * 30).assign(plan=["1 day", "7 days", "30 days"] * 20)
    assert as_read(data, data).summary.columns["plan"] == "categorical"


def test_no_unit_is_guessed_for_durations_that_follow_plain_numbers():
    earlier = [month(number).assign(wait=lambda data: data["wait"].dt.total_seconds().round()) for number in range(3)]
    new = month(3).assign(wait=lambda data: data["wait"].astype("timedelta64[us]") / 1000)
    found = roca.compare(earlier, new, "label", "anticausal")
    assert [(problem.kind, problem.names) for problem in found.causes] == [("rescaled", ["wait"])]


def test_probabilities_need_no_column_for_a_slip():
    y = pd.Series(["cat", "dog"] * 40 + ["CAT"])
    probabilities = pd.DataFrame({"cat": np.where(y == "dog", 0.1, 0.9), "dog": np.where(y == "dog", 0.9, 0.1)})
    assert roca.find_label_errors(None, y, probabilities).surprising == 0


def test_a_model_may_spell_its_classes_as_the_data_did():
    shares = {"cat": 0.5, "dog": 0.5}
    corrected = roca.correct_probabilities([[0.5, 0.5]], shares, {"cat": 0.8, "dog": 0.2}, ["Dog", "cat "])
    assert corrected == pytest.approx(np.array([[0.2, 0.8]]))


SPELLINGS = st.dictionaries(st.text("aAbt \u00e1\u0301", min_size=1, max_size=3), st.integers(1, 9), max_size=6)


@given(SPELLINGS, SPELLINGS, st.sampled_from(["keep", "ignore"]))
def test_respelling_unites_exactly_the_spellings_of_one_value(counts, known, case):
    changes = choose_spellings(counts, known, case)
    chosen = {text: changes.get(text, text) for text in counts}
    assert all(spelling_key(text, case) == spelling_key(spelling, case) for text, spelling in chosen.items())
    assert len(set(chosen.values())) == len({spelling_key(text, case) for text in counts})
    known_keys = {spelling_key(text, case) for text in known}
    assert all(spelling in known for spelling in chosen.values() if spelling_key(spelling, case) in known_keys)
