import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import roca
from roca import simulate
from roca.checks.calibrated import geometry
from roca.checks.calibrated.matching import labels_from_scores
from roca.checks.calibrated.statistics import Labels
from roca.scorecard.cases import SPOILERS
from tests.support.data import real_set

ANTICAUSAL = ["iris", "wdbc", "letter", "digit1", "g241c", "mushroom", "segment", "waveform", "gaussian_anticausal"]
CAUSAL = ["krkp", "nursery", "car", "secstr", "gaussian_causal"]


def audited(x, y, **settings):
    return roca.audit(x, y, **{"semi_supervised": False, "bootstraps": 2} | settings)


@pytest.mark.parametrize("name", ANTICAUSAL + CAUSAL)
def test_headline_verdicts_on_real_data(name):
    data = real_set(name)
    result = audited(data.drop(columns="label"), data["label"])
    assert result.verdict == ("causal" if name in CAUSAL else "anticausal")


@pytest.mark.parametrize("name", [*ANTICAUSAL[:-1], "coil", "usps", "splice", "secstr", "krkp"])
def test_the_papers_test_gives_the_papers_p_values(name):
    data = real_set(name)
    result = audited(
        data.drop(columns="label"), data["label"], bootstraps=30, method="paper", surrogates=39, sample_rows=300
    )
    assert (result.paper.p_value < 0.05) == (name != "krkp")
    assert result.verdict == result.paper.verdict
    assert result.paper.p_value == pytest.approx(stats.ttest_1samp(result.paper.slopes, 0).pvalue)


def test_the_papers_test_finds_breastcancer_only_with_more_bootstraps():
    # Its slope is real, but 30 bootstraps of 286 rows find it for about one seed in three.
    data = real_set("breastcancer")
    assert audited(data.drop(columns="label"), data["label"], bootstraps=300, surrogates=39).paper.p_value < 0.05


def test_the_papers_synthetic_sets():
    assert audited(*simulate.syn_causal(2000)).verdict == "causal"
    assert audited(*simulate.syn_anticausal(2000)).verdict == "anticausal"


def test_false_alarms_stay_near_alpha_outside_the_surrogates_prior():
    draws = [simulate.causal(300, columns=6, features="correlated", mechanism="smooth", seed=s) for s in range(40)]
    assert sum(audited(x, y, surrogates=39).verdict == "anticausal" for x, y in draws) <= 4


def test_the_shares_interval_covers_its_spread_between_samples():
    x, y = simulate.anticausal(30 * 400, columns=8, separation=2.0, seed=3)
    results = [audited(x[n::30], y[n::30], surrogates=39).calibrated for n in range(30)]
    typical = np.mean([result.cluster_share for result in results])
    assert sum(low <= typical <= high for low, high in (r.cluster_share_interval for r in results)) >= 25


def test_random_labels_have_no_signal_even_when_rows_are_copied():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 6)), rng.integers(2, size=200)
    result = audited(np.repeat(x, 10, axis=0), np.repeat(y, 10))
    assert (result.verdict, result.calibrated.cluster_share, result.calibrated.rows) == ("no_signal", None, 200)
    assert "copies" in result.warnings[0]


@pytest.mark.parametrize(
    ("spoiler", "truth"),
    [("log-normal", "anticausal"), ("outliers", "anticausal"), ("cauchy", "causal"), ("label copy", "causal")],
)
def test_weak_spots(spoiler, truth):
    x, y = SPOILERS[spoiler](*getattr(simulate, truth)(800, columns=10, seed=1), np.random.default_rng(0))
    assert audited(x, y).verdict == truth


def test_more_columns_than_rows_cannot_support_causal():
    verdicts = {audited(*simulate.anticausal(80, columns=300, seed=s), surrogates=39).verdict for s in range(6)}
    assert "causal" not in verdicts


def test_a_small_trace_among_many_classes_is_not_called_causal():
    x, y = simulate.anticausal(1500, columns=60, classes=25, features="categorical", seed=0)
    result = audited(x, y, surrogates=59).calibrated
    assert result.p_value <= 0.05
    assert result.cluster_share < 0.15
    assert result.verdict != "causal"


def test_over_fifty_classes_cannot_support_causal():
    x, y = simulate.anticausal(1500, columns=60, classes=60, features="correlated", seed=0)
    result = audited(x, y, surrogates=39).calibrated
    assert (result.verdict, "often missed" in result.reason) == ("inconclusive", True)
    assert "Fewer classes" in result.to_settle[0]


@pytest.mark.parametrize("rank", [3, 40])
def test_the_approximate_basis_of_a_large_matrix_agrees_with_the_exact_one(monkeypatch, rank):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(200, rank)) * 0.7 ** np.arange(rank) @ rng.normal(size=(rank, 300)) + 1).astype(np.float32)
    exact, exact_squares = geometry.orthonormal(x, 8)
    monkeypatch.setattr(geometry, "_LARGEST_EXACT", 100)
    basis, squares = geometry.orthonormal(x, 8)
    assert squares == pytest.approx(exact_squares, rel=1e-3)
    assert np.abs(basis.T @ exact) == pytest.approx(np.eye(min(rank, 8)), abs=1e-2)


def test_an_inconclusive_verdict_leans_and_says_what_would_settle_it():
    x = np.random.default_rng(0).normal(size=(500, 1))
    result = audited(np.hstack([x, x + 0.1 * np.random.default_rng(1).normal(size=x.shape)]), x[:, 0] > 0).calibrated
    assert result.verdict == "inconclusive"
    assert result.leaning in ("causal", "anticausal")
    assert any("More columns" in step for step in result.to_settle)


def test_unlabelled_rows_help_on_two_moons_and_the_check_can_be_turned_off():
    from sklearn.datasets import make_moons

    x, y = make_moons(600, noise=0.06, random_state=0)
    check = audited(x, y, semi_supervised=True, surrogates=39).semi_supervised
    assert (check.outcome, [budget.labels for budget in check.budgets]) == ("helps", [6, 16, 40])
    assert audited(x, y, surrogates=39).semi_supervised.outcome == "not_run"


@given(st.integers(2, 12), st.integers(0, 99))
def test_matching_reaches_the_class_shares(classes, seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(classes, 5))
    labels = labels_from_scores(rng.normal(size=(3000, 4)) @ rng.normal(size=(4, classes)), shares)
    assert np.abs(np.bincount(labels, minlength=classes) / 3000 - shares).max() < 0.02


def test_phi_squared_and_the_mixture_follow_their_definitions():
    x, y = simulate.anticausal(400, columns=4, classes=3)
    found = geometry.find_geometry(x.to_numpy(np.float32), np.arange(4), 3, 0)
    labels, clusters = Labels(found, y, 3), found.clusterings[1, 0]
    chi = stats.chi2_contingency(stats.contingency.crosstab(clusters, y).count, correction=False)
    assert labels.phi_squared[1, 0] == pytest.approx((chi.statistic - chi.dof) / (400 - 6))
    z, density = found.linear.astype(float) * 20, 0
    for rows in (z[y == label] for label in range(3)):
        covariance = (len(rows) * np.cov(rows.T, bias=True) + 4 * np.eye(4)) / (len(rows) + 4) + 0.02 * np.eye(4)
        density += len(rows) / 400 * stats.multivariate_normal(rows.mean(axis=0), covariance).pdf(z)
    assert labels.mixture() == pytest.approx(np.log(density).mean() + 2 * np.log(2 * np.pi), abs=1e-4)


def test_names_and_order_of_columns_change_nothing_but_the_seed_does():
    x, y = simulate.causal(300)
    first, reversed_array, reseeded = audited(x, y), audited(x.to_numpy()[:, ::-1], list(y)), audited(x, y, seed=1)
    assert (first.calibrated, first.paper) == (reversed_array.calibrated, reversed_array.paper)
    assert first.paper.slopes != reseeded.paper.slopes


def test_the_library_imports_neither_prefect_nor_torch():
    program = "import roca, sys; roca.audit(*roca.simulate.causal(100)); print({'prefect', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
