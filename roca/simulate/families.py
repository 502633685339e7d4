"""Families of causal and anticausal data. Each function returns a DataFrame of features and an array of labels."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from roca.checks.calibrated.matching import labels_from_scores
from roca.errors import InputError
from roca.seeding import stream

Features = Literal["independent", "correlated", "skewed", "heavy_tailed", "clustered", "categorical"]
Mechanism = Literal["linear", "polynomial", "rule", "smooth"]
Simulated = tuple[pd.DataFrame, np.ndarray]
_LEVELS = np.array(list("abcd"))


def syn_causal(rows: int = 20_000, *, seed: int = 0) -> Simulated:
    """The paper's synCausal: five standard normal columns, and a label cut from a polynomial of them."""
    return causal(rows, mechanism="polynomial", seed=seed)


def syn_anticausal(rows: int = 20_000, *, seed: int = 0) -> Simulated:
    """The paper's synAnticausal: the label comes first, and five columns are noisy polynomials of it."""
    return anticausal(rows, mechanism="polynomial", seed=seed)


def causal(
    rows: int = 5000,
    *,
    columns: int = 5,
    classes: int = 2,
    features: Features = "independent",
    mechanism: Mechanism = "linear",
    imbalance: float = 1.0,
    seed: int = 0,
) -> Simulated:
    """Draw the features, then label them by a mechanism drawn without regard to them.

    `imbalance` is the size of the largest class over that of the smallest.
    """
    shares = _class_shares(rows, columns, classes, features, mechanism, imbalance)
    x = _draw(features, rows, columns, stream(seed, "features"))
    rng = stream(seed, "mechanism")
    inputs = x[:, rng.permutation(columns)[: rng.integers(min(2, columns), columns + 1)]]
    if features == "categorical":
        # Each level gets an effect of its own, so the levels have no order.
        inputs = rng.normal(size=(len(_LEVELS), inputs.shape[1]))[_levels(inputs), np.arange(inputs.shape[1])]
    scores = _respond(_standard(inputs), classes, mechanism, rng)
    scores = _standard(scores) + 0.05 * rng.normal(size=scores.shape)
    return _frame(x, features), labels_from_scores(scores, shares)


def anticausal(
    rows: int = 5000,
    *,
    columns: int = 5,
    classes: int = 2,
    features: Features = "independent",
    mechanism: Mechanism = "linear",
    imbalance: float = 1.0,
    separation: float = 4.0,
    seed: int = 0,
) -> Simulated:
    """Draw the labels, then give each class a hidden position that the mechanism turns into features.

    `separation` is the typical distance between two classes, in deviations of the noise.
    """
    shares = _class_shares(rows, columns, classes, features, mechanism, imbalance)
    y = stream(seed, "labels").choice(classes, rows, p=shares)
    rng = stream(seed, "mechanism")
    hidden = rng.normal(size=(classes, columns))[y] + 0.1 * rng.normal(size=(rows, columns))
    effect = _respond(hidden, columns, mechanism, rng)
    spread = np.sqrt(2 * effect.var(axis=0).sum() / (1 - shares @ shares))
    effect = (effect - effect.mean(axis=0)) * separation / max(spread, 1e-12)
    noise = _draw("independent" if features == "skewed" else features, rows, columns, stream(seed, "features"))
    x = np.exp(effect + noise) if features == "skewed" else effect + noise
    return _frame(x, features), y


def _class_shares(rows: int, columns: int, classes: int, features: str, mechanism: str, imbalance: float) -> np.ndarray:
    for value, kinds in ((features, get_args(Features)), (mechanism, get_args(Mechanism))):
        if value not in kinds:
            raise InputError(f"{value!r} is not one of {', '.join(kinds)}.")
    if not (2 <= classes <= rows and columns >= 1 and imbalance >= 1):
        raise InputError("A simulation needs 2 <= classes <= rows, columns >= 1 and imbalance >= 1.")
    sizes = np.geomspace(imbalance, 1, classes)
    return sizes / sizes.sum()


def _draw(features: Features, rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    mixing, centres = rng.normal(size=(columns, columns)), rng.normal(size=(rng.integers(3, 9), columns))
    x = rng.normal(size=(rows, columns))
    if features == "correlated":
        return _standard(x @ (mixing / np.sqrt(np.arange(1, columns + 1))[:, None]))
    if features == "skewed":
        return np.exp(x)
    if features == "heavy_tailed":
        return rng.standard_t(3, size=(rows, columns))
    if features == "clustered":
        return _standard(x + 1.5 * centres[rng.integers(len(centres), size=rows)])
    return x


def _respond(x: np.ndarray, outputs: int, mechanism: Mechanism, rng: np.random.Generator) -> np.ndarray:
    width = x.shape[1]
    terms = max(6, 2 * outputs)
    if mechanism == "linear":
        basis = x
    elif mechanism == "polynomial":
        first, second = rng.integers(width, size=(2, width))
        basis = np.hstack([x, 0.7 * x[:, first] * x[:, second], 0.1 * x**3])
    elif mechanism == "rule":
        tested, thresholds = rng.integers(width, size=(2, terms)), 0.6 * rng.normal(size=(2, terms))
        holds = x[:, tested] > thresholds
        basis = np.hstack([holds[:, 0], holds[:, 0] & holds[:, 1]]).astype(float)
    else:
        basis = np.sin(x @ rng.normal(size=(width, terms)) / np.sqrt(width) + rng.uniform(0, 2 * np.pi, terms))
    return basis @ rng.normal(size=(basis.shape[1], outputs))


def _standard(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-12)


def _levels(x: np.ndarray) -> np.ndarray:
    return np.digitize(x, [-0.8, 0.0, 0.6])


def _frame(x: np.ndarray, features: Features) -> pd.DataFrame:
    values = _LEVELS[_levels(x)] if features == "categorical" else x
    return pd.DataFrame(values, columns=[f"x{i}" for i in range(x.shape[1])])
