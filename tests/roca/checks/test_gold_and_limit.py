"""Gold rows give the rate directly, and only a whole interval settles the limit on wrong labels."""

import numpy as np
import pytest

import roca
from roca.checks.base import Background
from roca.checks.labels.gates import LabelErrorGates, evaluate
from tests.support.data import SMALL
from tests.support.deliveries import trips, with_wrong_labels

SOUND = trips(0, 1200, separation=1.5)
RNG = np.random.default_rng(3)
AT_RANDOM = RNG.random(len(SOUND)) < 0.3
# A vendor who takes every cold day for late, which a model learns.
MISLED = SOUND.assign(label=SOUND["label"].mask(SOUND["temperature"] < 11, "late"))


def scored(data, is_gold=None, **options):
    if is_gold is None:
        return roca.find_label_errors(data, label="label")
    return roca.find_label_errors(
        data.assign(true=SOUND["label"].where(is_gold)), label="label", roles={"true": "gold"}, **options
    )


def gate(errors, limit):
    [result] = evaluate(LabelErrorGates(max_label_errors=limit), errors, Background(dataset=None, reference=None))
    return result


def test_the_interval_holds_errors_that_follow_the_features():
    errors = scored(MISLED)
    rate = (MISLED["label"] != SOUND["label"]).mean()
    assert errors.narrow_interval[1] < rate < errors.interval[1]
    result = gate(errors, 0.05)
    assert result.status == "not_run"
    assert "rows with roca recheck" in result.detail


@pytest.mark.parametrize(("wrong", "status"), [(0, "passed"), (0.05, "not_run"), (0.2, "failed")])
def test_a_model_settles_only_what_is_clear(wrong, status):
    clear = trips(0, 1200, separation=4)
    assert gate(scored(with_wrong_labels(clear, RNG.random(len(clear)) < wrong)), 0.05).status == status


def test_gold_rows_show_what_the_model_cannot():
    errors = scored(MISLED.assign(annotator=np.where(MISLED["temperature"] < 11, "night", "day")), AT_RANDOM)
    gold = errors.gold
    assert gold.checked == AT_RANDOM.sum()
    assert gold.interval[0] < (MISLED["label"] != SOUND["label"]).mean() < gold.interval[1]
    assert [(each.name, each.part) for each in gold.labellers] == [("night", 1), ("day", 0)]
    assert {each.label for each in gold.confusions} == {"late"}
    assert gate(errors, 0.05).status == "failed"
    assert "only if those rows were chosen at random" in " ".join(str(errors).split())


def test_gold_rows_that_were_picked_for_being_clear_pass_no_gate():
    noisy = with_wrong_labels(SOUND, RNG.random(len(SOUND)) < 0.08)
    errors = scored(noisy, scored(noisy).rows["error_probability"].rank() <= 400)
    assert errors.gold.interval[1] < 0.05
    assert not errors.gold.looks_random
    assert gate(errors, 0.05).status == "not_run"


def test_many_wrong_gold_rows_get_a_review_without_any_gate():
    data = SOUND.assign(
        label=SOUND["label"].mask(SOUND["temperature"] < 15, "late"), true=SOUND["label"].where(AT_RANDOM)
    )
    result = roca.audit(data, label="label", roles={"true": "gold"}, **SMALL)
    assert result.decision == "review"
    assert "gold rows" in result.problems[0].sentence


def test_gold_labels_may_be_spelt_otherwise_and_a_placeholder_settles_nothing():
    data = SOUND.assign(true=(SOUND["label"].str.upper() + " ").where(AT_RANDOM, "?"))
    known = roca.find_label_errors(data, label="label", roles={"true": "gold"}, missing_labels="?")
    assert (known.gold.wrong, gate(known, 0.05).status) == (0, "passed")
    with pytest.warns(UserWarning, match="none of the classes: '\\?'"):
        unknown = roca.find_label_errors(data, label="label", roles={"true": "gold"})
    assert (unknown.gold.wrong, gate(unknown, 0.05).status) == (0, "not_run")
