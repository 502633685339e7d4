"""The share of items that each way of agreeing gets right."""

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from crowdkit.aggregation import DawidSkene, MajorityVote
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler

import roca
from benchmarks.labels.cases import Crowd

_FOLDS = 5


def shares_right(crowd: Crowd) -> dict[str, float]:
    answers = crowd.answers.rename(columns={"item": "task", "labeller": "worker"})
    vote = MajorityVote().fit_predict(answers)[crowd.gold.index]
    ours = roca.consensus(crowd.answers, crowd.features).labels
    agreed = {
        "vote": vote,
        "Dawid-Skene": DawidSkene(n_iter=100).fit_predict(answers),
        "CROWDLAB": _crowdlab(crowd, vote),
        "RoCA, answers alone": roca.consensus(crowd.answers).labels["label"],
        "RoCA": ours["label"],
    }
    shares = {name: float((labels[crowd.gold.index] == crowd.gold).mean()) for name, labels in agreed.items()}
    is_wrong = ours["label"] != crowd.gold[ours.index]
    return shares | {
        "RoCA's mean probability": float(ours["probability"].mean()),
        "unsure items": float(ours["unsure"].mean()),
        "  among the wrong ones": float(ours["unsure"][is_wrong].mean()),
        "the model's interval covers the wrong items": _covers(crowd),
    }


def _covers(crowd: Crowd) -> float:
    rows = crowd.answers.join(crowd.features.assign(gold=crowd.gold), on="item")
    roles = {"item": "item", "labeller": "labeller", "gold": "gold"}
    errors = roca.find_label_errors(rows, label="label", roles=roles)
    return float(errors.interval[0] <= errors.gold.rate <= errors.interval[1]) if errors.interval else np.nan


def _crowdlab(crowd: Crowd, vote: pd.Series) -> pd.Series:
    """Its model is a logistic regression on the vote, with the penalty that cross-validation chooses."""
    classes = np.unique(crowd.answers["label"])
    features = crowd.features
    x = np.stack(features["text"]) if "text" in features else StandardScaler().fit_transform(pd.get_dummies(features))
    predicted = cross_val_predict(LogisticRegressionCV(max_iter=300), x, vote, cv=_FOLDS, method="predict_proba")
    coded = crowd.answers.assign(label=np.searchsorted(classes, crowd.answers["label"]))
    wide = coded.pivot_table("label", "item", "labeller", aggfunc="first").loc[crowd.gold.index]
    found = get_label_quality_multiannotator(wide, predicted, verbose=False)
    return pd.Series(classes[found["label_quality"]["consensus_label"].to_numpy(int)], crowd.gold.index)
