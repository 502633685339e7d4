"""Random functions from causes to effects. Each is a random linear combination of terms of one kind."""

from typing import Literal

import numpy as np

Mechanism = Literal["linear", "polynomial", "rule", "smooth"]
_MIN_TERMS = 6
# Products and cubes are scaled down, so that they do not drown the linear terms.
_PRODUCT_SCALE = 0.7
_CUBE_SCALE = 0.1
# Thresholds stay near the middle of a column, so that few conditions hold always or never.
_THRESHOLD_DEVIATION = 0.6


def apply_random_mechanism(x: np.ndarray, outputs: int, mechanism: Mechanism, rng: np.random.Generator) -> np.ndarray:
    """Draw a function of this kind, and map `x` of shape (rows, columns) to shape (rows, outputs) with it."""
    count = max(_MIN_TERMS, 2 * outputs)
    if mechanism == "linear":
        terms = x
    elif mechanism == "polynomial":
        terms = _polynomial_terms(x, rng)
    elif mechanism == "rule":
        terms = _rule_terms(x, count, rng)
    else:
        terms = _smooth_terms(x, count, rng)
    coefficients = rng.normal(size=(terms.shape[1], outputs))
    return terms @ coefficients


def _polynomial_terms(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The columns, products of random pairs of them, and their cubes. The shape is (rows, 3 * columns)."""
    columns = x.shape[1]
    first, second = rng.integers(columns, size=(2, columns))
    products = _PRODUCT_SCALE * x[:, first] * x[:, second]
    cubes = _CUBE_SCALE * x**3
    return np.hstack([x, products, cubes])


def _rule_terms(x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Whether a random threshold is passed, and whether a second one is too. The shape is (rows, 2 * count)."""
    first_columns, second_columns = rng.integers(x.shape[1], size=(2, count))
    first_thresholds, second_thresholds = _THRESHOLD_DEVIATION * rng.normal(size=(2, count))
    first_holds = x[:, first_columns] > first_thresholds
    second_holds = x[:, second_columns] > second_thresholds
    return np.hstack([first_holds, first_holds & second_holds]).astype(float)


def _smooth_terms(x: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sine waves along random directions. The shape is (rows, count)."""
    columns = x.shape[1]
    directions = rng.normal(size=(columns, count))
    phases = rng.uniform(0, 2 * np.pi, count)
    return np.sin(x @ directions / np.sqrt(columns) + phases)
