"""Fit the model on the table of figures, and cross-validate that fit."""

import zlib
from collections.abc import Iterator
from dataclasses import fields

import numpy as np
import pandas as pd
import scipy
from sklearn.linear_model import LogisticRegression

from roca.checks.calibrated.reach import MIN_LEARNABILITY, MIN_MINORITY_ROWS, Reach
from roca.checks.calibrated.uncut import FIGURE as UNCUT
from roca.learning.direction_model import FENCE, DirectionModel, Term

FOLDS = 10
_INVERSE_PENALTY = 0.05
# By the kind of case. The other kinds weigh 1.
_WEIGHTS = {
    "real": 2.0,
    "number, real": 2.0,
    "control": 1.5,
    "control, aligned causes": 0.7,
    "graph": 0.25,
    "simulated": 0.5,
    "simulated, varied": 0.5,
    "simulated, rare class": 1.5,
}
_REACH = [field.name for field in fields(Reach)]
_NOT_FIGURES = ["family", "name", "kind", "truth", *_REACH]
_MOST_WEIGHT_OF_UNCUT = 2
_DECIMALS = 4


def fit(table: pd.DataFrame) -> DirectionModel:
    """Cases that the model has no say on are left out."""
    table = table[(table["learnability"] >= MIN_LEARNABILITY) & (table["minority_rows"] >= MIN_MINORITY_ROWS)]
    is_number = table["kind"].str.startswith("number")
    model = _fit_classes(table[~is_number])
    uncut = Term(mean=0, deviation=1, weight=_weight_of_uncut(table[is_number], model))
    return model.model_copy(update={"terms": model.terms | {UNCUT: uncut}})


def _weight_of_uncut(numbers: pd.DataFrame, model: DirectionModel) -> float:
    """It has no intercept, since that a label is a number must not hint at a direction."""
    of_thirds = np.array([model.log_odds(case) for case in numbers.to_dict("records")])
    signs = np.where(numbers["truth"] == "anticausal", 1, -1)
    weights = _weights(numbers)

    def loss(weight: float) -> float:
        log_odds = of_thirds + weight * numbers[UNCUT].clip(-FENCE, FENCE)
        return weights @ np.logaddexp(0, -signs * log_odds)

    return round(scipy.optimize.minimize_scalar(loss, bounds=(0, _MOST_WEIGHT_OF_UNCUT)).x, _DECIMALS)


def _fit_classes(table: pd.DataFrame) -> DirectionModel:
    figures = table.drop(columns=[*_NOT_FIGURES, UNCUT])
    means = figures.mean().round(_DECIMALS)
    deviations = figures.std().round(_DECIMALS)
    standardised = ((figures - means) / deviations).clip(-FENCE, FENCE)
    regression = LogisticRegression(C=_INVERSE_PENALTY, solver="newton-cholesky", tol=1e-8)
    regression.fit(standardised, table["truth"] == "anticausal", sample_weight=_weights(table))
    weights = regression.coef_[0].round(_DECIMALS)
    terms = {
        name: Term(mean=means[name], deviation=deviations[name], weight=weight)
        for name, weight in zip(figures, weights, strict=True)
    }
    return DirectionModel(intercept=regression.intercept_[0].round(_DECIMALS), terms=terms)


def _weights(table: pd.DataFrame) -> pd.Series:
    """Both directions weigh the same, among simulations and among real rows, so that neither kind hints at one."""
    weights = table["kind"].map(_WEIGHTS).fillna(1.0)
    is_simulated = table["kind"].str.contains("simulated")
    of_origin = weights.groupby(is_simulated).transform("sum")
    of_direction = weights.groupby([is_simulated, table["truth"]]).transform("sum")
    return weights * of_origin / (2 * of_direction)


def folds(table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, DirectionModel]]:
    """Each fold's cases, with the model that was fitted on all others."""
    numbers = table["family"].map(lambda family: zlib.crc32(family.encode()) % FOLDS)
    for number in range(FOLDS):
        yield table[numbers == number], fit(table[numbers != number])


def probabilities(table: pd.DataFrame, model: DirectionModel) -> pd.Series:
    """What an audit with this model would state for each case. NaN where it would find no signal."""
    stated = []
    for case in table.to_dict("records"):
        reach = Reach(**{name: case[name] for name in _REACH})
        stated.append(reach.anticausal_probability(model.log_odds(case)))
    return pd.Series(np.array(stated, float), index=table.index)
