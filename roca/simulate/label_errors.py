"""The three kinds of label error in the paper's experiments."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from roca.checks.paper.noise import flip_labels
from roca.errors import InputError
from roca.runtime.seeding import stream

ErrorKind = Literal["symmetric", "pair", "instance"]
# How much the rows' own error rates vary about the overall rate.
_ROW_RATE_DEVIATION = 0.1


def add_label_errors(
    X: pd.DataFrame | ArrayLike, y: ArrayLike, *, kind: ErrorKind, rate: float, seed: int = 0
) -> np.ndarray:
    """Make a copy of the labels in which some are wrong.

    Parameters
    ----------
    X : DataFrame or array_like of shape (rows, columns)
        The features. Only the kind "instance" reads them.
    y : array_like of shape (rows,)
        The true labels, of at least two classes.
    kind : {"symmetric", "pair", "instance"}
        "symmetric": a wrong label is any other class. "pair": it is the next class in sorted order.
        "instance": each row has its own rate, and its features choose the wrong class (Xia et al. 2020).
    rate : float
        About this share of the labels is made wrong, from 0 to 1.
    seed : int
        Seeds the errors.

    Returns
    -------
    ndarray of shape (rows,)
        The labels with their errors.

    Raises
    ------
    InputError
        If the kind is unknown, the rate is out of its range, or there is only one class.

    Examples
    --------
    >>> from roca import simulate
    >>> X, y = simulate.causal(1000, classes=3)
    >>> noisy = simulate.add_label_errors(X, y, kind="symmetric", rate=0.2)
    >>> print((noisy != y).mean().round(1))
    0.2
    """
    if kind not in get_args(ErrorKind) or not 0 <= rate <= 1:
        raise InputError(f"kind must be one of {', '.join(get_args(ErrorKind))}, and rate between 0 and 1.")
    class_names, codes = np.unique(np.asarray(y), return_inverse=True)
    classes = len(class_names)
    if classes < 2:
        raise InputError("Label errors need at least two classes.")

    rng = stream(seed, "label errors")
    # A rate of 0 must change nothing, but the rows' own rates under "instance" would still lie above it.
    if kind == "symmetric" or rate == 0:
        noisy_codes = flip_labels(codes, np.full(len(codes), rate), classes, rng)
    elif kind == "pair":
        noisy_codes = _flip_to_next_class(codes, rate, classes, rng)
    else:
        noisy_codes = _flip_by_instance(X, codes, rate, classes, rng)
    return class_names[noisy_codes]


def _flip_to_next_class(codes: np.ndarray, rate: float, classes: int, rng: np.random.Generator) -> np.ndarray:
    """Flip each label at the same rate, to the next class. The last class goes to the first."""
    is_flipped = rng.random(len(codes)) < rate
    next_codes = (codes + 1) % classes
    return np.where(is_flipped, next_codes, codes)


def _flip_by_instance(
    X: pd.DataFrame | ArrayLike, codes: np.ndarray, rate: float, classes: int, rng: np.random.Generator
) -> np.ndarray:
    """Flip each label at a rate of its own, to a class that its features choose."""
    # Rates are cut off at 0 and 1, which SciPy wants in deviations from the mean.
    row_rates = stats.truncnorm.rvs(
        a=-rate / _ROW_RATE_DEVIATION,
        b=(1 - rate) / _ROW_RATE_DEVIATION,
        loc=rate,
        scale=_ROW_RATE_DEVIATION,
        size=len(codes),
        random_state=rng,
    )
    wrong_codes = _draw_wrong_classes(_encode(X), codes, classes, rng)
    is_flipped = rng.random(len(codes)) < row_rates
    return np.where(is_flipped, wrong_codes, codes)


def _encode(X: pd.DataFrame | ArrayLike) -> np.ndarray:
    """One-hot encode the categories and standardise every column. Missing values and constant columns become 0."""
    numbers = pd.get_dummies(pd.DataFrame(X)).astype(float)
    standardised = (numbers - numbers.mean()) / numbers.std()
    return standardised.fillna(0).to_numpy()


def _draw_wrong_classes(x: np.ndarray, codes: np.ndarray, classes: int, rng: np.random.Generator) -> np.ndarray:
    """Draw another class for each row, by a random linear model of its features. Each true class has its own model."""
    rows = len(codes)
    logits = np.empty((rows, classes))
    for code in range(classes):
        in_class = codes == code
        coefficients = rng.normal(size=(x.shape[1], classes))
        logits[in_class] = x[in_class] @ coefficients
    # The true class is never drawn.
    logits[np.arange(rows), codes] = -np.inf

    # Each row takes the first class at which its cumulative probability passes a uniform draw.
    cumulative = special.softmax(logits, axis=1).cumsum(axis=1)
    return (cumulative > rng.random((rows, 1))).argmax(axis=1)
