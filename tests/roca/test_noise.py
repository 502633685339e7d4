import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from roca.checks.paper.bootstraps import pseudo_labels
from roca.checks.paper.noise import flip_labels, flip_rates, inject_by_counts, inject_by_row


@pytest.mark.parametrize("classes", [2, 5])
def test_theorem_2_predicts_the_change_in_disagreement(classes):
    rng, rows = np.random.default_rng(0), 200_000
    norms, y = rng.random(rows), rng.integers(classes, size=rows)
    pseudo = np.where(rng.random(rows) < norms, y, rng.integers(classes, size=rows))
    rates, wrong = flip_rates(norms, 0.3, 0.2, rng), pseudo != y
    change = (flip_labels(y, rates, classes, rng) != pseudo).mean() - wrong.mean()
    assert change == pytest.approx(((1 - classes * wrong / (classes - 1)) * rates).mean(), abs=0.004)


@given(st.floats(0, 0.5), st.floats(0.05, 2), st.integers(0, 999))
def test_flip_rates_rise_with_the_norm_and_follow_the_truncated_normal(level, sigma, seed):
    rng = np.random.default_rng(seed)
    norms = rng.exponential(size=2000)
    rates = flip_rates(norms, level, sigma, rng)
    assert (np.diff(rates[np.argsort(norms)]) >= 0).all()
    assert stats.kstest(rates, stats.truncnorm(-level / sigma, (1 - level) / sigma, level, sigma).cdf).pvalue > 1e-5


def test_flips_are_uniform_over_the_other_classes():
    counts = np.bincount(flip_labels(np.full(50_000, 2), np.ones(50_000), 5, np.random.default_rng(0)))
    assert counts[2] == 0
    assert stats.chisquare(np.delete(counts, 2)).pvalue > 0.01


@pytest.mark.parametrize(
    ("rows", "classes", "sigma", "bins"), [(150, 2, 1.0, 150), (1500, 4, 0.1, 256), (1500, 2, 1.0, 1)]
)
def test_counts_give_the_slopes_that_rows_give(rows, classes, sigma, bins):
    rng = np.random.default_rng(1)
    # One bin is the case of tied norms, as in categorical data.
    norms, y = np.sort(rng.integers(bins, size=rows)), rng.integers(classes, size=rows)
    agrees = rng.random(rows) < 0.4 + 0.5 * norms / bins
    pseudo, table = np.where(agrees, y, (y + 1) % classes), np.bincount(2 * norms + agrees, minlength=2 * bins)
    by_row, by_counts = [], []
    for _ in range(500):
        levels, order = rng.uniform(0, 0.5, 8), rng.permutation(rows)
        by_row.append(
            np.polyfit(levels, inject_by_row(y[order], pseudo[order], norms[order], classes, levels, sigma, rng)[0], 1)[
                0
            ]
        )
        by_counts.append(
            np.polyfit(levels, inject_by_counts(table.reshape(-1, 2), classes, levels, sigma, rng)[0], 1)[0]
        )
    assert stats.ks_2samp(by_row, by_counts).pvalue > 0.01
    assert np.std(by_counts) == pytest.approx(np.std(by_row), rel=0.13)


def test_counts_scale_to_billions_of_rows():
    disagreement, realised = inject_by_counts(
        np.array([[10**9, 3 * 10**9]]), 2, np.array([0.5]), 1.0, np.random.default_rng(0)
    )
    assert [disagreement[0], realised[0]] == pytest.approx([0.5, 0.5], abs=1e-3)


def test_hungarian_uses_each_class_once_and_majority_need_not():
    table = np.array([[9, 1], [6, 4]])
    assert pseudo_labels(table, "hungarian").tolist() == [0, 1]
    assert pseudo_labels(table, "majority").tolist() == [0, 0]
