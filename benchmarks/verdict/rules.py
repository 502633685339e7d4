"""Label given rows by rules that the surrogates do not know. Such labels are causal, whatever the rows."""

import numpy as np
import pandas as pd
import scipy

from roca.checks.calibrated.matching import labels_from_scores
from roca.simulate.features import standardise
from roca.simulate.mechanisms import Mechanism, apply_random_mechanism

UNKNOWN_MECHANISMS: tuple[Mechanism, ...] = ("polynomial", "rule", "smooth")
# The deviations of the noise on a standardised score.
_NOISES = (0.05, 0.3, 0.7, 1.2)
_MOST_CAUSES = 30
_CLIP = 4


def as_numbers(features: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """One standardised column for each that varies. Each category has a random effect."""
    columns = []
    for _, column in features.items():
        if pd.api.types.is_numeric_dtype(column):
            values = column.astype(float).fillna(column.astype(float).median()).to_numpy()
        else:
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            values = rng.normal(size=len(levels))[codes]
        if np.ptp(values) > 0:
            columns.append(values)
    return np.clip(standardise(np.column_stack(columns)), -_CLIP, _CLIP)


def cut(score: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.digitize(score, np.quantile(score, np.cumsum(shares)[:-1]))


def _with_noise(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return standardise(scores) + rng.choice(_NOISES) * rng.normal(size=scores.shape)


def some_columns(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    most = min(x.shape[1], _MOST_CAUSES)
    return x[:, rng.permutation(x.shape[1])[: rng.integers(min(2, most), most + 1)]]


def label_by_rule(x: np.ndarray, shares: np.ndarray, mechanism: Mechanism, rng: np.random.Generator) -> np.ndarray:
    """Half of the rules score each class, and the others cut one score."""
    causes = some_columns(x, rng)
    if rng.random() < 0.5:
        return labels_from_scores(_with_noise(apply_random_mechanism(causes, len(shares), mechanism, rng), rng), shares)
    return cut(_with_noise(apply_random_mechanism(causes, 1, mechanism, rng)[:, 0], rng), shares)


def label_by_aligned_causes(x: np.ndarray, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As with a price: each cause pushes the way that the columns' first principal component goes."""
    causes = some_columns(x, rng)
    _, axes = scipy.linalg.eigh(causes.T @ causes)
    weights = np.sign(axes[:, -1]) * rng.exponential(size=causes.shape[1])
    return cut(_with_noise(causes @ weights, rng), shares)
