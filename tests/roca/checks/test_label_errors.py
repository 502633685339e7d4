"""The rate of wrong labels, and each row's probability."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

import roca
from roca.learning import ridge
from roca.learning.ensemble import fit_ensemble
from roca.learning.label_noise import noise
from roca.learning.training import Training, group_copies
from roca.learning.users_model import match_classes
from roca.table.sample import enlarged, sample_positions
from tests.support.data import real_set
from tests.support.deliveries import CLASSES, trips, with_wrong_labels


def spoiled(rate, rows=900, seed=0):
    """Each wrong label is the class after the true one."""
    is_wrong = np.random.default_rng(seed).random(rows) < rate
    data = with_wrong_labels(trips(seed + 1, rows), is_wrong)
    return data.drop(columns="label"), data["label"], is_wrong


def churn(rows=1500):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 5))
    chance = expit(x[:, 0] + x[:, 1] - 1)
    return x, (rng.random(rows) < chance).astype(int), chance


def test_the_rate_the_rows_and_the_mistaken_classes_are_found():
    x, y, is_wrong = spoiled(0.15)
    found = roca.find_label_errors(x, y)
    assert found.rate == pytest.approx(is_wrong.mean(), abs=0.03)
    assert found.interval[0] < is_wrong.mean() < found.interval[1]
    assert average_precision_score(is_wrong, found.rows["error_probability"]) > 0.9
    assert found.suspects == found.rows["suspect"].sum()
    assert found.rows["suspect"].equals(found.rows["error_probability"] > 0.5)
    commonest = {(mistake.suggested, mistake.label) for mistake in found.mistakes[:3]}
    assert commonest == {("early", "late"), ("late", "on_time"), ("on_time", "early")}


def test_clean_labels_raise_no_alarm():
    x, y, _ = spoiled(0)
    found = roca.find_label_errors(x, y)
    assert found.interval[0] == 0
    assert found.rate < 0.01
    assert found.suspects <= 2


def test_an_outcome_of_chance_has_no_rate_but_its_rows_are_ranked():
    x, y, chance = churn()
    found = roca.find_label_errors(x, y)
    assert found.rate is None
    assert found.interval is None
    assert not found.rows["suspect"].any()
    assert found.mistakes == []
    surprise = np.abs(y - chance)
    assert found.rows["error_probability"].corr(pd.Series(surprise), method="spearman") > 0.9


@pytest.mark.parametrize("name", ["well_switching", "birth_weight"])
def test_real_outcomes_of_chance_have_no_rate(name):
    data = real_set(name)
    assert roca.find_label_errors(data.drop(columns="label"), data["label"]).rate is None


def test_a_rare_class_that_the_features_do_not_show_is_not_accused():
    x, y, _ = spoiled(0, rows=2000)
    y[:20] = "diverted"
    y[20:320] = y[20:320].replace({"early": "late"})
    rows = roca.find_label_errors(x, y).rows
    assert rows["suspect"][20:320].sum() > 60
    assert rows["suspect"][:20].sum() <= 2


def test_rows_outside_the_sample_are_scored_as_well_as_those_in_it(monkeypatch):
    monkeypatch.setattr("roca.table.sample_sizes._TRAINING_ROWS", 0)
    x, y, is_wrong = spoiled(0.1, rows=12_000)
    found = roca.find_label_errors(x, y)
    assert found.scored == 12_000
    assert found.rate == pytest.approx(is_wrong.mean(), abs=0.015)
    assert average_precision_score(is_wrong, found.rows["error_probability"]) > 0.93


@pytest.mark.parametrize("rows", [300, 3000], ids=["all sampled", "copies outside the sample"])
def test_no_row_is_scored_by_a_model_that_saw_its_label_or_a_copy(monkeypatch, rows):
    monkeypatch.setattr("roca.table.sample_sizes._TRAINING_ROWS", 0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 20))
    y = rng.integers(2, size=rows)
    found = roca.find_label_errors(np.tile(x, (3, 1)), np.tile(y, 3))
    assert found.surprising / found.scored == pytest.approx(0.5, abs=0.07)


def test_a_held_out_prediction_does_not_depend_on_the_rows_own_label(monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", np.array([1e-3]))
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 4)).astype(np.float32)
    x[1] = x[0]
    groups = group_copies(x[:, 0].view(np.uint32))
    y = rng.integers(3, size=80)
    y[:2] = 0
    changed = np.r_[1, 2, y[2:]]
    _, before = fit_ensemble(Training(x, y, 3, groups), np.random.default_rng(1))
    _, after = fit_ensemble(Training(x, changed, 3, groups), np.random.default_rng(1))
    assert set(before) == {"ridge", "kernel", "logistic", "forest"}
    for name in before:
        assert after[name][:2] == pytest.approx(before[name][:2], abs=1e-3), name
        assert after[name][2:] != pytest.approx(before[name][2:], abs=1e-3), name


@pytest.mark.parametrize(("classes", "by_class"), [(2, True), (4, True), (4, False)])
def test_the_noise_models_gradient_is_that_of_its_loss(classes, by_class):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2, 40, classes))
    posterior = noise._Posterior(scores, rng.integers(classes, size=40), by_class, rng.uniform(-1, 1, 40), 0.3)
    point = rng.normal(size=len(posterior.start()))
    numerical = approx_fprime(point, lambda vector: posterior.loss(vector)[0], 1e-6)
    assert posterior.loss(point)[1] == pytest.approx(numerical, abs=1e-3)


def test_rows_keep_the_inputs_order_index_and_values():
    x, y, _ = spoiled(0.1, rows=300)
    codes = y.map({"early": 10, "late": 2, "on_time": 7})
    codes[:3] = [-1, -1, 99]
    index = [f"trip {number}" for number in range(300, 0, -1)]
    rows = roca.find_label_errors(x.set_axis(index), codes.to_numpy(), missing_labels=[-1]).rows
    assert list(rows.columns) == ["label", "suggested", "error_probability", "suspect"]
    assert rows.index.tolist() == index
    assert rows["label"].tolist() == codes.tolist()
    assert rows["error_probability"].isna().tolist() == [True] * 3 + [False] * 297
    assert not rows["suspect"][:3].any()
    suspects = rows[rows["suspect"]]
    assert set(suspects["suggested"]) == {10, 2, 7}
    assert (suspects["suggested"] != suspects["label"]).all()


@pytest.mark.parametrize("convert", [list, pa.array, pd.Categorical, lambda y: y.to_frame()])
def test_labels_may_come_in_any_container(convert):
    x, y, _ = spoiled(0.1, rows=120)
    expected = roca.find_label_errors(x, y).rows
    rows = roca.find_label_errors(x, convert(y)).rows
    assert rows["suggested"].tolist() == expected["suggested"].tolist()
    assert rows["error_probability"].tolist() == expected["error_probability"].tolist()


def test_the_audit_gives_the_same_rate():
    x, y, _ = spoiled(0.1, rows=400)
    audited = roca.audit(x, y, bootstraps=3, surrogates=39, semi_supervised=False).label_errors
    assert audited.model_dump() == roca.find_label_errors(x, y).model_dump()


def test_very_wide_rows_and_many_classes_are_scored():
    rng = np.random.default_rng(0)
    true = np.repeat(np.arange(120), 8)
    vectors = rng.normal(size=(120, 1700))[true] + rng.normal(size=(960, 1700))
    y = np.where(np.arange(960) % 16 == 0, rng.integers(120, size=960), true)
    found = roca.find_label_errors(pd.DataFrame({"vector": list(vectors)}), y)
    assert found.rows["suspect"].tolist() == (y != true).tolist()


class TestOwnProbabilities:
    @pytest.fixture
    def case(self):
        x, y, is_wrong = spoiled(0.1)
        numbers = x[["boarding", "taxiing"]]
        return x, y, is_wrong, cross_val_predict(LogisticRegression(), numbers, y, method="predict_proba")

    def test_they_replace_the_learners(self, case):
        x, y, is_wrong, probabilities = case
        found = roca.find_label_errors(x[["temperature"]], y, probabilities=probabilities)
        assert found.scored_by == "probabilities"
        assert found.rate == pytest.approx(is_wrong.mean(), abs=0.03)
        assert roc_auc_score(is_wrong, found.rows["error_probability"]) > 0.95

    def test_named_columns_may_come_in_any_order_and_need_no_features(self, case):
        x, y, _, probabilities = case
        named = pd.DataFrame(probabilities, columns=CLASSES)[CLASSES[::-1]]
        assert roca.find_label_errors(None, y, named).rows.equals(roca.find_label_errors(x, y, probabilities).rows)

    def test_numbers_are_sorted_as_numbers(self, case):
        x, y, is_wrong, probabilities = case
        found = roca.find_label_errors(x, y.map({"early": -1, "late": 2, "on_time": 10}), probabilities)
        assert roc_auc_score(is_wrong, found.rows["error_probability"]) > 0.95

    @pytest.mark.parametrize(
        ("spoil", "message"),
        [
            (lambda p: p[:, :2], "shape .900, 2., but there are 900 rows and 3 classes"),
            (lambda p: p[1:], "shape"),
            (np.log, "between 0 and 1"),
            (lambda p: p * np.nan, "between 0 and 1"),
            (lambda p: pd.DataFrame(p, columns=list("abc")), "no column for the class 'early'"),
            (lambda p: "high", "must hold numbers"),
        ],
    )
    def test_what_does_not_fit_is_refused(self, case, spoil, message):
        x, y, _, probabilities = case
        with pytest.raises(roca.InputError, match=message):
            roca.find_label_errors(x, y, spoil(probabilities))

    @pytest.mark.parametrize(
        ("names", "columns"),
        [
            (["p_spam", "p_not_spam"], ["p_not_spam", "p_spam"]),
            (["spam", "not_spam", "p_other"], ["not_spam", "spam"]),
            (["p_not_spam"], ["p_not_spam", None]),
            (["p_spam"], [None, "p_spam"]),
        ],
    )
    def test_columns_are_matched_to_classes_by_name(self, names, columns):
        assert match_classes(names, ["not_spam", "spam"]).columns == columns


class TestLabellers:
    def labelled(self, rates, rows=2400):
        rng = np.random.default_rng(5)
        who = rng.choice(list(rates), rows)
        is_wrong = rng.random(rows) < pd.Series(who).map(rates)
        data = with_wrong_labels(trips(1, rows), is_wrong).assign(who=who)
        found = roca.find_label_errors(data.drop(columns="label"), data["label"], roles={"who": "labeller"})
        return found.labellers, is_wrong.groupby(who).mean()

    def test_each_has_a_rate_and_the_careless_one_stands_out(self):
        labellers, true = self.labelled({"A": 0.02, "B": 0.3, "C": 0.02, "D": 0.02})
        assert [(labeller.name, labeller.stands_out) for labeller in labellers[:1]] == [("B", True)]
        assert not any(labeller.stands_out for labeller in labellers[1:])
        for labeller in labellers:
            assert labeller.interval[0] <= true[labeller.name] <= labeller.interval[1]
            assert labeller.rate == pytest.approx(true[labeller.name], abs=0.03)

    def test_nobody_stands_out_among_equals(self):
        labellers, _ = self.labelled(dict.fromkeys("ABCDEFGHIJKL", 0.1))
        assert len(labellers) == 12
        assert not any(labeller.stands_out for labeller in labellers)

    def test_without_a_rate_one_who_inverts_still_stands_out(self):
        x, y, _ = churn()
        who = np.array(list("ABCDE"))[np.arange(len(y)) % 5]
        found = roca.find_label_errors(
            pd.DataFrame(x).assign(who=who), np.where(who == "C", 1 - y, y), roles={"who": "labeller"}
        )
        assert [labeller.name for labeller in found.labellers if labeller.stands_out] == ["C"]
        assert {labeller.rate for labeller in found.labellers} == {None}


@given(rows=st.integers(1, 60), size=st.integers(1, 60), larger=st.integers(0, 80), seed=st.integers(0, 99))
def test_the_training_sample_holds_the_sample(rows, size, larger, seed):
    rng = np.random.default_rng(seed)
    positions = sample_positions(rows, size, rng)
    both = enlarged(positions, rows, larger, rng)
    assert len(both) == min(rows, max(size, larger))
    assert set(positions) <= set(both) <= set(range(rows))


@given(
    rows=st.integers(20, 40),
    levels=st.integers(2, 30),
    scale=st.sampled_from([1e-300, 1.0, 1e300]),
    seed=st.integers(0, 99),
)
def test_any_small_table_gives_probabilities(rows, levels, scale, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(levels, size=(rows, 2)) * scale
    x[:2, 0] = [0, scale]
    x[2:][rng.random((rows - 2, 2)) < 0.2] = np.nan
    y = np.r_[[0, 1] * 3, rng.integers(2, size=rows - 6) * (seed % 2)]
    found = roca.find_label_errors(x, y, roles={0: "numeric"})
    assert found.rows["error_probability"].between(0, 1).all()


def test_two_classes_that_overlap_are_not_taken_for_wrong_labels_because_a_third_parts_well():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=1500)
    centres = np.array([[0, 0, 0], [1.2, 0, 0], [0, 8, 0]])

    found = roca.find_label_errors(centres[y] + rng.normal(size=(1500, 3)), y)

    assert found.rate is None
    assert found.suspects == 0


@pytest.mark.parametrize(("rows", "gap", "seed"), [(1500, 0.6, 25), (600, 0.6, 0), (600, 1.2, 3)])
def test_no_rate_is_given_where_no_row_can_be_pointed_out(rows, gap, seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, rows, p=[1 / 3] * 3)
    centres = np.array([[0, 0, 0], [gap, 0, 0], [0, 8, 0]])

    assert roca.find_label_errors(centres[y] + rng.normal(size=(rows, 3)), y).rate is None


def test_many_mistakes_that_go_one_way_are_not_taken_for_overlap():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=1500)
    is_wrong = rng.random(1500) < 0.3

    found = roca.find_label_errors(8 * np.eye(3)[y] + rng.normal(size=(1500, 3)), (y + is_wrong) % 3)

    assert found.rate == pytest.approx(is_wrong.mean(), abs=0.03)
