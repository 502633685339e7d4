import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import roca
from roca import simulate
from roca.api.functions import labelled_table
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.calibrated.denoiser import Denoiser
from roca.checks.calibrated.geometry import find_geometry
from roca.checks.calibrated.labels import Labels
from roca.checks.calibrated.matching import labels_from_scores
from roca.checks.calibrated.statistics import mixture
from roca.checks.paper.check import PAPER
from roca.checks.subject import Subject
from roca.learning import linear_algebra
from roca.pipeline import run_checks
from roca.runtime.executor import in_process
from roca.scorecard.cases import SPOILERS
from roca.settings import AuditSettings, ColumnSettings
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader
from tests.support.data import real_set

pytestmark = pytest.mark.slow

PAPERS_ANTICAUSAL = ["iris", "wdbc", "letter", "digit1", "g241c", "mushroom", "segment", "waveform"]
ANTICAUSAL = [*PAPERS_ANTICAUSAL, "gaussian_anticausal"]
CAUSAL = ["krkp", "nursery", "car", "secstr", "gaussian_causal"]


def audited(x, y, **settings):
    """Audit with the slow parts cut down, unless the settings ask for them."""
    quick = {"semi_supervised": False, "bootstraps": 2}
    return roca.audit(x, y, **(quick | settings))


def result_of(check, x, y, **keys):
    """Run this check alone."""
    settings = AuditSettings(**keys)
    table, label = labelled_table(x, y)
    with in_process() as executor:
        dataset = DatasetReader(ColumnSettings(), settings).for_audit([MemoryPart(table)], label)
        return run_checks(executor, Subject(dataset, settings), [check]).result_of(check)


def result_on_real_set(check, name, **keys):
    data = real_set(name)
    return result_of(check, data.drop(columns="label"), data["label"], **keys)


@pytest.mark.parametrize("name", ANTICAUSAL + CAUSAL)
def test_headline_verdicts_on_real_data(name):
    expected = "causal" if name in CAUSAL else "anticausal"
    assert result_on_real_set(CALIBRATED, name, surrogates=59, draws=4).verdict == expected


@pytest.mark.parametrize("name", [*PAPERS_ANTICAUSAL, "coil", "usps", "splice", "secstr", "krkp"])
def test_the_papers_test_gives_the_papers_p_values(name):
    paper = result_on_real_set(PAPER, name)
    assert (paper.p_value < 0.05) == (name != "krkp")
    assert paper.p_value == pytest.approx(stats.ttest_1samp(paper.slopes, 0).pvalue)


def test_the_papers_test_gives_the_verdict_on_request():
    result = audited(*simulate.syn_causal(2000), bootstraps=30, method="paper", surrogates=39)
    assert result.verdict == result.paper.verdict == "anticausal"
    assert result.calibrated.verdict == "causal"


def test_the_papers_test_finds_breastcancer_only_with_more_bootstraps():
    # Its slope is real, but 30 bootstraps of 286 rows find it for about one seed in three.
    assert result_on_real_set(PAPER, "breastcancer", bootstraps=300).p_value < 0.05


def test_the_papers_synthetic_sets():
    assert audited(*simulate.syn_causal(2000)).verdict == "causal"
    assert audited(*simulate.syn_anticausal(2000)).verdict == "anticausal"


def test_false_alarms_stay_near_alpha_outside_the_surrogates_prior():
    verdicts = []
    for seed in range(40):
        x, y = simulate.causal(300, columns=6, features="correlated", mechanism="smooth", seed=seed)
        verdicts.append(result_of(CALIBRATED, x, y, surrogates=39, draws=1).verdict)
    assert verdicts.count("anticausal") <= 4


def test_the_shares_interval_covers_its_spread_between_samples():
    x, y = simulate.anticausal(30 * 400, columns=8, separation=2.0, seed=3)
    results = [result_of(CALIBRATED, x[n::30], y[n::30], surrogates=39, draws=1) for n in range(30)]
    typical = np.mean([result.cluster_share for result in results])
    intervals = [result.cluster_share_interval for result in results]
    assert sum(low <= typical <= high for low, high in intervals) >= 25


def test_random_labels_have_no_signal_even_when_rows_are_copied():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 6))
    y = rng.integers(2, size=200)
    result = audited(np.repeat(x, 10, axis=0), np.repeat(y, 10))
    assert result.verdict == "no_signal"
    assert result.calibrated.cluster_share is None
    assert result.calibrated.rows == 200
    assert "copies" in result.warnings[0]


@pytest.mark.parametrize(
    ("spoiler", "truth"),
    [("log-normal", "anticausal"), ("outliers", "anticausal"), ("cauchy", "causal"), ("label copy", "causal")],
)
def test_weak_spots(spoiler, truth):
    generate = getattr(simulate, truth)
    x, y = generate(800, columns=10, seed=1)
    x, y = SPOILERS[spoiler](x, y, np.random.default_rng(0))
    assert audited(x, y).verdict == truth


def test_more_columns_than_rows_cannot_support_causal():
    for seed in range(6):
        x, y = simulate.anticausal(80, columns=300, seed=seed)
        assert audited(x, y, surrogates=39, draws=1).verdict != "causal"


def test_a_small_trace_among_many_classes_is_not_called_causal():
    x, y = simulate.anticausal(1500, columns=60, classes=25, features="categorical", seed=0)
    result = audited(x, y, surrogates=59, draws=2).calibrated
    assert result.p_value <= 0.05
    assert result.cluster_share < 0.15
    assert result.verdict != "causal"


def test_over_fifty_classes_cannot_support_causal():
    x, y = simulate.causal(1500, columns=60, classes=60, features="independent", seed=0)
    result = audited(x, y, surrogates=39).calibrated
    assert result.verdict == "inconclusive"
    assert "often missed" in result.reason
    assert "Fewer classes" in result.to_settle[0]


@pytest.mark.parametrize("rank", [3, 40])
def test_the_approximate_basis_of_a_large_matrix_agrees_with_the_exact_one(monkeypatch, rank):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(200, rank)) * 0.7 ** np.arange(rank)
    x = (factors @ rng.normal(size=(rank, 300)) + 1).astype(np.float32)
    exact, exact_squares = linear_algebra.orthonormal(x, 8)
    monkeypatch.setattr(linear_algebra, "_LARGEST_EXACT", 100)
    basis, squares = linear_algebra.orthonormal(x, 8)
    assert squares == pytest.approx(exact_squares, rel=1e-3)
    assert np.abs(basis.T @ exact) == pytest.approx(np.eye(min(rank, 8)), abs=1e-2)


def test_an_inconclusive_verdict_leans_and_says_what_would_settle_it():
    column = np.random.default_rng(1).normal(size=500)
    near_copy = column + 0.5 * np.random.default_rng(2).normal(size=500)
    result = audited(np.column_stack([column, near_copy]), column > 0).calibrated
    assert result.verdict == "inconclusive"
    assert result.leaning in ("causal", "anticausal")
    assert any("More columns" in step for step in result.to_settle)


def test_unlabelled_rows_help_on_two_moons_and_the_check_can_be_turned_off():
    from sklearn.datasets import make_moons

    x, y = make_moons(600, noise=0.06, random_state=0)
    check = audited(x, y, semi_supervised=True, surrogates=39).semi_supervised
    assert check.outcome == "helps"
    assert [budget.labels for budget in check.budgets] == [6, 16, 40]
    assert audited(x, y, surrogates=39).semi_supervised.outcome == "not_run"


@given(st.integers(2, 12), st.integers(0, 99))
def test_matching_reaches_the_class_shares(classes, seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(classes, 5))
    scores = rng.normal(size=(3000, 4)) @ rng.normal(size=(4, classes))
    reached = np.bincount(labels_from_scores(scores, shares), minlength=classes) / 3000
    assert np.abs(reached - shares).max() < 0.02


@pytest.fixture
def labels():
    """Three classes on 400 rows of four columns."""
    x, y = simulate.anticausal(400, columns=4, classes=3)
    geometry = find_geometry(x.to_numpy(np.float32), sources=np.arange(4), classes=3, seed=0)
    return Labels(geometry, y, classes=3)


def test_phi_squared_follows_its_definition(labels):
    for phi_squared, (per_class, runs) in zip(labels.phi_squared, labels.geometry.clusterings.items(), strict=True):
        table = stats.contingency.crosstab(runs[0], labels.y).count
        chi_squared = stats.chi2_contingency(table, correction=False)
        k = per_class * labels.classes
        assert phi_squared[0] == pytest.approx((chi_squared.statistic - chi_squared.dof) / (labels.rows - k))


def test_the_mixture_follows_its_definition(labels):
    z = labels.geometry.linear.astype(float) * np.sqrt(labels.rows)
    density = 0
    for label in range(labels.classes):
        members = z[labels.y == label]
        scatter = len(members) * np.cov(members.T, bias=True)
        covariance = (scatter + 4 * np.eye(4)) / (len(members) + 4) + 0.02 * np.eye(4)
        density += len(members) / labels.rows * stats.multivariate_normal(members.mean(axis=0), covariance).pdf(z)
    omitted_constant = 2 * np.log(2 * np.pi)
    measured = mixture(Denoiser.suited_to(labels).denoise(labels))
    assert measured == pytest.approx(np.log(density).mean() + omitted_constant, abs=1e-4)


def test_names_and_order_of_columns_change_nothing_but_the_seed_does():
    x, y = simulate.causal(300)
    first = audited(x, y)
    reversed_array = audited(x.to_numpy()[:, ::-1], list(y))
    reseeded = audited(x, y, seed=1)
    names = {"trace_columns"}
    assert first.calibrated.model_dump(exclude=names) == reversed_array.calibrated.model_dump(exclude=names)
    assert first.paper == reversed_array.paper
    assert first.paper.slopes != reseeded.paper.slopes


def test_a_dead_dimension_of_a_vector_changes_nothing():
    x, y = simulate.anticausal(400, columns=20, seed=0)
    dead = np.random.default_rng(0).normal(0, 1e-33, len(y))
    alive = audited(pd.DataFrame({"vector": list(x.to_numpy())}), y)
    padded = audited(pd.DataFrame({"vector": list(np.column_stack([x, dead]))}), y)
    assert padded.verdict == "anticausal"
    assert padded.anticausal_probability == pytest.approx(alive.anticausal_probability, abs=0.01)


def test_the_library_imports_neither_prefect_nor_torch():
    program = "import roca, sys; roca.audit(*roca.simulate.causal(100)); print({'prefect', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
