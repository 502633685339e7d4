"""Cleanlab, on out-of-sample probabilities from boosted trees or from logistic regression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

_FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
_SCORES = ("self_confidence", "normalized_margin")


@dataclass(frozen=True)
class Flags:
    # One for each of cleanlab's scores. Higher is more likely wrong.
    rankings: list[np.ndarray]
    is_flagged: np.ndarray


def on_table(features: pd.DataFrame, labels: np.ndarray) -> Flags:
    x = pd.get_dummies(features).to_numpy(float)
    return _flags(HistGradientBoostingClassifier(random_state=0), x, labels)


def on_embeddings(unit_vectors: np.ndarray, labels: np.ndarray, inverse_penalty: float) -> Flags:
    return _flags(LogisticRegression(C=inverse_penalty, max_iter=1000), unit_vectors, labels)


def _flags(model: BaseEstimator, x: np.ndarray, labels: np.ndarray) -> Flags:
    _, y = np.unique(labels, return_inverse=True)
    probabilities = cross_val_predict(model, x, y, cv=_FOLDS, method="predict_proba")
    rankings = [-get_label_quality_scores(y, probabilities, method=method) for method in _SCORES]
    return Flags(rankings, find_label_issues(y, probabilities, n_jobs=1))
