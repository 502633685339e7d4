"""Columns, duplicates and leaks of one delivery."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.datasets import load_iris

import roca
from roca.checks.rows.duplicates import count_duplicates
from roca.table import row_index as ledger
from tests.support.data import SHARED, real_set
from tests.support.deliveries import trips, with_wrong_labels


def audited(data, **settings):
    small = {"bootstraps": 3, "surrogates": 59, "draws": 1, "semi_supervised": False}
    return roca.audit(data.drop(columns="label"), data["label"], **small | settings)


def leaks(result):
    return [(leak.kind, leak.names) for leak in result.health.leaks]


def customers(rows=900):
    """Causal: the columns set the chance of leaving."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(rows, 8)), columns=list("abcdefgh"))
    has_left = rng.random(rows) < expit(1.5 * data["a"] + data["b"] - 1)
    return data.assign(label=np.where(has_left, "left", "stayed"))


def test_each_column_is_described():
    data = trips(1, 1000)
    data.loc[:99, "fare"] = np.nan
    health = audited(data).health
    columns = {column.name: column for column in health.columns}
    assert {column.name for column in health.columns[:2]} == {"boarding", "taxiing"}
    assert columns["taxiing"].explains > 0.4
    assert columns["temperature"].explains < 0.02
    assert columns["fare"].empty == 0.1
    assert columns["temperature"].spread.median == pytest.approx(data["temperature"].median(), abs=0.1)
    assert columns["temperature"].spread.high == pytest.approx(data["temperature"].quantile(0.95), abs=0.2)
    assert columns["carrier"].distinct == 3
    assert columns["carrier"].commonest == (data["carrier"] == "north").mean()
    assert health.quick_score.accuracy > 0.9
    assert health.quick_score.largest_class == data["label"].value_counts(normalize=True).max()
    assert health.leaks == []


def test_labels_of_pure_chance_do_not_beat_guessing():
    data = customers().assign(label=np.random.default_rng(1).permutation(customers()["label"]))
    score = audited(data).health.quick_score
    assert score.auc == pytest.approx(0.5, abs=0.07)
    assert not score.beats_chance


def test_duplicates_are_counted_over_all_rows_and_a_gap_is_not_zero(monkeypatch):
    monkeypatch.setattr("roca.table.sample_sizes._TRAINING_ROWS", 0)
    data = trips(1, 1000)
    data.loc[:9, "fare"] = 0
    conflicting = with_wrong_labels(data[50:57], np.ones(7, bool))
    data = pd.concat([data, data[20:50], data[20:25], conflicting, data[:10].assign(fare=np.nan)], ignore_index=True)
    duplicates = audited(data, sample_rows=100).health.duplicates
    assert duplicates.repeated == 30 + 5 + 7
    assert duplicates.conflicting == 2 * 7
    assert duplicates.is_exact


def ledger_of(values, y, pieces):
    hashes = pd.util.hash_array(np.array(values, np.int64))
    whole = ledger.LedgerBuilder()
    for rows in np.array_split(np.arange(len(y)), pieces):
        builder = ledger.LedgerBuilder()
        builder.add(hashes[rows], np.array(y, int)[rows], rows)
        whole.merge(builder)
    return whole.build()


@given(rows=st.lists(st.tuples(st.integers(0, 9), st.sampled_from([0, 1, 1999])), min_size=1), pieces=st.integers(1, 5))
def test_the_ledger_agrees_with_pandas(rows, pieces):
    frame = pd.DataFrame(rows, columns=["value", "y"])
    built = ledger_of(frame["value"], frame["y"], pieces)
    counted = count_duplicates(built)
    assert counted.repeated == frame["value"].duplicated().sum()
    assert counted.conflicting == (frame.groupby("value")["y"].transform("nunique") > 1).sum()
    assert sorted(built.places) == frame.drop_duplicates().index.tolist()


def test_a_full_ledger_stays_bounded_and_estimates(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_ENTRIES", 2000)
    values = np.arange(60_000) % 40_000
    built = ledger_of(values, np.zeros(60_000), pieces=50)
    assert len(built.keys) == 2000
    assert built.keys.tolist() == ledger_of(values, np.zeros(60_000), pieces=1).keys.tolist()
    assert count_duplicates(built).repeated == pytest.approx(20_000, rel=0.1)
    assert not count_duplicates(built).is_exact


@pytest.mark.parametrize(
    "values",
    [
        lambda rng: rng.normal(size=900),
        lambda rng: rng.choice(["price", "service", None], 900),
        lambda rng: np.full(900, 7),
        lambda rng: pd.date_range("2025-01-01", periods=900, freq="h"),
    ],
    ids=["numbers", "a reason, often empty", "one number", "dates"],
)
def test_a_column_that_is_filled_for_one_class_is_a_leak(values):
    data = customers()
    result = audited(data.assign(exit=pd.Series(values(np.random.default_rng(0))).where(data["label"] == "left")))
    assert leaks(result) == [("gaps", ["exit"])]
    assert result.decision == "review"
    assert result.problems[0].names == ["exit"]
    assert "is filled only where the label is `left`" in result.problems[0].sentence
    # Assessment by the leak, every label would seem right.
    assert result.label_errors.rate is None
    assert result.health.quick_score.accuracy < 0.85


def test_gaps_that_only_lean_to_a_class_are_no_leak():
    data = customers()
    chance = np.where(data["label"] == "left", 0.5, 0.1)
    assert leaks(audited(data.assign(c=data["c"].where(np.random.default_rng(0).random(900) < chance)))) == []


def test_exact_one_hot_copies_are_named_together_and_left_out():
    x, y = roca.simulate.causal(900, columns=6, classes=4)
    result = audited(x.assign(label=y).join(pd.get_dummies(y, prefix="is", dtype=int)))
    assert leaks(result) == [("together", ["is_0", "is_1", "is_2", "is_3"])]
    assert result.decision == "review"
    assert result.verdict == "causal"


def test_near_one_hot_copies_are_named_together_and_the_direction_is_tested_without_them():
    x, y = roca.simulate.causal(900, columns=6, classes=4)
    before_corrections = pd.Series(y).mask(x.index < 2, (y + 1) % 4)
    result = audited(x.assign(label=y).join(pd.get_dummies(before_corrections, prefix="is", dtype=int)))
    [(kind, names)] = leaks(result)
    assert kind == "together"
    assert sorted(names) == ["is_0", "is_1", "is_2", "is_3"]
    assert result.verdict == "anticausal"
    assert result.health.without_leaks.verdict == "causal"
    assert result.health.without_leaks.p_value == audited(x.assign(label=y)).calibrated.p_value


def test_a_strong_column_is_a_leak_only_where_the_others_are_weak():
    data = customers()
    rng = np.random.default_rng(0)
    spending = np.where((data["label"] == "left") | (rng.random(900) < 0.02), 0, rng.lognormal(size=900))
    result = audited(data.assign(spending=spending))
    assert leaks(result) == [("values", ["spending"])]
    assert result.label_errors.leaks_seen == ["spending"]
    shifted = data[list("abcdefgh")].add(1.5 * (data["label"] == "left"), axis=0)
    assert leaks(audited(data.assign(**shifted, spending=spending))) == []


def test_a_copy_of_the_label_is_named_once():
    result = audited(customers().assign(status=lambda data: data["label"].str.upper()))
    assert leaks(result) == [("copy", ["status"])]
    assert [problem.kind for problem in result.problems] == ["leak"]
    assert result.health.without_leaks is None


def test_easy_classes_are_no_leak():
    iris = load_iris(as_frame=True).frame.rename(columns={"target": "label"})
    far_apart = customers()
    far_apart.iloc[:, :5] += 8 * (far_apart[["label"]] == "left").to_numpy()
    for data in (iris, far_apart):
        result = audited(data)
        assert leaks(result) == []
        assert result.decision == "accept"


def test_mushrooms_are_no_leak():
    assert audited(real_set("mushroom"), sample_rows=500).decision == "accept"


@pytest.mark.parametrize(
    ("name", "columns"),
    [("credit_card_acceptance", {"expenditure", "share"}), ("hotel_cancellation", {"reservation_status"})],
)
def test_real_leaks_are_named(name, columns):
    path = SHARED / "mixed" / f"{name}.parquet"
    if not path.exists():
        pytest.skip("the real data sets are not here")
    problems = audited(pd.read_parquet(path)).problems
    assert {name for problem in problems if problem.kind == "leak" for name in problem.names} == columns
