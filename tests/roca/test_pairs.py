import numpy as np
import pytest
from scipy import stats

import roca
from roca import pairs
from roca.pairs import hsic
from roca.pairs.deconvolution import widest_gaussian


def curve(c):
    return c + c**3 / 3


def wave(c):
    return np.sin(2 * c) + c


def draw(rows, seed, function=curve, span=(-2, 2), noise=0.5):
    rng = np.random.default_rng(seed)
    cause = rng.uniform(*span, rows)
    return cause, function(cause) + (noise(rng, rows) if callable(noise) else rng.normal(0, noise, rows))


def skewed(rng, rows):
    return rng.exponential(size=rows)


def test_the_hsic_gradient_and_the_size_of_its_test():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 60))
    gram, step = hsic.centred(hsic.kernel(a, 1.0)), 1e-6 * np.eye(60)[7]
    value, gradient = hsic.dependence_and_gradient(gram, b, 1.0)
    assert (hsic.dependence_and_gradient(gram, b + step, 1.0)[0] - value) / 1e-6 == pytest.approx(gradient[7], abs=1e-5)
    assert 3 <= sum(hsic.independence_test(*rng.normal(size=(2, 100)))[1] < 0.05 for _ in range(200)) <= 20


def test_direction_follows_the_pair_and_abstains_on_linear_gaussian_data():
    cause, effect = draw(400, 0, wave)
    assert roca.infer_direction(cause, effect).direction == "x->y"
    assert roca.infer_direction(effect * 1e200, cause).direction == "y->x"
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    assert {roca.infer_direction(x, y).direction for y in (x + noise, noise, 3 * x)} == {"undecided"}


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1] * 50, range(50), "constant"),
        ([1, 2], [2, 1], "Too few"),
        (["a"] * 50, range(50), "numbers"),
        (range(40), range(50), "length"),
    ],
)
def test_bad_pairs_are_refused(x, y, message):
    with pytest.raises(roca.InputError, match=message):
        roca.infer_direction(x, y)


@pytest.mark.parametrize("method", ["hsic", "least_squares"])
def test_a_shared_function_beats_pooling(method):
    sets, grid = [draw(200, 0, wave, (-2, 1), 0.3), draw(200, 1, wave, (-1, 2), skewed)], np.linspace(-1, 2)
    shared = pairs.fit_shared_function(sets, method=method)[1]
    pooled = pairs.fit_additive_noise(*np.hstack(sets), method="least_squares")
    assert np.std(shared.function(grid) - wave(grid)) < 0.6 * np.std(pooled.function(grid) - wave(grid))
    assert shared.noise.mean == pytest.approx(1, abs=0.2)


def test_a_stochastic_matrix_is_inverted_only_at_full_rank():
    matrix = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    assert pairs.invert_matrix(matrix, [0.25, 0.75] @ matrix) == pytest.approx([0.25, 0.75])
    with pytest.raises(roca.InputError, match="rank 2 for 3"):
        pairs.invert_matrix([*matrix, matrix.mean(axis=0)], [0.3, 0.3, 0.4])


def test_additive_and_post_nonlinear_models_are_inverted():
    model, (causes, effects) = pairs.fit_additive_noise(*draw(1000, 0)), draw(2000, 1, span=(0, 1.5))
    for found in (pairs.invert_model(model, effects), pairs.invert_model(model, np.exp(effects), unwarp=np.log)):
        assert stats.wasserstein_distance(found.sample(5000), causes) < 0.08
    with pytest.raises(roca.InputError, match="not monotonic"):
        pairs.invert_model(pairs.fit_additive_noise(*draw(300, 0, np.square)), effects)


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        ({"function": np.positive, "span": (-1, 1), "noise": 1}, {"noise": 2**0.5}, "both_possible"),
        ({"function": np.positive, "span": (-1, 1), "noise": 2**0.5}, {"noise": 1}, "mechanism"),
        ({}, {"span": (-1, 1)}, "cause"),
        ({}, {}, "none"),
    ],
)
def test_a_change_is_localised(old, new, answer):
    model = pairs.fit_additive_noise(*draw(2000, 0, **old), method="least_squares")
    assert pairs.localise_change(model, draw(2000, 1, **old | new)[1]).change == answer


def test_the_new_noise_is_estimated_from_effects_alone():
    model = pairs.fit_additive_noise(*draw(2000, 0, np.positive, (-1, 1), 1))
    noise = pairs.estimate_new_noise(model, draw(2000, 1, np.positive, (-1, 1), 2**0.5)[1]).noise
    assert stats.wasserstein_distance(noise.sample(20_000), np.random.default_rng(0).normal(0, 2**0.5, 20_000)) < 0.15


def two_levels(c):
    return 3 * np.sign(c) + c / 100


def test_the_widest_gaussian_is_the_noise():
    assert widest_gaussian(draw(4000, 0, two_levels, noise=0.7)[1]) == pytest.approx(0.7, rel=0.12)


@pytest.mark.parametrize(
    ("scenario", "direction", "given", "changed", "old", "new", "adapts"),
    [
        ("2.1.1", "causal", "x", None, {}, {"span": (0, 2)}, False),
        ("2.1.2", "causal", "x", "nothing", {}, {}, False),
        ("2.2.1", "causal", "y", None, {"span": (-1, 1)}, {"noise": 1.5}, True),
        ("2.2.1", "causal", "y", None, {}, {"span": (-1, 1)}, False),
        ("2.3.1", "causal", "xy", "noise", {"function": wave}, {"noise": skewed}, True),
        ("2.3.2", "causal", "xy", "function", {}, {"function": wave}, True),
        ("3.1.1", "anticausal", "x", None, {"noise": 1}, {"span": (0, 1)}, True),
        ("3.1.1", "anticausal", "x", None, {"span": (-1, 1)}, {"noise": 1.5}, True),
        ("3.1.2", "anticausal", "x", "nothing", {}, {}, False),
        ("3.2.1", "anticausal", "y", None, {"noise": 1}, {"span": (0, 1)}, True),
        ("3.3.1", "anticausal", "xy", "noise", {}, {"noise": skewed, "span": (-1, 2)}, True),
        ("3.3.2", "anticausal", "xy", "function", {}, {"function": wave}, True),
    ],
)
def test_each_scenario_adapts_where_it_can_and_says_so_where_it_cannot(
    scenario, direction, given, changed, old, new, adapts
):
    order = 1 if direction == "causal" else -1
    (x, y), fresh, test = (
        draw(n, seed, **s)[::order] for n, seed, s in ((800, 0, old), (800, 1, old | new), (3000, 2, old | new))
    )
    news = {f"new_{name}": values for name, values in zip("xy", fresh, strict=True) if name in given}
    result = pairs.adapt(direction, x, y, **news, changed=changed)
    assert (result.scenario, result.adapted) == (scenario, adapts)
    if not adapts:
        assert "othing changes" in result.note or "no method" in result.note
        return
    assert result.predictor.log_density(*test).mean() > result.unadapted.log_density(*test).mean() + 0.1
    errors = [np.square(predictor.predict(test[0]) - test[1]).mean() for predictor in (result, result.unadapted)]
    # A wider noise leaves a causal predictor's mean where it was.
    assert errors[0] < errors[1] * (1.01 if scenario == "2.2.1" else 0.95)


def test_more_outputs_sharpen_a_causal_predictor():
    def designed(rows, seed):
        rng = np.random.default_rng(seed)
        x = rng.choice([-1.0, 1.0], rows)
        return x, 3 * x + rng.normal(0, 0.7, rows)

    results, test = (
        [pairs.adapt("causal", *designed(14, s), new_y=designed(3000, 99)[1], changed="nothing") for s in range(5)],
        designed(3000, 98),
    )
    assert {result.scenario for result in results} == {"2.2.2"}
    assert np.mean([r.predictor.log_density(*test) - r.unadapted.log_density(*test) for r in results]) > 0.05


def test_new_pairs_need_to_be_told_what_changed():
    x, y = draw(50, 0)
    with pytest.raises(roca.InputError, match="'noise', 'function'"):
        pairs.adapt("causal", x, y, new_x=x, new_y=y)
