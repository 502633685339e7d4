"""Simulated data has the properties that it claims, and the scorecard counts what it should."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roca import simulate
from roca.scorecard import tables
from roca.scorecard.baselines import read_graph, run_baselines
from roca.scorecard.cases import Case, RealSet, suite
from roca.scorecard.scoring import Score, cache_key
from roca.simulate.families import Features, Mechanism


@given(
    st.sampled_from([simulate.causal, simulate.anticausal]),
    st.sampled_from(get_args(Features)),
    st.sampled_from(get_args(Mechanism)),
    st.sampled_from([2, 3, 50]),
)
def test_every_family_gives_its_classes_and_repeats_with_its_seed(family, features, mechanism, classes):
    def draw():
        return family(2000, classes=classes, features=features, mechanism=mechanism, imbalance=3)

    x, y = draw()
    x_again, _ = draw()
    assert x.equals(x_again)
    assert x.notna().all(axis=None)
    assert len(np.unique(y)) == classes
    class_sizes = np.bincount(y)
    assert class_sizes[0] > class_sizes[-1]


def test_causal_features_do_not_depend_on_the_mechanism():
    under_rule, _ = simulate.causal(mechanism="rule")
    under_smooth, _ = simulate.causal(mechanism="smooth", classes=7)
    assert under_rule.equals(under_smooth)


@pytest.mark.parametrize(("kind", "targets"), [("symmetric", 3), ("pair", 1), ("instance", 3)])
def test_label_errors_have_their_rate_and_their_shape(kind, targets):
    x, y = simulate.causal(20_000, classes=4)
    noisy = simulate.add_label_errors(x, y, kind=kind, rate=0.3)
    assert (noisy != y).mean() == pytest.approx(0.3, abs=0.015)
    flipped = (y == 0) & (noisy != 0)
    assert len(np.unique(noisy[flipped])) == targets
    means_by_target = x[flipped].groupby(noisy[flipped]).mean()
    target_depends_on_features = means_by_target.std(ddof=0).max() > 0.2
    assert target_depends_on_features == (kind == "instance")


@pytest.mark.parametrize(
    ("edges", "answer"),
    [
        pytest.param([[0, 1], [0, 0]], "causal", id="into the label"),
        pytest.param([[0, 0], [1, 0]], "anticausal", id="out of the label"),
        pytest.param([[0, 1], [1, 0]], "unknown", id="undirected"),
        pytest.param([[0, 0], [0, 0]], "unknown", id="no edge"),
    ],
)
def test_a_graph_is_read_as_the_paper_reads_it(edges, answer):
    assert read_graph(np.array(edges, bool)) == answer


def test_the_baselines_orient_a_collider_and_stop_at_their_time_limit():
    pytest.importorskip("causallearn")
    x, _ = simulate.causal(2000, columns=3)
    answers = run_baselines(x, x.sum(axis=1) > 0, seconds=3)
    for name in ("PC", "FCI", "GES", "GIES"):
        assert answers[name] == "causal", name
    assert answers["SAM"] in ("unknown", "not_run")


def test_the_tables_count_right_wrong_and_undecided_apart():
    real = [RealSet(name="a", direction="causal", group="paper"), RealSet(name="b", direction="anticausal")]
    verdicts = {"paper": "anticausal", "calibrated": "inconclusive"}
    score = Score(verdicts=verdicts, p_values=dict.fromkeys(verdicts, 0.5), gain=0.01, helps=True)
    scored = [(case, score) for case in suite(real, quick=False, baselines=True)]
    assert "| Real sets, clean | 1 / 1 / 0 | 0 / 0 / 2 | 0 |" in tables.markdown(scored)
    assert "Real sets, clean" in tables.picture(scored)


def test_the_cache_key_follows_the_data():
    case = Case(group="Real sets, clean", name="a", truth="causal")
    assert cache_key(case, "one") != cache_key(case, "other")
