import numpy as np
import pandas as pd
import pytest

import roca
from tests.support.data import frame, nights


@pytest.fixture(scope="module")
def effects():
    return nights(3, 1500, classes=3, separation=3.0)


@pytest.fixture(scope="module")
def causes():
    whole = frame("causal", 6000, mechanism="polynomial", columns=4)
    return whole[:1500], whole[1500:]


def compared(old, new, direction, labelled=True):
    return roca.compare(old, new if labelled else new.drop(columns="label"), label="label", direction=direction)


@pytest.mark.parametrize("labelled", [True, False])
def test_anticausal_changes_are_named(effects, labelled):
    old, new, _ = effects
    assert compared(old, new, "anticausal", labelled).change == "none"
    fewer = new[(new["label"] == "c0") | (new.index % 4 == 0)]
    shares = compared(old, fewer, "anticausal", labelled)
    assert shares.change == "cause"
    for name, share in fewer["label"].value_counts(normalize=True).items():
        low, high = shares.class_share_intervals[name]
        assert low <= share <= high < low + 0.3
    moved = compared(old, new.assign(x3=new["x3"] + 0.5 * new["x3"].std()), "anticausal", labelled)
    assert (moved.change, moved.readings[0].columns[0].name) == ("mechanism", "x3")
    with pytest.raises(roca.InputError, match="not valid"):
        moved.correct(np.eye(3), ["c0", "c1", "c2"])


def test_the_class_that_moved_is_named(effects):
    old, new, _ = effects
    reading = compared(old, new.assign(x1=new["x1"] + 1.5 * (new["label"] == "c2")), "anticausal").readings[0]
    assert reading.classes[0].name == "c2"


def test_corrected_probabilities_predict_better():
    from sklearn.linear_model import LogisticRegression

    old, new = nights(2, 2000, separation=1.5)
    new = new[(new["label"] == "c0") | (new.index % 10 == 0)]
    model = LogisticRegression().fit(old.drop(columns="label"), old["label"])
    before = model.predict_proba(new.drop(columns="label"))
    after = compared(old, new, "anticausal", labelled=False).correct(before, model.classes_)
    accuracy = [(model.classes_[p.argmax(axis=1)] == new["label"]).mean() for p in (before, after)]
    assert accuracy[1] > accuracy[0] + 0.08


def test_causal_changes_are_named(causes):
    old, rest = causes
    new = rest[:1500]
    assert compared(old, new, "causal").change == "none"
    assert (
        compared(
            old,
            rest.sample(1000, weights=np.exp(0.5 * rest["x0"]), random_state=0, replace=True).drop_duplicates(),
            "causal",
        ).change
        == "cause"
    )
    flipped = compared(
        old, new.assign(label=new["label"].mask(new["x2"] > 0.5, new["label"].map({"c0": "c1", "c1": "c0"}))), "causal"
    )
    assert flipped.change == "mechanism"
    assert (
        "x2 > 0.5" in flipped.readings[0].labels_changed_where or "x2 > 0.4" in flipped.readings[0].labels_changed_where
    )


def test_without_labels_a_causal_mechanism_is_never_cleared(causes):
    old, new = causes[0], causes[1][:1500]
    same, far = (
        compared(old, batch, "causal", False) for batch in (new, new.assign(x0=new["x0"] + 8 * (new.index % 5 == 0)))
    )
    assert (same.change, far.change) == ("undetermined", "cause")
    assert same.readings[0].mechanism.status == far.readings[0].mechanism.status == "not_tested"
    assert far.readings[0].outside_support == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("direction", ["causal", "anticausal"])
def test_repeated_rows_are_not_independent_evidence(effects, direction):
    old, new, _ = effects
    assert compared(old, old.sample(frac=1, random_state=0), direction).change == "none"
    assert compared(old, old[:900], direction).change == "none"
    assert compared(old, pd.concat([old, new[:300]]), direction).change == "none"
    grown = compared(old, pd.concat([old, new[:150].assign(x0=new["x0"] + 2)]), direction)
    assert (grown.repeated_rows, grown.change != "none") == (1500, True)
    assert compared(old, old.assign(label=old["label"].mask(old.index < 150, "c0")), direction).change == "mechanism"


def test_columns_that_no_longer_match_are_named(effects):
    old, new, _ = effects
    result = compared(old, new.rename(columns={"x0": "z"}).assign(x1=np.where(new["x1"] > 0, "a", "b")), "causal")
    assert result.change == "undetermined"
    assert result.column_differences == ["'x0' is gone", "'x1' was numeric and is now categorical", "'z' is new"]
    assert compared(old, new.assign(x0=np.nan), "anticausal").change == "mechanism"


def test_new_and_vanished_classes_and_categories(effects):
    old, new = (data.assign(shop=names * 750) for data, names in zip(effects, (["a", "b"], ["a", "z"]), strict=False))
    result = compared(old, new.replace({"label": {"c2": "c9"}}), "anticausal")
    assert (result.new_classes, result.vanished_classes) == (["c9"], ["c2"])
    assert (result.new_categories, result.vanished_categories) == ({"shop": ["z"]}, {"shop": ["b"]})
    assert compared(effects[0], effects[1].query("label == 'c1'"), "anticausal").change == "cause"


def test_the_audit_gives_the_direction_or_both_readings(effects):
    assert compared(effects[0], effects[1], None).direction == "anticausal"
    noise = [data.assign(label=np.random.default_rng(0).permutation(data["label"])) for data in effects]
    assert [reading.direction for reading in compared(*noise[:2], None).readings] == ["causal", "anticausal"]


def test_removed_rows_count_even_when_some_were_added(effects):
    old, new, _ = effects
    assert compared(old, pd.concat([old.query("label != 'c0'"), new[:40]]), "anticausal").change == "cause"


def test_rows_that_repeat_by_chance_are_not_a_snapshot():
    rng = np.random.default_rng(0)

    def draw(shares):
        x = rng.choice(4, (1500, 6), p=shares)
        return pd.DataFrame(x).assign(label=x[:, 0] - x[:, 1] + rng.normal(size=1500) > 0)

    assert compared(draw([0.4, 0.3, 0.2, 0.1]), draw([0.5, 0.3, 0.15, 0.05]), "causal").change == "cause"
