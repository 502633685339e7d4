"""Families of causal and anticausal data. Each function returns a DataFrame of features and an array of labels."""

from typing import get_args

import numpy as np
import pandas as pd

from roca.checks.calibrated.matching import labels_from_scores
from roca.errors import InputError
from roca.runtime.seeding import stream
from roca.simulate.features import LEVEL_NAMES, Features, draw_features, level_codes, standardise, to_frame
from roca.simulate.mechanisms import Mechanism, apply_random_mechanism

Simulated = tuple[pd.DataFrame, np.ndarray]
# The deviation of the noise on standardised scores, which blurs the borders between causal classes.
_SCORE_NOISE = 0.05
# The deviation of a row about the hidden position of its anticausal class.
_POSITION_NOISE = 0.1
# Keeps classes that the mechanism cannot tell apart from being divided by zero.
_MIN_CLASS_DISTANCE = 1e-12


def syn_causal(rows: int = 20_000, *, seed: int = 0) -> Simulated:
    """Draw the paper's synCausal: five standard normal columns, and a label cut from a polynomial of them.

    Parameters
    ----------
    rows : int
        The number of rows.
    seed : int
        Seeds the polynomial and the rows.

    Returns
    -------
    X : DataFrame of shape (rows, 5)
        The features, named x0, x1 and so on.
    y : ndarray of shape (rows,)
        The labels, 0 or 1.

    Examples
    --------
    >>> from roca import simulate
    >>> X, y = simulate.syn_causal(100)
    >>> X.shape
    (100, 5)
    """
    return causal(rows, mechanism="polynomial", seed=seed)


def syn_anticausal(rows: int = 20_000, *, seed: int = 0) -> Simulated:
    """Draw the paper's synAnticausal: the label comes first, and five columns are noisy polynomials of it.

    Parameters
    ----------
    rows : int
        The number of rows.
    seed : int
        Seeds the polynomial and the rows.

    Returns
    -------
    X : DataFrame of shape (rows, 5)
        The features, named x0, x1 and so on.
    y : ndarray of shape (rows,)
        The labels, 0 or 1.

    Examples
    --------
    >>> from roca import simulate
    >>> X, y = simulate.syn_anticausal(100)
    >>> X.shape
    (100, 5)
    """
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

    Parameters
    ----------
    rows, columns : int
        The shape of the features.
    classes : int
        The number of classes, from 2 to `rows`.
    features : {"independent", "correlated", "skewed", "heavy_tailed", "clustered", "categorical"}
        The distribution of the features.
    mechanism : {"linear", "polynomial", "rule", "smooth"}
        The kind of function that turns some of the columns into a score for each class.
    imbalance : float
        The size of the largest class over that of the smallest. Class 0 is the largest.
    seed : int
        Seeds the mechanism and the rows.

    Returns
    -------
    X : DataFrame of shape (rows, columns)
        The features, named x0, x1 and so on.
    y : ndarray of shape (rows,)
        The labels, from 0 to `classes - 1`.

    Raises
    ------
    InputError
        If a kind is unknown, or a number is out of its range.

    Examples
    --------
    >>> import numpy as np
    >>> from roca import simulate
    >>> X, y = simulate.causal(100, columns=3, mechanism="rule", imbalance=3)
    >>> list(X.columns)
    ['x0', 'x1', 'x2']
    >>> np.bincount(y)
    array([75, 25])
    """
    _check_kinds(features, mechanism)
    _check_sizes(rows=rows, columns=columns, classes=classes, imbalance=imbalance)
    x = draw_features(features, rows, columns, stream(seed, "features"))

    rng = stream(seed, "mechanism")
    causes = _choose_causes(x, rng)
    if features == "categorical":
        causes = _level_effects(causes, rng)
    scores = apply_random_mechanism(standardise(causes), classes, mechanism, rng)
    noisy_scores = standardise(scores) + _SCORE_NOISE * rng.normal(size=scores.shape)
    y = labels_from_scores(noisy_scores, _class_shares(classes, imbalance))
    return to_frame(x, features), y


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

    Parameters
    ----------
    rows, columns : int
        The shape of the features.
    classes : int
        The number of classes, from 2 to `rows`.
    features : {"independent", "correlated", "skewed", "heavy_tailed", "clustered", "categorical"}
        The distribution of the features within a class.
    mechanism : {"linear", "polynomial", "rule", "smooth"}
        The kind of function that turns a hidden position into features.
    imbalance : float
        The expected size of the largest class over that of the smallest. Class 0 is the largest.
    separation : float
        The typical distance between two classes, in deviations of the noise.
    seed : int
        Seeds the mechanism and the rows.

    Returns
    -------
    X : DataFrame of shape (rows, columns)
        The features, named x0, x1 and so on.
    y : ndarray of shape (rows,)
        The labels, from 0 to `classes - 1`.

    Raises
    ------
    InputError
        If a kind is unknown, or a number is out of its range.

    Examples
    --------
    >>> import numpy as np
    >>> from roca import simulate
    >>> X, y = simulate.anticausal(100, columns=8, classes=3, separation=2.0)
    >>> X.shape
    (100, 8)
    >>> np.unique(y)
    array([0, 1, 2])
    """
    _check_kinds(features, mechanism)
    _check_sizes(rows=rows, columns=columns, classes=classes, imbalance=imbalance)
    shares = _class_shares(classes, imbalance)
    y = stream(seed, "labels").choice(classes, rows, p=shares)

    rng = stream(seed, "mechanism")
    class_positions = rng.normal(size=(classes, columns))
    positions = class_positions[y] + _POSITION_NOISE * rng.normal(size=(rows, columns))
    signal = apply_random_mechanism(positions, columns, mechanism, rng)
    signal = _scale_to_separation(signal, shares, separation)

    noise_rng = stream(seed, "features")
    if features == "skewed":
        # Skewed after the signal is added, so that each class is log-normal.
        x = np.exp(signal + draw_features("independent", rows, columns, noise_rng))
    else:
        x = signal + draw_features(features, rows, columns, noise_rng)
    return to_frame(x, features), y


def _check_kinds(features: str, mechanism: str) -> None:
    for value, kinds in ((features, get_args(Features)), (mechanism, get_args(Mechanism))):
        if value not in kinds:
            raise InputError(f"{value!r} is not one of {', '.join(kinds)}.")


def _check_sizes(*, rows: int, columns: int, classes: int, imbalance: float) -> None:
    if not (2 <= classes <= rows and columns >= 1 and imbalance >= 1):
        raise InputError("A simulation needs 2 <= classes <= rows, columns >= 1 and imbalance >= 1.")


def _class_shares(classes: int, imbalance: float) -> np.ndarray:
    """The share of each class, falling geometrically from the first to the last."""
    sizes = np.geomspace(imbalance, 1, classes)
    return sizes / sizes.sum()


def _choose_causes(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Choose at random the columns that the label depends on: at least two, if there are two."""
    columns = x.shape[1]
    order = rng.permutation(columns)
    count = rng.integers(min(2, columns), columns + 1)
    return x[:, order[:count]]


def _level_effects(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Replace each number by a random effect of its level in its column, so that the levels have no order."""
    columns = x.shape[1]
    effects = rng.normal(size=(len(LEVEL_NAMES), columns))
    return effects[level_codes(x), np.arange(columns)]


def _scale_to_separation(signal: np.ndarray, shares: np.ndarray, separation: float) -> np.ndarray:
    """Centre the signal, and scale it so that rows of different classes typically lie `separation` apart."""
    mean_squared_distance = 2 * signal.var(axis=0).sum()
    # Rows of one class all but coincide, so the distance comes from the pairs of rows whose classes differ.
    chance_of_different_classes = 1 - shares @ shares
    class_distance = np.sqrt(mean_squared_distance / chance_of_different_classes)
    return (signal - signal.mean(axis=0)) * separation / max(class_distance, _MIN_CLASS_DISTANCE)
