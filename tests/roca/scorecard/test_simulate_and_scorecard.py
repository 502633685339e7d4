"""Simulated data has the properties that it claims, and the scorecard counts what it should."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import roca
from roca import simulate
from roca.scorecard import scoring, tables
from roca.scorecard.baselines import read_graph, run_baselines
from roca.scorecard.cases import Case, RealSet, suite
from roca.scorecard.scoring import Score, cache_key
from roca.simulate.families import Features, Mechanism

pytestmark = pytest.mark.slow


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


@pytest.mark.long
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


def cache_key_of_the_package_in(folder):
    """Compute a case's key in a new process, which imports `roca` from the folder."""
    program = (
        "from roca.scorecard.cases import Case\n"
        "from roca.scorecard.scoring import cache_key\n"
        "print(cache_key(Case(group='g', name='a', truth='causal'), 'stamp'))"
    )
    return subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True).strip()


@pytest.mark.long
def test_the_cache_key_follows_every_file_of_the_package(tmp_path):
    copy = tmp_path / "roca"
    shutil.copytree(Path(roca.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    untouched = cache_key_of_the_package_in(tmp_path)
    assert untouched == cache_key(Case(group="g", name="a", truth="causal"), "stamp")

    with (copy / "settings.py").open("a") as settings:
        settings.write("CHANGED = True\n")
    with_changed_settings = cache_key_of_the_package_in(tmp_path)
    assert with_changed_settings != untouched

    new_file = copy / "new" / "folder" / "a.py"
    new_file.parent.mkdir(parents=True)
    new_file.write_text("ADDED = True\n")
    with_new_file = cache_key_of_the_package_in(tmp_path)
    assert with_new_file != with_changed_settings

    new_file.rename(new_file.with_name("b.py"))
    assert cache_key_of_the_package_in(tmp_path) != with_new_file


@pytest.mark.parametrize(
    ("library", "baselines", "changes"),
    [
        ("numpy", False, True),
        ("scipy", False, True),
        ("scikit-learn", False, True),
        ("pandas", False, True),
        ("pyarrow", False, True),
        ("causal-learn", False, False),
        ("causal-learn", True, True),
        ("numpy", True, True),
    ],
)
def test_the_cache_key_follows_the_libraries_that_a_case_uses(monkeypatch, library, baselines, changes):
    case = Case(group="g", name="a", truth="causal", baselines=baselines)
    versions = {}
    monkeypatch.setattr(scoring, "_installed_version", versions.get)
    before = cache_key(case, "")
    versions[library] = "99.0"
    assert (cache_key(case, "") != before) == changes


def test_the_cache_key_depends_on_the_group_only_through_the_gain():
    def key_in(group):
        return cache_key(Case(group=group, name="a", truth="causal", simulation={"rows": 5000}), "")

    assert key_in("One group") == key_in("Another group")
    assert key_in("One group") != key_in("Simulated causal, 5,000 rows")
