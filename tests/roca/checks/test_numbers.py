"""A label that is a number: its faults, its wrong values, its labellers, and what changed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roca
from roca.checks.calibrated.uncut import FIGURE, measure_uncut
from roca.learning.direction_model import shipped_model
from tests.support.deliveries import houses

EARLIER = [houses(seed) for seed in (1, 2, 3)]
NEW = houses(4)
PRICE = NEW["price"]
SOME = NEW.index % 30 == 7


def compared(new, earlier=EARLIER, **options):
    return roca.compare(earlier, new, "price", "causal", **options)


def errors_of(data, **options):
    return roca.find_label_errors(data.drop(columns="price"), data["price"], **options)


def test_a_sound_delivery_is_accepted_and_scored_in_the_labels_units():
    found = compared(NEW)
    assert (found.decision, found.readings[0].changed, found.score.accuracy) == ("accept", [], None)
    # The noise has a deviation of 90.
    assert found.score.error.mean == pytest.approx(90 * np.sqrt(2 / np.pi), rel=0.12)


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (PRICE / 1000, "0.001 times its usual size"),
        (PRICE.mask(SOME, PRICE * 10), "10 times too large"),
        (PRICE.mask(SOME, -200), "is -200"),
        (PRICE.clip(upper=2700), "clipped"),
        (np.roll(PRICE, 1), "shifted"),
    ],
    ids=["units", "digit", "code", "cap", "shifted"],
)
def test_a_fault_of_the_label_is_named_and_no_column_is_blamed(labels, words):
    found = compared(NEW.assign(price=labels))
    assert found.decision != "accept"
    assert words in found.problems[0].sentence
    assert {name for problem in found.problems for name in problem.faulty_columns} <= {"price"}
    assert found.score is None or found.score.recommended in (None, "keep")


@pytest.mark.parametrize("spoilt", [1, 3], ids=["earlier", "new"])
def test_one_wild_label_hides_no_change(spoilt):
    deliveries = [data.copy() for data in (*EARLIER, NEW.assign(price=PRICE + 150))]
    deliveries[spoilt].loc[5, "price"] *= 1000
    found = compared(deliveries[-1], deliveries[:-1])
    assert (found.decision, found.score.recommended) == ("review", "shift")


def in_currency(data, sign):
    return data.assign(price=data["price"].map(f"{sign}{{:,.2f}}".format))


AS_CLASSES = [data.assign(price=pd.qcut(data["price"], 3, labels=["low", "mid", "high"])) for data in EARLIER]


@pytest.mark.parametrize(
    ("earlier", "new", "words"),
    [
        ([in_currency(data, "$") for data in EARLIER], in_currency(NEW, "€"), "now holds them in `€`"),
        (EARLIER, NEW.assign(price=PRICE.mask(SOME, np.inf)), "`infinite` in 20 rows"),
        (AS_CLASSES, NEW, "held classes, and now holds numbers"),
        ([AS_CLASSES[0], *EARLIER[1:]], NEW.assign(price=PRICE / 1000), "0.001 times"),
        (EARLIER, NEW[PRICE < 2550], "were those rows left out"),
    ],
    ids=["currency", "infinite", "classes before", "classes long before", "dear rows left out"],
)
def test_other_faults_of_the_label_are_named(earlier, new, words):
    found = compared(new, earlier)
    assert found.decision != "accept"
    assert words in found.problems[0].sentence


@pytest.mark.parametrize(
    ("new", "changed", "remedies"),
    [
        (NEW[NEW["area"] > 46], "inputs", {"keep"}),
        (NEW.assign(price=PRICE + 150), "function", {"shift"}),
        (NEW.assign(price=PRICE + 20 * (NEW["sun"] - 50)), "function", {"retrain"}),
        (NEW.assign(price=PRICE + np.random.default_rng(0).normal(0, 170, len(NEW))), "noise", {"widen"}),
    ],
    ids=["inputs", "level", "function", "noise"],
)
def test_what_changed_is_named_with_the_least_remedy_that_serves(new, changed, remedies):
    found = compared(new)
    assert found.readings[0].changed == [changed]
    assert found.score.recommended in remedies
    assert all(option.interval[0] <= option.gain <= option.interval[1] for option in found.score.options)


def test_the_users_numeric_predictions_are_scored():
    earlier, new = (data.assign(guess=data["price"] + off) for data, off in ((EARLIER[0], 10), (NEW, 400)))
    found = compared(new, earlier, roles={"guess": "prediction"})
    assert (found.score.scored, round(found.score.error.mean)) == ("predictions", 400)
    unlabelled = new.assign(guess=new["guess"] / 1000).drop(columns="price")
    assert compared(unlabelled, earlier, roles={"guess": "prediction"}).score.error.mean > 2000


def sensors(seed, level):
    """Anticausal: the gas moves four noisy sensors."""
    rng = np.random.default_rng(seed)
    gas = rng.normal(level, 10, 1500)
    return pd.DataFrame(gas[:, None] + rng.normal(0, 20, (1500, 4))).add_prefix("sensor").assign(gas=gas)


def test_without_labels_their_new_distribution_is_estimated_and_corrected_for():
    new = sensors(1, 60)
    found = roca.compare(sensors(0, 50), new.drop(columns="gas"), "gas", "anticausal")
    assert found.score.error.new_labels[2] == pytest.approx(60, abs=2)
    predicted = 25 + new.drop(columns="gas").mean(axis=1).to_numpy() / 2
    before, after = (np.abs(own - new["gas"]).mean() for own in (predicted, found.correct(predicted)))
    assert after < 0.88 * before


def test_no_correction_is_given_for_causal_data():
    with pytest.raises(roca.InputError, match="not valid"):
        compared(NEW).correct([2000.0])


def test_suspects_allow_for_noise_that_grows_with_the_value():
    data = NEW.assign(price=np.exp(PRICE / 250).round())
    found = errors_of(data.assign(price=data["price"].mask(SOME, data["price"] * 10)))
    worst = found.rows.nlargest(SOME.sum(), "error_probability")
    assert SOME[worst.index].mean() >= 0.85
    assert (worst["label"] / worst["suggested"]).median() == pytest.approx(10, rel=0.3)
    assert "; about " in str(found)
    assert errors_of(data).suspects <= 3


@settings(max_examples=4)
@given(st.sampled_from([1e-6, 1e9, -1]), st.integers(0, 599))
def test_the_worst_suspect_does_not_depend_on_the_units(factor, row):
    data = NEW.assign(price=factor * PRICE.mask(NEW.index == row, PRICE + 1500))
    assert errors_of(data).rows["error_probability"].idxmax() == row


def test_labellers_get_a_bias_and_a_spread():
    names = np.resize(["even", "high", "loose", "plain", "usual"], len(NEW))
    loose = np.random.default_rng(0).normal(0, 350, len(NEW))
    data = NEW.assign(price=PRICE + 250 * (names == "high") + loose * (names == "loose"))
    by_name = {each.name: each for each in errors_of(data.assign(labeller=names)).labellers}
    assert by_name["high"].bias == pytest.approx(250, abs=40)
    assert by_name["loose"].spread > 2 * by_name["even"].spread
    assert {name for name, each in by_name.items() if each.stands_out} == {"high", "loose"}
    problems = compared(data.assign(labeller=names)).problems
    assert {name for each in problems if each.kind == "labeller" for name in each.names} == {"high", "loose"}


def test_ratings_are_averaged_by_each_labellers_bias_and_spread():
    rng = np.random.default_rng(0)
    truth = rng.normal(50, 15, 300)
    habits = {"a": (0, 3), "b": (0, 3), "c": (0, 4), "high": (12, 3), "loose": (0, 20)}
    answers = pd.concat(
        pd.DataFrame({"item": range(300), "labeller": name, "label": truth + rng.normal(*habit, 300)}).sample(
            240, random_state=rng
        )
        for name, habit in habits.items()
    )
    agreed = roca.consensus(answers)
    plain = answers.groupby("item")["label"].mean()
    weighted, unweighted = ((own - truth[own.index]).abs().mean() for own in (agreed.labels["label"], plain))
    assert weighted < 0.5 * unweighted
    assert agreed.labellers.loc["high", "bias"] == pytest.approx(12, abs=2)
    assert agreed.labellers["spread"].idxmax() == "loose"


def rated(truth, rate):
    """Three of five labellers answer each item."""
    rng = np.random.default_rng(0)
    answers = pd.DataFrame({"item": np.repeat(range(len(truth)), 3)})
    answers["labeller"] = np.concatenate([rng.permutation(list("abcde"))[:3] for _ in truth])
    return answers.assign(label=rate(np.repeat(truth, 3), rng.normal(size=len(answers)), answers["labeller"]))


LEVELS = np.random.default_rng(1).uniform(10, 90, 300)


@pytest.mark.parametrize(
    ("truth", "rate"),
    [
        (LEVELS, lambda truth, noise, who: (truth + 2 * noise) * np.where(who == "e", 1000, 1)),
        (LEVELS, lambda truth, noise, who: np.where(who.index == 5, 999_999, truth + 2 * noise)),
        (LEVELS, lambda truth, noise, who: (truth + 3 * noise).round().astype(int)),
        (LEVELS, lambda truth, noise, who: np.where(who.index % 30, (truth + 2 * noise).round(1).astype(str), "skip")),
        (np.exp(LEVELS / 7), lambda truth, noise, who: truth * np.exp(0.05 * noise)),
    ],
    ids=["one in other units", "a typo", "whole steps", "a word", "noise in proportion"],
)
def test_untidy_ratings_are_still_averaged(truth, rate):
    agreed = roca.consensus(rated(truth, rate))
    assert (agreed.labels["label"] / truth - 1).abs().mean() < 0.045
    assert "standard_error" in agreed.labels


@pytest.mark.parametrize("step", [1, 0.1])
def test_classes_with_numbers_for_names_are_not_averaged(step):
    def rate(truth, noise, who):
        return (step * np.where(noise > 0.3, (1000 * noise).astype(int) % 15, truth)).round(1)

    assert "probability" in roca.consensus(rated(np.arange(300) % 15, rate)).labels


@pytest.mark.parametrize(("tolerance", "share"), [(None, 1.0), ("2%", 0.2), (2000, 0.0)])
def test_a_recheck_counts_a_label_as_right_within_the_tolerance(tolerance, share):
    labels = PRICE * np.where(NEW.index % 5 == 0, 1.2, 1.01)
    plan = roca.plan_recheck(errors_of(NEW.assign(price=labels)), rows=150, tolerance=tolerance)
    low, high = plan.conclude(PRICE[plan.rows]).interval
    assert low <= share <= high
    assert high - low < 0.2


@pytest.mark.parametrize("tolerance", ["-1", "five", "nan", "5%%"])
def test_a_bad_tolerance_is_refused(tolerance):
    with pytest.raises(roca.InputError, match="tolerance is a number"):
        errors_of(NEW, tolerance=tolerance)


def test_the_uncut_number_points_to_whichever_side_has_the_independent_noise():
    rng = np.random.default_rng(0)
    cause = rng.uniform(-2, 2, 1000)
    effect = cause + rng.uniform(-1, 1, 1000)
    as_cause, as_effect = (
        measure_uncut(np.column_stack([x, rng.normal(size=1000)]).astype(np.float32), y, rng)[FIGURE]
        for x, y in ((effect, cause), (cause, effect))
    )
    assert as_effect < -1
    assert as_cause > 1
    assert shipped_model().terms[FIGURE].weight > 0
