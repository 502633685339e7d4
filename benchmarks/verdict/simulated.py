"""Simulated data sets: the product's own families, and some that are harder to tell."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import get_args

import numpy as np

from benchmarks.verdict import rules
from benchmarks.verdict.case import Case, Kind
from roca import simulate
from roca.runtime.seeding import stream
from roca.settings import Direction
from roca.simulate.families import Simulated
from roca.simulate.features import Features, draw_features, standardise, to_frame
from roca.simulate.mechanisms import Mechanism, apply_random_mechanism

_ROWS = (200, 500, 500, 1000, 2500)
_COLUMNS = (3, 4, 6, 10, 15, 30, 60)
_CLASSES = (2, 2, 2, 3, 3, 5, 10)
_MANY_CLASSES = (20, 30, 50)
_IMBALANCES = (1, 1, 4)
_SEPARATIONS = (2.5, 3, 4, 4, 6)
_RARE_SHARES = (0.001, 0.003, 0.01, 0.02)
_ROWS_OF_A_RARE_CLASS = 50
_ALIGNED_SHARE = 0.3

Simulator = Callable[[np.random.Generator], Simulated]


def _shape(rng: np.random.Generator) -> dict:
    return {
        "rows": int(rng.choice(_ROWS)),
        "columns": int(rng.choice(_COLUMNS)),
        "classes": int(rng.choice(_CLASSES)),
        "features": str(rng.choice(get_args(Features))),
        "mechanism": str(rng.choice(get_args(Mechanism))),
        "imbalance": int(rng.choice(_IMBALANCES)),
        "seed": int(rng.integers(2**31)),
    }


def _causal(rng: np.random.Generator, **changes: object) -> Simulated:
    return simulate.causal(**_shape(rng) | changes)


def _anticausal(rng: np.random.Generator, **changes: object) -> Simulated:
    return simulate.anticausal(**_shape(rng) | {"separation": rng.choice(_SEPARATIONS)} | changes)


def _many_classes(simulator: Callable[..., Simulated], rng: np.random.Generator) -> Simulated:
    return simulator(rng, rows=2000, classes=int(rng.choice(_MANY_CLASSES)))


def _rare_class(simulator: Callable[..., Simulated], rng: np.random.Generator) -> Simulated:
    share = rng.choice(_RARE_SHARES)
    return simulator(rng, rows=round(_ROWS_OF_A_RARE_CLASS / share), classes=2, imbalance=1 / share)


def _rare_effects(rng: np.random.Generator) -> Simulated:
    """A rare class that lies clearly apart, among ordinary rows of any kind."""
    share = rng.choice(_RARE_SHARES)
    features = rng.choice(get_args(Features))
    x = standardise(draw_features(features, round(_ROWS_OF_A_RARE_CLASS / share), rng.choice(_COLUMNS), rng))
    y = (rng.random(len(x)) < share).astype(int)
    shift = rng.normal(size=x.shape[1])
    return to_frame(x + np.outer(y, shift) * rng.uniform(5, 10) / np.linalg.norm(shift), features), y


def _even_shares(rng: np.random.Generator) -> np.ndarray:
    classes = rng.integers(2, 5)
    return np.full(classes, 1 / classes)


def _aligned_causes(rng: np.random.Generator) -> Simulated:
    x = draw_features(
        rng.choice(["correlated", "correlated", "clustered"]), rng.choice(_ROWS), rng.choice(_COLUMNS), rng
    )
    return to_frame(x, "correlated"), rules.label_by_aligned_causes(x, _even_shares(rng), rng)


def _noisy_rule(rng: np.random.Generator) -> Simulated:
    features = rng.choice(get_args(Features))
    x = to_frame(draw_features(features, rng.choice(_ROWS), rng.choice(_COLUMNS), rng), features)
    return x, rules.label_by_rule(rules.as_numbers(x, rng), _even_shares(rng), rng.choice(get_args(Mechanism)), rng)


def _cut_cause(rng: np.random.Generator) -> Simulated:
    """A number produces the features, and the label is that number cut at quantiles."""
    cause = rng.normal(size=(rng.choice(_ROWS), 1))
    columns = rng.choice(_COLUMNS)
    effects = standardise(apply_random_mechanism(cause, columns, rng.choice(get_args(Mechanism)), rng))
    noise = draw_features(rng.choice(["independent", "correlated", "heavy_tailed"]), len(cause), columns, rng)
    x = effects * rng.uniform(0.3, 1.5, columns) + noise
    return to_frame(x, "independent"), rules.cut(cause[:, 0], _even_shares(rng))


def _classes_of_several_clusters(rng: np.random.Generator) -> Simulated:
    classes = rng.integers(2, 5)
    x, clusters = _anticausal(rng, classes=int(classes * rng.integers(2, 5)), imbalance=1)
    return x, clusters % classes


def _classes_of_different_spread(rng: np.random.Generator) -> Simulated:
    classes = rng.integers(2, 5)
    columns = rng.choice(_COLUMNS)
    y = rng.integers(classes, size=rng.choice(_ROWS))
    noise = draw_features(rng.choice(["independent", "correlated", "heavy_tailed"]), len(y), columns, rng)
    scales = np.exp(0.5 * rng.normal(size=(classes, columns)))
    means = 0.2 * rng.normal(size=(classes, columns))
    return to_frame(means[y] + scales[y] * noise, "independent"), y


def _causes_and_effects(rng: np.random.Generator) -> Simulated:
    x, y = _aligned_causes(rng) if rng.random() < _ALIGNED_SHARE else _noisy_rule(rng)
    effects = rng.integers(1, max(2, x.shape[1] // 2) + 1)
    means = rng.normal(size=(y.max() + 1, effects))
    for number, effect in enumerate((standardise(means[y]) * rng.uniform(0.3, 1.2, effects)).T):
        x[f"effect{number}"] = effect + rng.normal(size=len(y))
    return x, y


def _with_defaults(simulator: Callable[..., Simulated], rng: np.random.Generator) -> Simulated:
    """Of the scorecard's sizes, from other seeds."""
    shape = _shape(rng)
    shape |= {"rows": 500, "columns": int(rng.choice((4, 10, 30))), "classes": int(rng.choice((2, 2, 3, 5)))}
    return simulator(**shape)


_SIMULATORS: tuple[tuple[str, Kind, Direction, Simulator, int], ...] = (
    ("causal", "simulated, varied", "causal", _causal, 90),
    ("anticausal", "simulated, varied", "anticausal", _anticausal, 90),
    ("causal, many classes", "simulated, varied", "causal", partial(_many_classes, _causal), 10),
    ("anticausal, many classes", "simulated, varied", "anticausal", partial(_many_classes, _anticausal), 10),
    ("causal, defaults", "simulated", "causal", partial(_with_defaults, simulate.causal), 90),
    ("anticausal, defaults", "simulated", "anticausal", partial(_with_defaults, simulate.anticausal), 90),
    ("causes and effects", "simulated, hard", "anticausal", _causes_and_effects, 45),
    ("noisy rule", "simulated, hard", "causal", _noisy_rule, 30),
    ("aligned causes", "simulated, hard", "causal", _aligned_causes, 30),
    ("cut cause", "simulated, hard", "anticausal", _cut_cause, 20),
    ("several clusters", "simulated, hard", "anticausal", _classes_of_several_clusters, 20),
    ("different spread", "simulated, hard", "anticausal", _classes_of_different_spread, 20),
    ("causal, rare class", "simulated, rare class", "causal", partial(_rare_class, _causal), 24),
    ("anticausal, rare class", "simulated, rare class", "anticausal", _rare_effects, 24),
)


def simulated_cases() -> Iterator[Case]:
    for title, kind, truth, simulator, count in _SIMULATORS:
        for number in range(count):
            name = f"{title} {number}"
            yield Case(name, name, kind, truth, partial(simulator, stream(0, f"fitting: {name}")))
