"""The three kinds of label error in the paper's experiments."""

from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy import special, stats

from roca.checks.paper.noise import flip_labels
from roca.errors import InputError
from roca.seeding import stream

ErrorKind = Literal["symmetric", "pair", "instance"]


def add_label_errors(X: Any, y: Any, *, kind: ErrorKind, rate: float, seed: int = 0) -> np.ndarray:
    """A copy of `y` in which about `rate` of the labels are wrong.

    symmetric: a wrong label is any other class. pair: it is the next class in sorted order.
    instance: each row has its own rate, and its features choose the wrong class (Xia et al. 2020).
    """
    if kind not in get_args(ErrorKind) or not 0 <= rate <= 1:
        raise InputError(f"kind must be one of {', '.join(get_args(ErrorKind))}, and rate between 0 and 1.")
    names, codes = np.unique(np.asarray(y), return_inverse=True)
    if len(names) < 2:
        raise InputError("Label errors need at least two classes.")
    rng = stream(seed, "label errors")
    if kind == "symmetric" or rate == 0:
        return names[flip_labels(codes, np.full(len(codes), rate), len(names), rng)]
    if kind == "pair":
        return names[(codes + (rng.random(len(codes)) < rate)) % len(names)]
    rates = stats.truncnorm.rvs(-rate / 0.1, (1 - rate) / 0.1, rate, 0.1, size=len(codes), random_state=rng)
    x = pd.get_dummies(pd.DataFrame(X)).astype(float)
    x = ((x - x.mean()) / x.std()).fillna(0).to_numpy()
    attraction = np.empty((len(codes), len(names)))
    for code in range(len(names)):
        attraction[codes == code] = x[codes == code] @ rng.normal(size=(x.shape[1], len(names)))
    attraction[np.arange(len(codes)), codes] = -np.inf
    wrong = (special.softmax(attraction, axis=1).cumsum(axis=1) > rng.random((len(codes), 1))).argmax(axis=1)
    return names[np.where(rng.random(len(codes)) < rates, wrong, codes)]
