"""A re-check's interval holds whatever the ranking, the rounds and the skipped rows are."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import roca
from roca.recheck.classes import classes_meant
from roca.recheck.design import Design
from roca.recheck.interval import Counts
from roca.recheck.sample import RecheckSample
from tests.support.deliveries import trips, with_wrong_labels

ROWS = 2000
RNG = np.random.default_rng(0)
PROBABILITY = RNG.beta(0.2, 1.6, ROWS)
IS_WRONG = RNG.random(ROWS) < PROBABILITY
DRAWS = 250


def drawn(ranking, seed, rows=100):
    """The sample without answers, and the true class of each of its rows."""
    design, order = Design.draw(ranking, rows, ROWS, np.random.default_rng(seed))
    return RecheckSample(design, ["a", "b"], ["a"] * ROWS, [None] * ROWS, seed), np.where(IS_WRONG[order], "b", "a")


@pytest.mark.parametrize("ranking", [PROBABILITY, RNG.permutation(PROBABILITY), 1 - PROBABILITY, PROBABILITY.round()])
def test_the_rate_is_unbiased_and_its_interval_holds_through_further_rounds(ranking):
    rate = IS_WRONG.mean()
    first_rates = []
    verdicts = []
    for seed in range(DRAWS):
        sample, truth = drawn(ranking, seed)
        for size in sample.design.sizes[:3]:
            sample = sample.with_answers(dict(enumerate(truth[:size])))
            if size == sample.design.first_rows:
                first_rates.append(sample.conclude(None).rate)
        verdicts.append(sample.conclude(limit=rate).verdict)
    assert np.mean(first_rates) == pytest.approx(rate, abs=0.007)
    assert verdicts.count("open") >= 0.93 * DRAWS


def test_errors_that_hide_among_the_safest_rows_are_allowed_for():
    rows, checked = np.full(8, 250), np.array([14] * 7 + [52])
    found = np.random.default_rng(0).hypergeometric(13, 237, 14, (4000, 7))
    rate = (250 + 7 * 13) / 2000
    highs = [Counts(rows, checked, np.r_[wrong, 52], 2000).interval(risk=0.04)[1] for wrong in found]
    assert np.mean(np.array(highs) < rate) <= 0.02


def test_a_good_ranking_narrows_the_interval():
    def width(ranking, seed):
        sample, truth = drawn(ranking, seed)
        return np.ptp(sample.with_answers(dict(enumerate(truth[:100]))).interval)

    guided, blind = (np.mean([width(ranking, seed) for seed in range(50)]) for ranking in (PROBABILITY, np.zeros(ROWS)))
    assert guided < 0.95 * blind


def test_skipping_the_wrong_rows_proves_nothing():
    sample, truth = drawn(PROBABILITY, 0, rows=200)
    result = sample.with_answers({row: "a" for row in range(200) if truth[row] == "a"}).conclude(limit=0.05)
    assert (result.wrong, result.verdict, result.rows_needed) == (0, "open", result.skipped)
    assert result.interval[1] > IS_WRONG.mean()


def test_no_wrong_label_in_a_few_rows_meets_no_strict_limit():
    _, high = Counts.uniform(wrong=0, checked=100, population=10**6).interval(risk=0.05)
    assert (1 - high) ** 100 <= 0.025


@given(st.integers(20, 400), st.integers(20, 3000), st.integers(0, 99))
def test_every_row_has_its_turn_and_checking_all_is_exact(rows, pool, seed):
    rng = np.random.default_rng(seed)
    design, order = Design.draw(rng.random(pool) ** 8, rows, pool, rng)
    assert sorted(order) == list(range(pool))
    assert np.bincount(design.strata[: design.first_rows]).min() >= 2
    assert sum(map(design.risk, design.sizes)) <= 0.05
    truth = rng.choice(["a", "b"], pool)
    sample = RecheckSample(design, ["a", "b"], ["a"] * pool, [None] * pool, seed, dict(enumerate(truth)))
    assert sample.interval == pytest.approx([np.mean(truth == "b")] * 2)


@pytest.mark.parametrize(
    ("answer", "classes", "meant"),
    [
        (" Cat", ["cat", "dog"], "cat"),
        ("A", ["a", "A"], "A"),
        ("7", ["07", "08"], "07"),
        ("1,5", ["1.5", "2"], "1.5"),
        ("TRUE", ["0", "1"], "1"),
        ("'=x", ["=x", "y"], "=x"),
        ("None of these", ["cat", "dog"], "none of these"),
    ],
)
def test_an_answer_is_understood_as_a_spreadsheet_saves_it(answer, classes, meant):
    assert classes_meant([answer], classes) == {answer: meant}


@pytest.mark.parametrize(("answer", "classes"), [("bird", ["cat", "dog"]), ("1", ["01", "001"])])
def test_an_answer_that_is_no_class_or_several_is_refused(answer, classes):
    with pytest.raises(roca.InputError, match=answer):
        classes_meant([answer], classes)


@pytest.fixture(scope="module")
def delivery():
    sound = trips(0, 1500, separation=1.3)
    by = np.resize(["day", "night"], len(sound))
    data = with_wrong_labels(sound, np.random.default_rng(1).random(len(sound)) < np.where(by == "night", 0.14, 0.02))
    data.loc[:9, "label"] = [None] * 9 + ["erly"]
    errors = roca.find_label_errors(
        data.assign(by=by).set_axis(data.index + 100), label="label", roles={"by": "labeller"}
    )
    return errors, sound["label"]


def test_rounds_go_on_until_the_limit_is_settled(delivery):
    errors, truth = delivery
    plan = roca.plan_recheck(errors, rows=40, limit=0.05)
    seen = []
    while True:
        seen += list(plan.rows)
        found = plan.conclude(truth[plan.rows])
        if found.verdict != "open":
            break
        plan = found.next_round()
        assert len(plan.rows) == found.rows_needed
    assert (found.verdict, found.checked, found.rows) == ("breached", len(set(seen)), 1491)
    assert len(found.sizes) > 1
    assert found.labellers[0].name == "night"
    found.save("page.html")
    assert "The limit of 5% is breached" in Path("page.html").read_text()


def test_all_labelled_rows_can_be_drawn_and_a_mistyped_label_is_wrong(delivery):
    errors, truth = delivery
    plan = roca.plan_recheck(errors, rows=5000)
    assert sorted(plan.rows) == list(range(9, 1500))
    assert "erly" in [each.label for each in plan.conclude(truth[plan.rows]).confusions]


def test_a_plan_follows_its_seed_and_refuses_what_does_not_fit(delivery):
    errors, truth = delivery
    plan = roca.plan_recheck(errors, rows=30)
    assert list(plan.rows) == list(roca.plan_recheck(errors, 30).rows) != list(roca.plan_recheck(errors, 30, 1).rows)
    for labels, words in [(truth[:29], "30 rows"), (["soon"] * 30, "none of the classes"), ([pd.NA] * 30, "No row")]:
        with pytest.raises(roca.InputError, match=words):
            plan.conclude(labels)
    with pytest.raises(roca.InputError, match="at least 20"):
        roca.plan_recheck(errors, rows=5)
