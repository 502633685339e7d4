from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import stats

import roca
from roca import pairs
from roca.pairs import hsic
from roca.pairs.deconvolution import widest_gaussian


def line(cause):
    return cause


def curve(cause):
    return cause + cause**3 / 3


def wave(cause):
    return np.sin(2 * cause) + cause


def two_levels(cause):
    return 3 * np.sign(cause) + cause / 100


def gaussian(deviation):
    return lambda rng, rows: rng.normal(0, deviation, rows)


mild = gaussian(0.5)


def skewed(rng, rows):
    return rng.exponential(size=rows)


@dataclass(frozen=True)
class Population:
    """effect = function(cause) + noise, where the cause is uniform over the span."""

    function: Callable = curve
    span: tuple[float, float] = (-2, 2)
    noise: Callable = mild

    def draw(self, rows, seed):
        """Causes and their effects."""
        rng = np.random.default_rng(seed)
        causes = rng.uniform(*self.span, rows)
        return causes, self.function(causes) + self.noise(rng, rows)

    def draw_effects(self, rows, seed):
        _, effects = self.draw(rows, seed)
        return effects

    def draw_x_and_y(self, direction, rows, seed):
        causes, effects = self.draw(rows, seed)
        if direction == "causal":
            return causes, effects
        return effects, causes


USUAL = Population()
# The paper's examples of a change in the noise.
VARIANCE_1 = Population(function=line, span=(-1, 1), noise=gaussian(1))
VARIANCE_2 = replace(VARIANCE_1, noise=gaussian(2**0.5))


def test_the_hsic_gradient_and_the_size_of_its_test():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 60))
    gram = hsic.centred(hsic.kernel(a, width=1.0))
    row = 7
    step = 1e-6
    nudged = b.copy()
    nudged[row] += step
    dependence, gradient = hsic.dependence_and_gradient(gram, b, width=1.0)
    nudged_dependence, _ = hsic.dependence_and_gradient(gram, nudged, width=1.0)
    assert (nudged_dependence - dependence) / step == pytest.approx(gradient[row], abs=1e-5)

    independent_pairs = rng.normal(size=(200, 2, 100))
    false_alarms = sum(hsic.independence_test(x, y).p_value < 0.05 for x, y in independent_pairs)
    assert 3 <= false_alarms <= 20


@pytest.mark.parametrize("method", ["hsic", "least_squares"])
def test_a_shared_function_beats_pooling(method):
    datasets = [
        Population(function=wave, span=(-2, 1), noise=gaussian(0.3)).draw(200, seed=0),
        Population(function=wave, span=(-1, 2), noise=skewed).draw(200, seed=1),
    ]
    _, shared = pairs.fit_shared_function(datasets, method=method)
    all_causes, all_effects = np.hstack(datasets)
    pooled = pairs.fit_additive_noise(all_causes, all_effects, method="least_squares")

    grid = np.linspace(-1, 2)
    shared_error = np.std(shared.function(grid) - wave(grid))
    pooled_error = np.std(pooled.function(grid) - wave(grid))
    assert shared_error < 0.6 * pooled_error
    assert shared.noise.mean == pytest.approx(1, abs=0.2)


def test_a_stochastic_matrix_is_inverted_only_at_full_rank():
    matrix = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    cause_shares = [0.25, 0.75]
    assert pairs.invert_matrix(matrix, cause_shares @ matrix) == pytest.approx(cause_shares)

    with_dependent_row = [*matrix, matrix.mean(axis=0)]
    with pytest.raises(roca.InputError, match="rank 2 for 3"):
        pairs.invert_matrix(with_dependent_row, [0.3, 0.3, 0.4])


def test_additive_and_post_nonlinear_models_are_inverted():
    model = pairs.fit_additive_noise(*USUAL.draw(1000, seed=0))
    new_causes, new_effects = Population(span=(0, 1.5)).draw(2000, seed=1)

    additive = pairs.invert_model(model, new_effects)
    assert stats.wasserstein_distance(additive.sample(5000), new_causes) < 0.08

    post_nonlinear = pairs.invert_model(model, np.exp(new_effects), unwarp=np.log)
    assert stats.wasserstein_distance(post_nonlinear.sample(5000), new_causes) < 0.08


@pytest.mark.parametrize("seed", range(6))
def test_a_noisy_end_of_the_function_draws_no_causes_there(seed):
    rng = np.random.default_rng(seed)
    causes, new_causes = rng.normal([[0], [0.5]], size=(2, 400))
    model = pairs.fit_additive_noise(causes, np.tanh(causes / 2) + rng.normal(0, 0.15, 400), method="least_squares")
    found = pairs.invert_model(model, np.tanh(new_causes / 2) + rng.normal(0, 0.15, 400))
    assert stats.wasserstein_distance(found.sample(5000), new_causes) < 0.3


def test_a_model_that_is_not_monotonic_is_not_inverted():
    model = pairs.fit_additive_noise(*Population(function=np.square).draw(300, seed=0))
    new_effects = Population(span=(0, 1.5)).draw_effects(2000, seed=1)
    with pytest.raises(roca.InputError, match="not monotonic"):
        pairs.invert_model(model, new_effects)


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (VARIANCE_1, VARIANCE_2, "both_possible"),
        (VARIANCE_2, VARIANCE_1, "mechanism"),
        (USUAL, Population(span=(-1, 1)), "cause"),
        (USUAL, USUAL, "none"),
    ],
)
def test_a_change_is_localised(old, new, change):
    model = pairs.fit_additive_noise(*old.draw(2000, seed=0), method="least_squares")
    new_effects = new.draw_effects(2000, seed=1)
    assert pairs.localise_change(model, new_effects).change == change


def test_the_new_noise_is_estimated_from_effects_alone():
    model = pairs.fit_additive_noise(*VARIANCE_1.draw(2000, seed=0))
    new_effects = VARIANCE_2.draw_effects(2000, seed=1)
    estimated_noise = pairs.estimate_new_noise(model, new_effects).noise.sample(20_000)
    true_noise = VARIANCE_2.noise(np.random.default_rng(0), 20_000)
    assert stats.wasserstein_distance(estimated_noise, true_noise) < 0.15


def test_the_widest_gaussian_is_the_noise():
    effects = Population(function=two_levels, noise=gaussian(0.7)).draw_effects(4000, seed=0)
    assert widest_gaussian(effects) == pytest.approx(0.7, rel=0.12)


@dataclass(frozen=True)
class Case:
    """A call of `adapt`, and the scenario that it should choose."""

    scenario: str
    direction: str
    # Which of the new variables `adapt` sees: "x", "y" or "xy".
    given: str
    changed: str | None = None
    old: Population = USUAL
    new: Population = USUAL

    def adapt(self):
        x, y = self.old.draw_x_and_y(self.direction, 800, seed=0)
        new_x, new_y = self.new.draw_x_and_y(self.direction, 800, seed=1)
        return pairs.adapt(
            self.direction,
            x,
            y,
            new_x=new_x if "x" in self.given else None,
            new_y=new_y if "y" in self.given else None,
            changed=self.changed,
        )


def mean_squared_error(predictor, x, y):
    return np.square(predictor.predict(x) - y).mean()


@pytest.mark.parametrize(
    "case",
    [
        Case("2.1.1", "causal", given="x", new=Population(span=(0, 2))),
        Case("2.1.2", "causal", given="x", changed="nothing"),
        Case("2.2.1", "causal", given="y", new=Population(span=(-1, 1))),
        Case("3.1.2", "anticausal", given="x", changed="nothing"),
    ],
    ids=lambda case: case.scenario,
)
def test_each_scenario_says_so_where_it_cannot_adapt(case):
    result = case.adapt()
    assert result.scenario == case.scenario
    assert not result.adapted
    assert "nothing changes" in result.note.lower() or "no method" in result.note


NEW_NOISE = {"old": Population(span=(-1, 1)), "new": Population(span=(-1, 1), noise=gaussian(1.5))}
NEW_CAUSE = {"old": Population(noise=gaussian(1)), "new": Population(span=(0, 1), noise=gaussian(1))}


@pytest.mark.parametrize(
    "case",
    [
        Case("2.2.1", "causal", given="y", **NEW_NOISE),
        Case(
            "2.3.1",
            "causal",
            given="xy",
            changed="noise",
            old=Population(function=wave),
            new=Population(function=wave, noise=skewed),
        ),
        Case("2.3.2", "causal", given="xy", changed="function", new=Population(function=wave)),
        Case("3.1.1", "anticausal", given="x", **NEW_CAUSE),
        Case("3.1.1", "anticausal", given="x", **NEW_NOISE),
        Case("3.2.1", "anticausal", given="y", **NEW_CAUSE),
        Case("3.3.1", "anticausal", given="xy", changed="noise", new=Population(span=(-1, 2), noise=skewed)),
        Case("3.3.2", "anticausal", given="xy", changed="function", new=Population(function=wave)),
    ],
    ids=lambda case: case.scenario,
)
def test_each_scenario_adapts_where_it_can(case):
    result = case.adapt()
    assert result.scenario == case.scenario
    assert result.adapted

    x, y = case.new.draw_x_and_y(case.direction, 3000, seed=2)
    assert result.predictor.log_density(x, y).mean() > result.unadapted.log_density(x, y).mean() + 0.1

    # A wider noise leaves a causal predictor's mean where it was.
    max_error_ratio = 1.01 if case.scenario == "2.2.1" else 0.95
    assert mean_squared_error(result, x, y) < max_error_ratio * mean_squared_error(result.unadapted, x, y)


def test_more_outputs_sharpen_a_causal_predictor():
    def draw_with_two_causes(rows, seed):
        rng = np.random.default_rng(seed)
        x = rng.choice([-1.0, 1.0], rows)
        return x, 3 * x + rng.normal(0, 0.7, rows)

    _, more_y = draw_with_two_causes(3000, seed=99)
    test_x, test_y = draw_with_two_causes(3000, seed=98)
    gains = []
    for seed in range(5):
        x, y = draw_with_two_causes(14, seed)
        result = pairs.adapt("causal", x, y, new_y=more_y, changed="nothing")
        assert result.scenario == "2.2.2"
        gains.append(result.predictor.log_density(test_x, test_y) - result.unadapted.log_density(test_x, test_y))
    assert np.mean(gains) > 0.05


def test_new_pairs_need_to_be_told_what_changed():
    x, y = USUAL.draw(50, seed=0)
    with pytest.raises(roca.InputError, match="'noise', 'function'"):
        pairs.adapt("causal", x, y, new_x=x, new_y=y)
