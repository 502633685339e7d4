"""Which of two variables causes the other, under each model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roca

ROWS = 1000


def additive(rng):
    cause = rng.uniform(-2, 2, ROWS)
    return cause, np.sin(2 * cause) + cause + rng.uniform(-0.8, 0.8, ROWS)


def widening(rng):
    cause = rng.uniform(-2, 2, ROWS)
    return cause, np.sin(2 * cause) + (1.2 + np.cos(2 * cause)) * rng.uniform(-1, 1, ROWS)


def post_nonlinear(rng):
    cause = rng.uniform(-2, 2, ROWS)
    return cause, np.tanh(np.sin(2 * cause) + rng.exponential(0.6, ROWS) - 0.5) ** 3


def whole_numbers(rng):
    cause = rng.choice(4, ROWS, p=[0.1, 0.2, 0.3, 0.4])
    return cause, np.array([0, 3, 1, 2])[cause] + rng.choice(3, ROWS, p=[0.2, 0.5, 0.3])


def categories(rng):
    cause = rng.choice(5, ROWS, p=[0.1, 0.15, 0.2, 0.25, 0.3])
    effect = (np.array([0, 2, 1, 2, 0])[cause] + rng.choice(3, ROWS, p=[0.7, 0.2, 0.1])) % 3
    return pd.Series(np.array(list("vwxyz"))[cause], dtype="category"), np.array(["red", "green", "blue"])[effect]


def category_and_number(rng):
    cause = rng.choice(3, ROWS)
    return np.array(list("abc"))[cause], 3 * cause + rng.laplace(size=ROWS)


@pytest.mark.parametrize(
    ("draw", "model"),
    [
        (additive, "additive"),
        (widening, "widening"),
        (post_nonlinear, "post-nonlinear"),
        (whole_numbers, "discrete"),
        (categories, "discrete"),
        (category_and_number, "category and number"),
    ],
)
def test_each_model_finds_the_cause_on_either_side(draw, model):
    cause, effect = draw(np.random.default_rng(0))
    forward, backward = roca.infer_direction(cause, effect), roca.infer_direction(effect, cause)
    assert (forward.direction, backward.direction, forward.model) == ("x->y", "y->x", model)
    assert forward.probability == pytest.approx(1 - backward.probability)


def test_the_scale_does_not_matter():
    cause, effect = additive(np.random.default_rng(0))
    assert roca.infer_direction(effect * 1e200, cause * 1e-200).direction == "y->x"


def test_gaps_are_left_out_of_dates_and_of_objects():
    cause, effect = additive(np.random.default_rng(0))
    dates = pd.Series(pd.Timestamp("2026-01-01") + pd.to_timedelta(cause, "D")).mask(cause > 1.9)
    found = roca.infer_direction(dates, pd.Series(effect, dtype=object).mask(cause < -1.9, pd.NA))
    assert (found.direction, found.rows) == ("x->y", np.sum(np.abs(cause) <= 1.9))


def test_linear_gaussian_and_unrelated_pairs_stay_undecided():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    rounded = (1.5 * x).round(), ((x + noise) / 1.5).round()
    for pair in ((x, x + noise), (x, noise), (x, 3 * x), (x > 0, noise), (x > 0, noise > 0), rounded):
        found = roca.infer_direction(*pair)
        assert (found.direction, found.probability) == ("undecided", 0.5)


@settings(max_examples=20)
@given(st.integers(12, 80), st.integers(0, 3), st.floats(0, 0.8), st.integers(0, 99))
def test_any_small_untidy_pair_gets_a_probability_that_is_sure_only_with_a_fit(rows, decimals, zeros, seed):
    rng = np.random.default_rng(seed)
    x = (rng.standard_cauchy(rows) * (rng.random(rows) > zeros)).round(decimals) + (np.arange(rows) == 0) * 0.5
    found = roca.infer_direction(x, (x + rng.lognormal(size=rows)).round(decimals))
    assert abs(found.probability - 0.5) <= (0.45 if found.model_fits else 0.2) + 1e-9


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1] * 50, range(50), "constant"),
        ([1, 2], [2, 1], "Too few"),
        (["a"] * 50, range(50), "constant"),
        ([f"id{row}" for row in range(60)], range(60), "at most 50 categories"),
        (range(40), range(50), "length"),
    ],
)
def test_bad_pairs_are_refused(x, y, message):
    with pytest.raises(roca.InputError, match=message):
        roca.infer_direction(x, y)
