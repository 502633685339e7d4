"""Ways to spoil simulated data, each of which probes a weak spot of the tests."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from roca.simulate.families import Simulated

# Takes features (rows, columns), labels (rows,) and a generator.
Spoiler = Callable[[pd.DataFrame, np.ndarray, np.random.Generator], Simulated]

# Rare, but large enough to dominate any distance.
_OUTLIER_SHARE = 0.003
_OUTLIER_SCALE = 1e4
_COPIES_PER_ROW = 5


def _add_outliers(x: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Simulated:
    is_outlier = rng.random(x.shape) < _OUTLIER_SHARE
    outliers = _OUTLIER_SCALE * rng.normal(size=x.shape)
    return x.mask(is_outlier, outliers), y


def _copy_rows(x: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Simulated:
    """Draw all rows, with replacement, from the first few."""
    rows = rng.integers(len(y) // _COPIES_PER_ROW, size=len(y))
    return x.iloc[rows], y[rows]


def _make_log_normal(x: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Simulated:
    return np.exp(2 * x), y


def _make_cauchy(x: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Simulated:
    """Pass each column's ranks through the Cauchy distribution's quantile function."""
    uniform = x.rank() / (len(x) + 1)
    return np.tan(np.pi * (uniform - 0.5)), y


def _leak_label(x: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Simulated:
    return x.assign(copy=y), y


SPOILERS: dict[str, Spoiler] = {
    "outliers": _add_outliers,
    "copies": _copy_rows,
    "log-normal": _make_log_normal,
    "cauchy": _make_cauchy,
    "label copy": _leak_label,
}
