"""Pairs of known direction. Each simulator gives the cause first."""

from collections.abc import Callable

import numpy as np
import scipy

from roca.simulate.features import standardise

Pair = tuple[np.ndarray, np.ndarray]
Simulator = Callable[[int, np.random.Generator], Pair]

_WAVES = 12


def _standard(values: np.ndarray) -> np.ndarray:
    return standardise(values[:, None])[:, 0]


def _smooth(rng: np.random.Generator, *inputs: np.ndarray) -> np.ndarray:
    """A draw from a Gaussian process, by random waves."""
    frequencies = rng.normal(size=(len(inputs), _WAVES)) * rng.uniform(0.3, 1.3)
    waves = np.cos(np.column_stack(inputs) @ frequencies + rng.uniform(0, 2 * np.pi, _WAVES))
    return _standard(waves @ rng.normal(size=_WAVES))


def draw_rising(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = np.argsort(values)
    slopes = np.exp(rng.uniform(0.3, 1.2) * _smooth(rng, values))
    rising = np.empty(len(values))
    rising[order] = scipy.integrate.cumulative_trapezoid(slopes[order], values[order], initial=0)
    return _standard(rising)


def draw_variable(rows: int, rng: np.random.Generator) -> np.ndarray:
    normal = rng.normal(size=rows)
    kinds = (normal, rng.random(rows), rng.laplace(size=rows), draw_rising(normal, rng), draw_rising(normal, rng))
    return _standard(kinds[rng.integers(len(kinds))])


def _function(cause: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return draw_rising(cause, rng) if rng.random() < 0.6 else _smooth(rng, cause)


def additive(rows: int, rng: np.random.Generator) -> Pair:
    cause = draw_variable(rows, rng)
    return cause, _function(cause, rng) + rng.uniform(0.15, 1) * draw_variable(rows, rng)


def widening(rows: int, rng: np.random.Generator) -> Pair:
    cause = draw_variable(rows, rng)
    spread = np.exp(rng.uniform(0.2, 0.7) * np.clip(_function(cause, rng), -3, 3))
    return cause, _function(cause, rng) + rng.uniform(0.15, 0.8) * spread * draw_variable(rows, rng)


def post_nonlinear(rows: int, rng: np.random.Generator) -> Pair:
    cause, inner = additive(rows, rng)
    inner = _standard(inner)
    distorted = (np.exp(inner), np.tanh(inner), inner + inner**3 / 2, draw_rising(inner, rng))
    return cause, distorted[rng.integers(len(distorted))]


def textbook_post_nonlinear(rows: int, rng: np.random.Generator) -> Pair:
    """With the named functions and noises that the literature uses. No weight is fitted on these."""
    cause = rng.uniform(-2, 2, rows) if rng.random() < 0.5 else rng.normal(size=rows)
    functions = (cause + cause**3, np.square(cause), np.tanh(2 * cause), np.sin(2 * cause) + cause, np.exp(cause))
    noises = (rng.random(rows), rng.laplace(size=rows), rng.normal(size=rows), rng.exponential(size=rows))
    function = _standard(functions[rng.integers(len(functions))])
    inner = _standard(function + rng.uniform(0.2, 0.6) * _standard(noises[rng.integers(len(noises))]))
    distorted = (np.exp(inner), np.tanh(inner), inner**3, scipy.special.expit(2 * inner))
    return cause, distorted[rng.integers(len(distorted))]


def untidy(rows: int, rng: np.random.Generator) -> Pair:
    """No model fits these, which follow the SIM pairs of Mooij et al. (2016).

    The noise enters the function, a third variable may have a part in both, and both are measured with error.
    """
    hidden = rng.choice([0, rng.uniform(0.2, 0.8)]) * draw_variable(rows, rng)
    cause = _standard(draw_variable(rows, rng) + hidden)
    noise = rng.uniform(0.2, 1) * draw_variable(rows, rng)
    effect = _standard(rng.uniform(0, 2) * draw_rising(cause, rng) + _smooth(rng, cause, noise, hidden))

    def measured(values: np.ndarray) -> np.ndarray:
        step = rng.choice([0.001, 0.05, 0.2])
        return step * np.round((values + rng.uniform(0, 0.2) * rng.normal(size=rows)) / step)

    return measured(cause), measured(effect)


def _drawn(levels: int, rows: int, rng: np.random.Generator, evenness: float = 2) -> np.ndarray:
    return rng.choice(levels, rows, p=rng.dirichlet(np.full(levels, evenness)))


def _table(causes: int, effects: int, rng: np.random.Generator) -> np.ndarray:
    """A function that is not constant."""
    return rng.permutation(np.append([0, rng.integers(1, effects)], rng.integers(effects, size=causes - 2)))


def whole_numbers(rows: int, rng: np.random.Generator) -> Pair:
    levels = rng.integers(2, 9)
    cause = _drawn(levels, rows, rng)
    return cause, _table(levels, rng.integers(3, 12), rng)[cause] + _drawn(rng.integers(2, 6), rows, rng)


def categories(rows: int, rng: np.random.Generator) -> Pair:
    """The noise is added round a circle, whose order the names then hide."""
    levels, effects = rng.integers(3, 8, 2)
    cause = _drawn(levels, rows, rng)
    effect = (_table(levels, effects, rng)[cause] + _drawn(effects, rows, rng, evenness=0.7)) % effects
    names = np.array(list("abcdefgh"))
    return rng.permutation(names)[cause], rng.permutation(names)[effect]


def category_to_number(rows: int, rng: np.random.Generator) -> Pair:
    levels = rng.integers(2, 6)
    cause = _drawn(levels, rows, rng, evenness=5)
    spread = np.exp(rng.choice([0, 0.3]) * rng.normal(size=levels))
    effect = _standard(rng.normal(size=levels))[cause] * rng.uniform(0.3, 2) + spread[cause] * draw_variable(rows, rng)
    return np.char.add("c", cause.astype(str)), effect


def number_to_category(rows: int, rng: np.random.Generator) -> Pair:
    cause = draw_variable(rows, rng)
    score = cause + rng.uniform(0.1, 1.5) * rng.logistic(size=rows) / 1.8
    edges = np.quantile(score, np.cumsum(rng.dirichlet(np.full(rng.integers(2, 6), 5)))[:-1])
    return cause, np.char.add("c", np.digitize(score, edges).astype(str))


def linear_gaussian(rows: int, rng: np.random.Generator) -> Pair:
    cause = rng.normal(size=rows)
    return cause, cause + rng.uniform(0.3, 2) * rng.normal(size=rows)


IDENTIFIABLE: tuple[Simulator, ...] = (
    *(additive, widening, post_nonlinear, untidy),
    *(whole_numbers, categories, category_to_number, number_to_category),
)
