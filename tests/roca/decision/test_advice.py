"""The old model's score, and the options that are tried."""

import numpy as np
import pandas as pd
import pytest

import roca
from roca.decision.options import recommend
from roca.decision.result import Option
from tests.support.deliveries import trips

ROWS = 900
EARLIER = [trips(seed, ROWS, separation=0.7) for seed in range(4)]
MOSTLY_LATE = trips(9, ROWS, shares=(0.1, 0.8, 0.1), separation=0.7)


def compared(earlier, new, direction="anticausal", **options):
    return roca.compare(earlier, new, label="label", direction=direction, **options)


def gains(comparison):
    return {option.action: option for option in comparison.score.options}


def ruled(seed, rule=lambda x: x["a"] + x["b"] > 0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=list("abc"))
    return x.assign(label=rule(x + 0.4 * rng.normal(size=x.shape)))


def test_an_ordinary_delivery_keeps_the_model():
    result = compared(EARLIER, trips(9, ROWS, separation=0.7))
    score = result.score
    assert result.decision == "accept"
    assert score.recommended == "keep"
    assert not score.estimated
    assert score.interval[0] < max(score.usual)
    assert score.interval[1] > min(score.usual)


def test_new_class_shares_are_corrected_for_with_a_measured_gain():
    result = compared(EARLIER, MOSTLY_LATE)
    assert result.decision == "review"
    assert [(problem.kind, problem.names) for problem in result.problems] == [("drift", ["late"])]
    assert result.score.recommended == "correct"
    assert gains(result)["correct"].interval[0] > 0.05
    assert "correct its probabilities" in result.summary


def test_that_correction_is_not_recommended_for_causal_data():
    result = compared(EARLIER, MOSTLY_LATE, "causal")
    assert not gains(result)["correct"].valid
    assert result.score.recommended != "correct"


def test_a_new_rule_is_drift_and_retraining_gains():
    new = ruled(9, lambda x: (x["a"] + x["b"] > 0) ^ (x["c"] > 0.5))
    result = compared([ruled(seed) for seed in range(4)], new, "causal")
    assert result.decision == "review"
    assert [problem.kind for problem in result.problems] == ["drift"]
    assert result.score.recommended == "retrain"
    assert gains(result)["retrain"].interval[0] > 0.05


def test_a_changed_mechanism_that_costs_nothing_is_no_reason_to_retrain():
    new = trips(9, ROWS, separation=0.7)
    result = compared(EARLIER, new.assign(temperature=new["temperature"] + 4))
    assert result.change == "mechanism"
    assert result.decision == "accept"
    assert "retrain" not in result.summary.lower()


def test_without_labels_anticausal_data_is_scored_by_its_class_shares():
    def uneven(seed, shares):
        data = trips(seed, ROWS, shares, separation=1.5)
        # Late trips are told from early ones by nothing but this.
        return data.assign(boarding=data["boarding"] * 0.2 + np.random.default_rng(seed + 50).normal(size=ROWS))

    earlier = [uneven(seed, (0.2, 0.2, 0.6)) for seed in range(4)]
    new = uneven(9, (0.4, 0.4, 0.2))
    estimate = compared(earlier, new.drop(columns="label"))
    assert estimate.score.estimated
    assert estimate.score.options == []
    assert estimate.score.accuracy == pytest.approx(compared(earlier, new).score.accuracy, abs=0.05)
    assert estimate.decision == "review"
    assert "estimated" in estimate.problems[0].sentence


def test_without_labels_causal_data_is_scored_on_rows_like_the_new_ones():
    earlier = [ruled(seed) for seed in range(4)]
    near_the_boundary = pd.concat([ruled(9), ruled(10)]).query("abs(a + b) < 1")
    estimate = compared(earlier, near_the_boundary.drop(columns="label"), "causal").score
    assert estimate.estimated
    assert estimate.accuracy < min(estimate.usual) - 0.06
    assert estimate.accuracy == pytest.approx(compared(earlier, near_the_boundary, "causal").score.accuracy, abs=0.06)


def test_without_labels_a_class_that_moved_permits_no_estimate():
    moved = MOSTLY_LATE.assign(taxiing=MOSTLY_LATE["taxiing"] + 1.5).drop(columns="label")
    result = compared(EARLIER, moved)
    assert result.score.accuracy is None
    assert result.decision == "review"
    assert "retrain" not in result.summary.lower()


@pytest.mark.parametrize("as_probability", [False, True])
def test_the_users_own_model_is_the_one_that_is_scored(as_probability):
    def predicted(data, by):
        return data.assign(guess=1 / (1 + np.exp(-3 * data[by])) if as_probability else data[by] > 0)

    earlier = [predicted(ruled(seed), "a") for seed in range(4)]
    new = predicted(ruled(9), "c")
    result = compared(earlier, new, "causal", roles={"guess": "prediction"})
    assert result.score.scored == "predictions"
    assert result.score.accuracy == pytest.approx(((new["c"] > 0) == new["label"]).mean())
    assert [problem.kind for problem in result.problems] == ["drift"]


def test_predictions_that_are_no_classes_are_not_scored_in_silence():
    result = compared(EARLIER, MOSTLY_LATE.assign(guess="maybe"), roles={"guess": "prediction"})
    assert result.score.scored == "baseline_model"
    assert "`guess` holds neither class names" in " ".join(result.not_checked)


def test_neighbours_in_time_do_not_flatter_retraining():
    def bursts(seed):
        """Ten readings of each event, whose label has nothing to do with them."""
        rng = np.random.default_rng(seed)
        events = pd.DataFrame(rng.normal(size=(90, 3)), columns=list("abc")).assign(label=rng.choice(["x", "y"], 90))
        rows = events.loc[events.index.repeat(10)].reset_index(drop=True)
        rows[list("abc")] += 0.01 * rng.normal(size=(ROWS, 3))
        return rows.assign(at=pd.date_range("2026-01-01", periods=ROWS, freq="h")).sample(frac=1, random_state=0)

    earlier = [bursts(seed) for seed in range(3)]
    without_times = gains(compared(earlier, bursts(9), "causal"))["retrain"].gain
    with_times = gains(compared(earlier, bursts(9), "causal", roles={"at": "time"}))["retrain"].gain
    assert without_times > 0.3
    assert with_times < 0.15


@pytest.mark.parametrize(
    ("correct", "retrain", "expected"),
    [(0.0, 0.0, "keep"), (0.05, 0.055, "correct"), (0.05, 0.09, "retrain"), (0.015, 0.015, "keep")],
)
def test_the_least_work_wins_unless_more_clearly_gains(correct, retrain, expected):
    options = [
        Option(action=action, gain=gain, interval=(gain - 0.02, gain + 0.02), valid=True)
        for action, gain in {"keep": 0, "correct": correct, "retrain": retrain}.items()
    ]
    assert recommend(options) == expected


def test_an_estimate_follows_what_the_users_model_now_predicts():
    earlier = [data.assign(guess=data["label"]) for data in EARLIER]
    new = trips(9, ROWS, separation=0.7).drop(columns="label").assign(guess="late")
    result = compared(earlier, new, roles={"guess": "prediction"})
    assert result.score.accuracy == pytest.approx(1 / 3, abs=0.1)
    assert result.decision == "review"
