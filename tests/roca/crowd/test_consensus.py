"""Several answers for an item: their consensus, and an audit that counts each item once."""

import numpy as np
import pandas as pd
import pytest

import roca
from tests.support.data import SMALL
from tests.support.deliveries import answered_by_a_crowd, trips

TRUTH = trips(0, 300)
ANSWERS = answered_by_a_crowd(TRUTH)
BY_ITEM = TRUTH.set_axis([f"t0-{row}" for row in TRUTH.index])
ROLES = {"item": "item"}


def share_right(labels):
    return (labels[BY_ITEM.index] == BY_ITEM["label"]).mean()


def test_good_labellers_outweigh_those_who_guess():
    agreed = roca.consensus(ANSWERS)
    vote = ANSWERS.groupby("item")["label"].agg(lambda labels: labels.mode()[0])
    assert share_right(agreed.labels["label"]) > max(0.96, share_right(vote))
    assert set(agreed.labellers.index[:2]) == {"w3", "w4"}
    assert list(agreed.labellers["accuracy"].sort_index()) == pytest.approx([0.95, 0.9, 0.85, 0.34, 0.34], abs=0.07)


def test_features_settle_what_two_answers_leave_open():
    few = ANSWERS[ANSWERS["labeller"].isin(["w2", "w3"])]
    with_features = roca.consensus(few, BY_ITEM.drop(columns="label"))
    assert share_right(with_features.labels["label"]) > share_right(roca.consensus(few).labels["label"]) + 0.05


def test_alpha_is_that_of_krippendorffs_own_example():
    """Four observers and twelve units, from "Computing Krippendorff's Alpha-Reliability" (2011)."""
    given = {"A": "123321412...", "B": "1233224125.3", "C": ".3332342251.", "D": "12332441251."}
    rows = [(unit, name, value) for name, values in given.items() for unit, value in enumerate(values) if value != "."]
    assert roca.consensus(pd.DataFrame(rows, columns=["item", "labeller", "label"])).alpha == pytest.approx(
        0.743, abs=1e-3
    )


def test_items_labels_and_labellers_keep_their_types_and_names():
    answers = pd.DataFrame(
        {"task": [7, 7, 7, 3, 3, 5], "who": [1, 2, 3, 1, 2, 1], "y": [True, True, False, False, False, None]}
    )
    agreed = roca.consensus(answers, item="task", labeller="who", label="y")
    assert agreed.labels["label"].to_dict() == {7: True, 3: False}
    assert agreed.labellers.index[0] == 3


def test_a_tie_in_a_small_table_is_unsure():
    answers = pd.DataFrame({"item": [1, 1, 2, 2], "labeller": [*"abab"], "label": [*"xyyy"]})
    assert roca.consensus(answers).labels["unsure"][1]


def test_one_answer_for_each_item_has_no_probability_even_if_it_is_given_twice():
    once = ANSWERS.drop_duplicates("item")
    agreed = roca.consensus(pd.concat([once, once]))
    assert agreed.alpha is None
    assert agreed.labels["probability"].isna().all()
    assert list(agreed.labels["label"]) == list(once["label"])


@pytest.mark.parametrize(
    ("answers", "features", "words"),
    [
        (ANSWERS.drop(columns="labeller"), None, "no column 'labeller'"),
        (ANSWERS.assign(item=ANSWERS["item"].mask(ANSWERS.index < 2)), None, "2 answers name no item"),
        (ANSWERS.assign(label=None), None, "No row has"),
        (ANSWERS, TRUTH, "Is it indexed by item"),
    ],
)
def test_answers_that_do_not_fit_are_refused(answers, features, words):
    with pytest.raises(roca.InputError, match=words):
        roca.consensus(answers, features)


def test_an_audit_counts_each_item_once_and_holds_all_answers_to_the_rules():
    answers = ANSWERS.assign(gold=ANSWERS["item"].map(BY_ITEM["label"][:100]).mask(ANSWERS.duplicated("item")))
    answers.loc[1400:1404, "fare"] = -1
    result = roca.audit(answers, label="label", roles=ROLES | {"gold": "gold"}, rules={"fare": {"min": 0}}, **SMALL)
    assert (result.dataset.rows, result.agreement.answers, result.health.duplicates.repeated) == (300, 1500, 0)
    assert [problem.kind for problem in result.problems if problem.decision == "reject"] == ["rule"]
    assert list(result.flags.query("kind == 'rule'")["row"]) == list(range(1400, 1405))
    gold = result.label_errors.gold
    assert (gold.checked, gold.rate < 0.05, {each.name for each in gold.labellers[:2]}) == (100, True, {"w3", "w4"})
    assert "Krippendorff" in str(result)


def test_a_crowd_that_only_guesses_gets_a_review():
    result = roca.audit(answered_by_a_crowd(TRUTH, skills=(0.4, 0.4, 0.4)), label="label", roles=ROLES, **SMALL)
    assert any("need another answer" in each.sentence and each.decision == "review" for each in result.problems)


def test_deliveries_of_answers_are_compared_by_their_items():
    *earlier, new = (answered_by_a_crowd(trips(seed, 300), seed) for seed in range(4))
    assert roca.compare(earlier, new, "label", "anticausal", roles=ROLES).decision == "accept"
    is_spoilt = new["item"].isin(new["item"][:20])
    found = roca.compare(
        earlier, new.assign(fare=new["fare"].mask(is_spoilt, new["fare"] * 1000)), "label", "anticausal", roles=ROLES
    )
    assert found.decision == "reject"
    assert np.all(is_spoilt[found.flags["row"]])
