"""How well wrong numbers are ranked, beside cleanlab."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.regression.rank import get_label_quality_scores
from joblib import Parallel, delayed
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict

import roca
from benchmarks.numbers.sets import CODE, LABEL, Split, streams, tables
from roca.runtime.seeding import stream

_ROWS = 2500
_WRONG = 0.05

Spoiler = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _first_digits_exchanged(numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    texts = [f"{abs(number):e}" for number in numbers]
    return np.sign(numbers) * np.array([float(f"{text[2]}.{text[0]}{text[3:]}") for text in texts])


# RoCA's model knows the first two kinds, and none of the others.
SPOILERS: dict[str, Spoiler] = {
    "a slipped digit": lambda numbers, rng: numbers * rng.choice([10, 0.1], len(numbers)),
    "another row's": lambda numbers, rng: rng.permutation(numbers),
    "digits exchanged": _first_digits_exchanged,
    "noise of one deviation": lambda numbers, rng: numbers + rng.normal(0, numbers.std(), len(numbers)),
    "halved or doubled": lambda numbers, rng: numbers * rng.choice([2, 0.5], len(numbers)),
}


def measure_ranking(data: Path, split: Split) -> pd.DataFrame:
    sets = [*tables(data, split), *((name, pd.concat(periods)) for name, periods in streams(data, split))]
    by_set = Parallel(n_jobs=-1)(delayed(_rank)(name, table) for name, table in sets)
    return pd.DataFrame([row for rows in by_set for row in rows])


def _rank(name: str, table: pd.DataFrame) -> list[dict[str, object]]:
    rows = []
    table = table[table[LABEL].notna() & (table[LABEL] != CODE)]
    table = table.sample(min(_ROWS, len(table)), random_state=0).reset_index(drop=True)
    x, truth = table.drop(columns=LABEL), table[LABEL].to_numpy(float)
    for kind, spoil in SPOILERS.items():
        rng = stream(0, f"{name}: {kind}")
        y = np.where(rng.random(len(truth)) < _WRONG, spoil(truth, rng), truth)
        with warnings.catch_warnings(action="ignore"):
            ours = roca.find_label_errors(x, y, roles={LABEL: "numeric"}).rows["error_probability"].fillna(0)
            scores = {"RoCA": ours, **_by_cleanlab(x, y)}
        is_wrong = ~np.isclose(y, truth)
        rows.append(
            {"set": name, "kind": kind} | {by: average_precision_score(is_wrong, own) for by, own in scores.items()}
        )
    return rows


def _by_cleanlab(x: pd.DataFrame, y: np.ndarray) -> dict[str, np.ndarray]:
    """Both of its scores, on the held-out predictions of two good learners together."""
    encoded = pd.get_dummies(x).astype(float)
    encoded = encoded.fillna(encoded.median()).fillna(0).to_numpy()
    folds = KFold(5, shuffle=True, random_state=0)
    learners = (
        HistGradientBoostingRegressor(loss="absolute_error", max_iter=60, random_state=0),
        ExtraTreesRegressor(30, min_samples_leaf=3, max_features=0.5, random_state=0),
    )
    predicted = np.mean([cross_val_predict(learner, encoded, y, cv=folds) for learner in learners], axis=0)
    return {
        f"cleanlab, {method}": -get_label_quality_scores(y, predicted, method=method)
        for method in ("outre", "residual")
    }
