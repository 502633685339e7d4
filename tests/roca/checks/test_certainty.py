"""The probability of a direction: the model behind it, its words, rare classes, and pooling."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import roca
from benchmarks.verdict import fitting
from benchmarks.verdict.measuring import TABLE, measure
from benchmarks.verdict.simulated import simulated_cases
from roca import simulate
from roca.checks.base import Background
from roca.checks.calibrated.draws import draws_wanted, mean_figures
from roca.checks.calibrated.reach import Reach
from roca.checks.verdict.section import SECTION
from roca.findings.certainty import (
    THRESHOLD,
    Opinion,
    decided_direction,
    in_words,
    is_borderline,
    log_odds,
    pooled,
    standing_direction,
)
from roca.learning.direction_model import DirectionModel, Term, shipped_model
from roca.scorecard.folds import model_without
from roca.table.summary import DataSummary

pytestmark = pytest.mark.slow

PROBABILITIES = st.floats(0.001, 0.999)


def audited(x, y, **settings):
    return roca.audit(x, y, **({"semi_supervised": False, "bootstraps": 2, "surrogates": 39} | settings))


def weights(model):
    return {name: term.weight for name, term in model.terms.items()}


@pytest.fixture(scope="module")
def table():
    return pd.read_csv(TABLE)


def test_the_shipped_model_is_the_fit_to_the_table(table):
    assert weights(fitting.fit(table)) == pytest.approx(weights(shipped_model()), abs=1e-3)


def test_the_table_is_what_the_code_measures(table):
    case = next(simulated_cases())
    recorded = table.set_index("name").loc[case.name]
    measured = measure(case)
    figures = shipped_model().terms
    assert {name: measured[name] for name in figures} == pytest.approx(recorded[list(figures)].to_dict(), abs=0.05)


def test_the_scorecard_judges_a_set_by_a_model_that_saw_no_form_of_it(table):
    for cases, model in fitting.folds(table):
        assert not set(cases["family"]) & set(table.drop(cases.index)["family"])
        for name in cases.query("kind == 'real'")["name"]:
            assert weights(model_without(name)) == pytest.approx(weights(model), abs=1e-3)
    assert model_without("a set of my own") is None


@pytest.mark.parametrize("truth", ["causal", "anticausal"])
def test_the_verdict_follows_from_the_probability_whatever_the_surrogates_or_alpha(truth):
    x, y = getattr(simulate, truth)(500, columns=8)
    result = audited(x, y)
    assert result.verdict == decided_direction(result.anticausal_probability) == truth
    assert audited(x, y, surrogates=99, alpha=0.2).anticausal_probability == result.anticausal_probability
    assert result.model_dump()["anticausal_probability"] == result.anticausal_probability
    assert (
        next(each for each in result.calibrated.weighed if each.points_to == truth).finding in result.calibrated.reason
    )


def test_without_signal_there_is_no_probability():
    rng = np.random.default_rng(0)
    result = audited(rng.normal(size=(300, 5)), rng.integers(2, size=300))
    assert result.verdict == "no_signal"
    assert result.anticausal_probability is None
    assert not result.calibrated.weighed


def test_the_columns_that_carry_the_trace_are_named():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=500)
    x = pd.DataFrame(rng.normal(size=(500, 6)), columns=list("abcdef"))
    assert audited(x.assign(e=x["e"] + 3 * y, b=x["b"] + 2 * y), y).calibrated.trace_columns == ["e", "b"]


@pytest.mark.parametrize(
    ("probability", "words"),
    [
        (0.21, "probably causal, about 80%"),
        (0.75, "probably anticausal, about 75%"),
        (0.74, "leaning anticausal, about 70%"),
        (0.999, "very probably anticausal, over 95%"),
        (0.49, "as likely causal as anticausal"),
    ],
)
def test_words(probability, words):
    assert in_words(probability) == words


def test_borderline_is_near_the_threshold_on_either_side():
    assert [is_borderline(probability) for probability in (0.05, 0.22, 0.5, 0.72, 0.95)] == [0, 1, 0, 1, 0]


@given(st.lists(st.tuples(PROBABILITIES, st.integers(20, 5000)), min_size=1, max_size=8))
def test_pooling_is_never_surer_than_the_surest_delivery(pairs):
    probabilities = [probability for probability, _ in pairs]
    assert min(probabilities) - 1e-9 <= pooled([Opinion(*pair) for pair in pairs]) <= max(probabilities) + 1e-9


def test_a_direction_stands_until_the_deliveries_lean_the_other_way():
    assert standing_direction(0.6, "anticausal") == "anticausal"
    assert standing_direction(0.4, "anticausal") is None
    assert standing_direction(0.2, "anticausal") == "causal"
    assert standing_direction(0.6, None) is None


def rare_effects(rows, positives):
    rng = np.random.default_rng(0)
    y = rng.permutation(rows) < positives
    return rng.normal(size=(rows, 10)) + np.outer(y, np.full(10, 8 / np.sqrt(10))), y


def test_one_positive_in_a_thousand_is_found():
    result = audited(*rare_effects(50_000, 50))
    assert result.verdict == "anticausal"


def test_causal_data_of_that_shape_does_not_turn_anticausal():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50_000, 10))
    score = x @ rng.normal(size=10)
    assert audited(x, score > np.quantile(score, 0.999)).verdict != "anticausal"


def test_too_few_rows_of_a_class_decide_nothing():
    result = audited(*rare_effects(2000, 7))
    assert result.verdict == "inconclusive"
    assert result.anticausal_probability == 0.5
    assert "Only 7" in result.calibrated.reason


@pytest.mark.parametrize("trial", ["hurts", "no_clear_gain"])
def test_the_headline_does_not_contradict_the_trial_of_unlabelled_data(trial):
    def text(**known):
        background = Background(
            dataset=DataSummary.model_construct(),
            reference=None,
            anticausal_probability=0.9,
            direction="anticausal",
            **known,
        )
        return " ".join(line.text for line in SECTION.summarise("anticausal", background))

    assert "a third thing produces both" in text()
    assert "can help" in text(unlabelled_data="helps")
    assert "can help" not in text(unlabelled_data=trial)


def test_a_close_verdict_is_measured_again_and_a_clear_one_is_not():
    model = DirectionModel(intercept=0, terms={"a.b": Term(mean=0, deviation=1, weight=1)})
    reach = Reach(rows=1000, classes=2, encoded_columns=10, minority_rows=400, learnability=20)

    def draws_made(mean, seed, most=32):
        rng = np.random.default_rng(seed)
        draws = [{"a.b": rng.normal(mean, 0.3)}]
        while wanted := draws_wanted(draws, reach, model, most):
            draws += [{"a.b": rng.normal(mean, 0.3)} for _ in wanted]
        return len(draws), model.log_odds(mean_figures(draws)) > log_odds(THRESHOLD)

    assert draws_made(2.9, seed=0) == (1, True)
    assert draws_made(log_odds(THRESHOLD), seed=0, most=5)[0] == 5
    # A single draw would fall short three times in ten.
    assert sum(draws_made(log_odds(THRESHOLD) + 0.15, seed)[1] for seed in range(100)) >= 95


@pytest.mark.parametrize("columns", [1, 2])
def test_a_threshold_on_very_few_columns_is_not_surely_anticausal(columns):
    x = np.random.default_rng(0).normal(size=(500, 3)) @ [[1, 1], [0, 0.5], [0, 0]]
    assert audited(x[:, :columns], x[:, 0] > 0).anticausal_probability < 0.85
