import numpy as np
import pandas as pd
import pytest

import roca
from tests.support.data import frame, nights

ROWS = 1500


@pytest.fixture(scope="module")
def deliveries():
    """Anticausal deliveries from one population."""
    return nights(3, ROWS, classes=3, separation=3.0)


@pytest.fixture(scope="module")
def old(deliveries):
    return deliveries[0]


@pytest.fixture(scope="module")
def new(deliveries):
    return deliveries[1]


@pytest.fixture(scope="module")
def causal_population():
    return frame("causal", 4 * ROWS, mechanism="polynomial", columns=4)


@pytest.fixture(scope="module")
def causal_old(causal_population):
    return causal_population[:ROWS]


@pytest.fixture(scope="module")
def causal_new(causal_population):
    return causal_population[ROWS : 2 * ROWS]


def compared(old, new, direction, *, labelled=True):
    if not labelled:
        new = new.drop(columns="label")
    return roca.compare(old, new, label="label", direction=direction)


@pytest.mark.parametrize("labelled", [True, False])
def test_unchanged_anticausal_data_shows_no_change(old, new, labelled):
    assert compared(old, new, "anticausal", labelled=labelled).change == "none"


@pytest.mark.parametrize("labelled", [True, False])
def test_new_class_shares_are_named_and_measured(old, new, labelled):
    mostly_c0 = new[(new["label"] == "c0") | (new.index % 4 == 0)]
    result = compared(old, mostly_c0, "anticausal", labelled=labelled)
    assert result.change == "cause"
    for name, share in mostly_c0["label"].value_counts(normalize=True).items():
        low, high = result.class_share_intervals[name]
        assert low <= share <= high
        assert high - low < 0.3


@pytest.mark.parametrize("labelled", [True, False])
def test_a_moved_column_is_a_changed_mechanism_and_forbids_correction(old, new, labelled):
    moved = new.assign(x3=new["x3"] + 0.5 * new["x3"].std())
    result = compared(old, moved, "anticausal", labelled=labelled)
    assert result.change == "mechanism"
    assert result.readings[0].columns[0].name == "x3"
    with pytest.raises(roca.InputError, match="not valid"):
        result.correct(np.eye(3), ["c0", "c1", "c2"])


def test_the_class_that_moved_is_named(old, new):
    moved = new.assign(x1=new["x1"].mask(new["label"] == "c2", new["x1"] + 1.5))
    [reading] = compared(old, moved, "anticausal").readings
    assert reading.classes[0].name == "c2"


def test_corrected_probabilities_predict_better():
    from sklearn.linear_model import LogisticRegression

    old, new = nights(2, 2000, separation=1.5)
    new = new[(new["label"] == "c0") | (new.index % 10 == 0)]
    model = LogisticRegression().fit(old.drop(columns="label"), old["label"])

    def accuracy(probabilities):
        predicted = model.classes_[probabilities.argmax(axis=1)]
        return (predicted == new["label"]).mean()

    before = model.predict_proba(new.drop(columns="label"))
    after = compared(old, new, "anticausal", labelled=False).correct(before, model.classes_)
    assert accuracy(after) > accuracy(before) + 0.08


def test_unchanged_causal_data_shows_no_change(causal_old, causal_new):
    assert compared(causal_old, causal_new, "causal").change == "none"


def test_tilted_inputs_are_a_changed_cause(causal_population, causal_old):
    unseen = causal_population[ROWS:]
    tilted = unseen.sample(1000, weights=np.exp(0.5 * unseen["x0"]), random_state=0, replace=True).drop_duplicates()
    assert compared(causal_old, tilted, "causal").change == "cause"


def test_a_changed_rule_is_named_and_located(causal_old, causal_new):
    labels = causal_new["label"]
    opposite = labels.map({"c0": "c1", "c1": "c0"})
    flipped = causal_new.assign(label=labels.mask(causal_new["x2"] > 0.5, opposite))
    result = compared(causal_old, flipped, "causal")
    assert result.change == "mechanism"
    region = result.readings[0].labels_changed_where
    assert "x2 > 0.5" in region or "x2 > 0.4" in region


def test_without_labels_a_causal_mechanism_is_never_cleared(causal_old, causal_new):
    result = compared(causal_old, causal_new, "causal", labelled=False)
    assert result.change == "undetermined"
    assert result.readings[0].mechanism.status == "not_tested"


def test_rows_outside_the_support_are_counted_without_labels(causal_old, causal_new):
    x0 = causal_new["x0"]
    one_in_five_far = causal_new.assign(x0=x0.mask(x0.index % 5 == 0, x0 + 8))
    result = compared(causal_old, one_in_five_far, "causal", labelled=False)
    assert result.change == "cause"
    [reading] = result.readings
    assert reading.mechanism.status == "not_tested"
    assert reading.outside_support == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("direction", ["causal", "anticausal"])
def test_repeated_rows_are_not_independent_evidence(old, new, direction):
    shuffled = old.sample(frac=1, random_state=0)
    shrunk = old[:900]
    grown = pd.concat([old, new[:300]])
    assert compared(old, shuffled, direction).change == "none"
    assert compared(old, shrunk, direction).change == "none"
    assert compared(old, grown, direction).change == "none"


@pytest.mark.parametrize("direction", ["causal", "anticausal"])
def test_repeated_rows_do_not_hide_added_ones(old, new, direction):
    added = new[:150].assign(x0=new["x0"] + 2)
    result = compared(old, pd.concat([old, added]), direction)
    assert result.repeated_rows == ROWS
    assert result.change != "none"


@pytest.mark.parametrize("direction", ["causal", "anticausal"])
def test_repeated_rows_with_other_labels_are_a_changed_mechanism(old, direction):
    relabelled = old.assign(label=old["label"].mask(old.index < 150, "c0"))
    assert compared(old, relabelled, direction).change == "mechanism"


def test_removed_rows_count_even_when_some_were_added(old, new):
    snapshot = pd.concat([old.query("label != 'c0'"), new[:40]])
    assert compared(old, snapshot, "anticausal").change == "cause"


def test_rows_that_repeat_by_chance_are_not_a_snapshot():
    rng = np.random.default_rng(0)

    def draw(value_shares):
        x = rng.choice(4, (ROWS, 6), p=value_shares)
        label = x[:, 0] - x[:, 1] + rng.normal(size=ROWS) > 0
        return pd.DataFrame(x).assign(label=label)

    old = draw([0.4, 0.3, 0.2, 0.1])
    new = draw([0.5, 0.3, 0.15, 0.05])
    assert compared(old, new, "causal").change == "cause"


def test_columns_that_no_longer_match_are_named(old, new):
    mismatched = new.rename(columns={"x0": "z"}).assign(x1=np.where(new["x1"] > 0, "a", "b"))
    result = compared(old, mismatched, "causal")
    assert result.change == "undetermined"
    assert result.column_differences == ["'x0' is gone", "`x1` held numbers, and now holds text", "'z' is new"]


def test_an_emptied_column_is_still_compared(old, new):
    assert compared(old, new.assign(x0=np.nan), "anticausal").change == "mechanism"


def test_new_and_vanished_classes_and_categories(old, new):
    before = old.assign(shop=["a", "b"] * (ROWS // 2))
    after = new.assign(shop=["a", "z"] * (ROWS // 2)).replace({"label": {"c2": "c9"}})
    result = compared(before, after, "anticausal")
    assert result.new_classes == ["c9"]
    assert result.vanished_classes == ["c2"]
    assert result.new_categories == {"shop": ["z"]}
    assert result.vanished_categories == {"shop": ["b"]}


def test_a_batch_of_one_class_has_new_class_shares(old, new):
    assert compared(old, new.query("label == 'c1'"), "anticausal").change == "cause"


def test_the_audit_gives_the_direction(old, new):
    assert compared(old, new, direction=None).direction == "anticausal"


def test_an_undecided_direction_gives_both_readings(old, new):
    def with_shuffled_labels(data):
        return data.assign(label=np.random.default_rng(0).permutation(data["label"]))

    result = compared(with_shuffled_labels(old), with_shuffled_labels(new), direction=None)
    assert [reading.direction for reading in result.readings] == ["causal", "anticausal"]


@pytest.mark.parametrize("edit", [lambda x: x + 1, lambda x: x.round(2)])
def test_the_same_rows_with_an_edited_column_are_no_new_rule(causal_old, edit):
    weight = np.random.default_rng(0).normal(size=ROWS) * 100
    noisy = causal_old.assign(label=causal_old["label"].mask(causal_old.index % 6 == 0, "c0"), weight=weight)
    result = compared(noisy, noisy.assign(weight=edit(noisy["weight"])), "causal")
    assert result.change == "none"
    assert "but for the column 'weight'" in result.notes[0]
    assert [(problem.kind, problem.decision) for problem in result.problems] == [("resent", "review")]


def test_near_copies_of_the_models_own_rows_are_no_new_rule(causal_old):
    noisy = causal_old.assign(label=causal_old["label"].mask(causal_old.index % 6 == 0, "c0"))
    assert compared(noisy, noisy.round(2), "causal").change == "none"


def test_an_untested_mechanism_permits_no_correction(old, new):
    result = compared(old, new.query("label == 'c0'").assign(label="c9"), "anticausal")
    assert result.readings[0].mechanism.status == "not_tested"
    with pytest.raises(roca.InputError, match="not valid"):
        result.correct(np.eye(3), ["c0", "c1", "c2"])


def test_the_commonest_change_is_that_of_the_region():
    def draw(seed):
        x = pd.DataFrame(np.random.default_rng(seed).uniform(size=(3000, 2)), columns=["delay", "load"])
        return x.assign(label=np.where(x["delay"] > 0.88, "late", "early"))

    new = draw(1)
    labels = new["label"].replace("late", "cancelled").mask((new.index % 4 == 0) & (new["delay"] <= 0.88), "on_time")
    region = compared(draw(0), new.assign(label=labels), "causal").readings[0].labels_changed_where
    assert "delay > 0.8" in region
    assert "would have been 'late' are now 'cancelled'" in region
