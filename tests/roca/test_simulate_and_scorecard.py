from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roca import simulate
from roca.scorecard import tables
from roca.scorecard.baselines import read_graph, run_baselines
from roca.scorecard.cases import RealSet, suite
from roca.scorecard.scoring import Score, cache_key
from roca.simulate.families import Features, Mechanism


@given(
    st.sampled_from([simulate.causal, simulate.anticausal]),
    st.sampled_from(get_args(Features)),
    st.sampled_from(get_args(Mechanism)),
    st.sampled_from([2, 3, 50]),
)
def test_every_family_gives_its_classes_and_repeats_with_its_seed(family, features, mechanism, classes):
    (x, y), (again, _) = (
        family(2000, classes=classes, features=features, mechanism=mechanism, imbalance=3) for _ in "12"
    )
    assert x.equals(again)
    assert x.notna().all(axis=None)
    assert len(np.unique(y)) == classes
    assert np.bincount(y)[0] > np.bincount(y)[-1]


def test_causal_features_do_not_depend_on_the_mechanism():
    assert simulate.causal(mechanism="rule")[0].equals(simulate.causal(mechanism="smooth", classes=7)[0])


@pytest.mark.parametrize(("kind", "targets"), [("symmetric", 3), ("pair", 1), ("instance", 3)])
def test_label_errors_have_their_rate_and_their_shape(kind, targets):
    x, y = simulate.causal(20_000, classes=4)
    noisy = simulate.add_label_errors(x, y, kind=kind, rate=0.3)
    assert (noisy != y).mean() == pytest.approx(0.3, abs=0.015)
    flipped = (y == 0) & (noisy != 0)
    assert len(np.unique(noisy[flipped])) == targets
    spread = x[flipped].groupby(noisy[flipped]).mean().std(ddof=0).max()
    assert (spread > 0.2) == (kind == "instance")


def test_a_graph_is_read_as_the_paper_reads_it():
    graphs = ([[0, 1], [0, 0]], [[0, 0], [1, 0]], [[0, 1], [1, 0]], [[0, 0], [0, 0]])
    assert [read_graph(np.array(edges, bool)) for edges in graphs] == ["causal", "anticausal", "unknown", "unknown"]


def test_the_baselines_orient_a_collider_and_stop_at_their_time_limit():
    pytest.importorskip("causallearn")
    x = simulate.causal(2000, columns=3)[0]
    answers = run_baselines(x, x.sum(axis=1) > 0, seconds=3)
    assert [answers[name] for name in ("PC", "FCI", "GES", "GIES")] == ["causal"] * 4
    assert answers["SAM"] in ("unknown", "not_run")


def test_the_tables_count_right_wrong_and_undecided_apart():
    real = [RealSet(name="a", direction="causal", group="paper"), RealSet(name="b", direction="anticausal")]
    verdicts = {"paper": "anticausal", "calibrated": "inconclusive"}
    score = Score(verdicts=verdicts, p_values=dict.fromkeys(verdicts, 0.5), gain=0.01, helps=True)
    scored = [(case, score) for case in suite(real, quick=False, baselines=True)]
    assert "| Real sets, clean | 1 / 1 / 0 | 0 / 0 / 2 | 0 |" in tables.markdown(scored)
    assert "Real sets, clean" in tables.picture(scored)
    assert cache_key(scored[0][0], "one") != cache_key(scored[0][0], "other")
