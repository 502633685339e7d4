import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from roca.checks.paper.agreement import pseudo_labels
from roca.checks.paper.noise import flip_labels, flip_rates, inject_by_counts
from roca.checks.paper.slopes import Measurement, slopes_p_value


def inject_by_row(y, pseudo, norms, classes, levels, sigma, rng):
    """Inject noise at each level, touching every row. This is the reference for `inject_by_counts`.

    Returns the disagreement with the pseudo-labels and the realised flip rate, each (levels,).
    """
    noisy = np.array([flip_labels(y, flip_rates(norms, level, sigma, rng), classes, rng) for level in levels])
    disagreement = (noisy != pseudo).mean(axis=1)
    realised = (noisy != y).mean(axis=1)
    return disagreement, realised


@pytest.mark.parametrize("classes", [2, 5])
def test_theorem_2_predicts_the_change_in_disagreement(classes):
    rng = np.random.default_rng(0)
    rows = 200_000
    norms = rng.random(rows)
    y = rng.integers(classes, size=rows)
    pseudo = np.where(rng.random(rows) < norms, y, rng.integers(classes, size=rows))
    rates = flip_rates(norms, 0.3, 0.2, rng)
    disagrees = pseudo != y
    change = (flip_labels(y, rates, classes, rng) != pseudo).mean() - disagrees.mean()
    predicted = ((1 - classes * disagrees / (classes - 1)) * rates).mean()
    assert change == pytest.approx(predicted, abs=0.004)


@given(st.floats(0, 0.5), st.floats(0.05, 2), st.integers(0, 999))
def test_flip_rates_rise_with_the_norm_and_follow_the_truncated_normal(level, sigma, seed):
    rng = np.random.default_rng(seed)
    norms = rng.exponential(size=2000)
    rates = flip_rates(norms, level, sigma, rng)
    assert (np.diff(rates[np.argsort(norms)]) >= 0).all()
    truncated_normal = stats.truncnorm(-level / sigma, (1 - level) / sigma, loc=level, scale=sigma)
    assert stats.kstest(rates, truncated_normal.cdf).pvalue > 1e-5


def test_flips_are_uniform_over_the_other_classes():
    flipped = flip_labels(np.full(50_000, 2), rates=np.ones(50_000), classes=5, rng=np.random.default_rng(0))
    counts = np.bincount(flipped)
    assert counts[2] == 0
    assert stats.chisquare(np.delete(counts, 2)).pvalue > 0.01


@pytest.mark.parametrize(
    ("rows", "classes", "sigma", "bins"), [(150, 2, 1.0, 150), (1500, 4, 0.1, 256), (1500, 2, 1.0, 1)]
)
def test_counts_give_the_slopes_that_rows_give(rows, classes, sigma, bins):
    rng = np.random.default_rng(1)
    # One bin is the case of tied norms, as in categorical data.
    norms = np.sort(rng.integers(bins, size=rows))
    y = rng.integers(classes, size=rows)
    agrees = rng.random(rows) < 0.4 + 0.5 * norms / bins
    pseudo = np.where(agrees, y, (y + 1) % classes)
    agreement = np.bincount(2 * norms + agrees, minlength=2 * bins).reshape(bins, 2)
    by_row = []
    by_counts = []
    for _ in range(500):
        levels = rng.uniform(0, 0.5, 8)
        order = rng.permutation(rows)
        disagreement, realised = inject_by_row(y[order], pseudo[order], norms[order], classes, levels, sigma, rng)
        by_row.append(Measurement(levels, disagreement, realised).slope)
        disagreement, realised = inject_by_counts(agreement, classes, levels, sigma, rng)
        by_counts.append(Measurement(levels, disagreement, realised).slope)
    assert stats.ks_2samp(by_row, by_counts).pvalue > 0.01
    assert np.std(by_counts) == pytest.approx(np.std(by_row), rel=0.13)


def test_counts_scale_to_billions_of_rows():
    agreement = np.array([[10**9, 3 * 10**9]])
    disagreement, realised = inject_by_counts(
        agreement, classes=2, levels=np.array([0.5]), sigma=1.0, rng=np.random.default_rng(0)
    )
    assert disagreement == pytest.approx([0.5], abs=1e-3)
    assert realised == pytest.approx([0.5], abs=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("slope", "p_value"), [(0.0, 1.0), (0.1, 0.0), (-0.1, 0.0)])
def test_equal_slopes_give_a_p_value_and_no_warning(slope, p_value):
    assert slopes_p_value(np.full(30, slope)) == p_value


def test_hungarian_uses_each_class_once_and_majority_need_not():
    table = np.array([[9, 1], [6, 4]])
    assert pseudo_labels(table, "hungarian").tolist() == [0, 1]
    assert pseudo_labels(table, "majority").tolist() == [0, 0]
