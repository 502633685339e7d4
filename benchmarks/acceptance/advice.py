"""Carry out each option with another learner than RoCA's, and score it on rows that RoCA has not seen."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.acceptance.cases import Case
from benchmarks.acceptance.faults import LABEL, LABELLER

MIN_UNSEEN_ROWS = 200
MAX_UNSEEN_ROWS = 5000


def regret(case: Case) -> dict[str, float]:
    """The accuracy that each option loses against the best."""
    old = pd.concat(case.earlier)
    unseen = case.unseen[:MAX_UNSEEN_ROWS]
    everything = pd.concat([old, case.new, unseen])
    x = pd.get_dummies(everything.drop(columns=[LABEL, LABELLER])).to_numpy(float)
    y = everything[LABEL].to_numpy(str)
    known = len(old) + len(case.new)

    def fitted(rows: int) -> RandomForestClassifier:
        return RandomForestClassifier(min_samples_leaf=2, random_state=0).fit(x[:rows], y[:rows])

    model = fitted(len(old))
    probabilities = model.predict_proba(x[known:])
    ratios = case.new[LABEL].value_counts(normalize=True) / old[LABEL].value_counts(normalize=True)
    corrected = probabilities * ratios.reindex(model.classes_).fillna(0).to_numpy()
    predictions = {
        "keep": model.classes_[probabilities.argmax(axis=1)],
        "correct": model.classes_[corrected.argmax(axis=1)],
        "retrain": fitted(known).predict(x[known:]),
    }
    accuracies = {action: float(np.mean(predicted == y[known:])) for action, predicted in predictions.items()}
    return {action: max(accuracies.values()) - accuracy for action, accuracy in accuracies.items()}
