"""Simulate a change of the cause, the function or the noise, and see whether the comparison names that one part."""

import warnings
from dataclasses import dataclass
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import roca
from benchmarks.numbers.sets import LABEL, Split
from roca.runtime.seeding import stream
from roca.settings import Direction
from roca.simulate.features import draw_features, standardise
from roca.simulate.mechanisms import Mechanism, apply_random_mechanism

CHANGES = ("none", "cause", "function", "noise")
_DRAWS = {"tuning": 20, "held_out": 50}


@dataclass(frozen=True)
class Drawn:
    old: pd.DataFrame
    new: pd.DataFrame


def _function(causes: np.ndarray, outputs: int, rng: np.random.Generator) -> np.ndarray:
    return standardise(apply_random_mechanism(causes, outputs, rng.choice(get_args(Mechanism)), rng))


def draw(direction: Direction, change: str, rng: np.random.Generator) -> Drawn:
    rows = int(rng.choice([500, 1000, 2000]))
    columns = int(rng.choice([4, 8, 16]))
    is_new = (np.arange(2 * rows) >= rows)[:, None]
    features = rng.choice(["independent", "correlated", "clustered"])
    causes = (
        standardise(draw_features(features, 2 * rows, columns, rng))
        if direction == "causal"
        else rng.normal(size=(2 * rows, 1))
    )
    causes = rng.permutation(causes)
    if change == "cause":
        is_moved = np.arange(causes.shape[1]) < max(1, causes.shape[1] // 3)
        causes = causes + is_new * is_moved * rng.uniform(0.4, 1) * rng.choice([-1, 1], causes.shape[1])
    outputs = 1 if direction == "causal" else columns
    effects = _function(causes, outputs, rng)
    if change == "function":
        moves = [np.ones_like(effects), effects, _function(causes, outputs, rng)]
        effects = effects + is_new * rng.uniform(0.3, 0.7) * rng.choice([-1, 1]) * moves[rng.integers(len(moves))]
    noise = rng.uniform(0.25, 0.8) * [rng.normal, rng.logistic][rng.integers(2)](size=effects.shape) / 1.3
    if change == "noise":
        noise = noise * np.where(is_new, rng.choice([0.5, 1.5, 2, 3]), 1)
    x, y = (causes, (effects + noise)[:, 0]) if direction == "causal" else (effects + noise, causes[:, 0])
    # Half of the labels are like prices, whose noise grows with their size.
    y = np.exp(12 + y / 2) if rng.random() < 0.5 else 50 + 10 * y
    table = pd.DataFrame(x).add_prefix("x").assign(**{LABEL: y})
    return Drawn(table[:rows], table[rows:])


def _name(split: Split, direction: Direction, change: str, number: int) -> dict[str, object]:
    drawn = draw(direction, change, stream(0, f"{split}: {direction}, {change}", number))
    with warnings.catch_warnings(action="ignore"):
        found = roca.compare(drawn.old, drawn.new, LABEL, direction)
    named = [{"inputs": "cause", "labels": "cause"}.get(part, part) for part in found.readings[0].changed]
    return {
        "direction": direction,
        "change": change,
        "named rightly": (named or ["none"]) == [change],
        "rejected": found.decision == "reject",
        "named": " and ".join(named),
        "recommended": found.score and found.score.recommended,
    }


def measure_changes(split: Split) -> pd.DataFrame:
    cases = product(get_args(Direction), CHANGES, range(_DRAWS[split]))
    return pd.DataFrame(Parallel(n_jobs=-1)(delayed(_name)(split, *case) for case in cases))


def _correct(split: Split, number: int) -> dict[str, float]:
    from sklearn.ensemble import HistGradientBoostingRegressor

    drawn = draw("anticausal", "cause", stream(0, f"{split}: correction", number))
    x, truth = drawn.new.drop(columns=LABEL), drawn.new[LABEL].to_numpy()
    model = HistGradientBoostingRegressor(loss="absolute_error", max_iter=60, random_state=0)
    predicted = model.fit(drawn.old.drop(columns=LABEL), drawn.old[LABEL]).predict(x)
    found = roca.compare(drawn.old, x, LABEL, "anticausal")
    error = found.score.error
    if not error.correction:
        return {"corrected": 0.0}
    before, after = (np.abs(own - truth).mean() for own in (predicted, found.correct(predicted)))
    move = abs(np.median(truth) - drawn.old[LABEL].median())
    return {
        "corrected": 1.0,
        "error after, over before": after / before,
        "miss of the median, over its move": abs(error.new_labels[2] - np.median(truth)) / move,
    }


def measure_corrections(split: Split) -> pd.DataFrame:
    """Anticausal data whose labels have moved, and are not delivered. The model is the user's own."""
    return pd.DataFrame(Parallel(n_jobs=-1)(delayed(_correct)(split, number) for number in range(_DRAWS[split])))
