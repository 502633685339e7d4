"""How well the cause-effect models do: python -m benchmarks.pairs [FOLDER OF THE TÜBINGEN PAIRS]"""

import sys
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

import roca

Outcome = Literal["right", "wrong", "undecided"]
CREDIT: dict[Outcome, float] = {"right": 1, "undecided": 0.5, "wrong": 0}

FUNCTIONS = (
    lambda cause: cause**3,
    lambda cause: np.sin(2 * cause) + cause,
    np.exp,
    lambda cause: np.tanh(2 * cause),
    np.square,
)
NOISES = (
    lambda rng, rows: rng.normal(size=rows),
    lambda rng, rows: rng.uniform(-1, 1, rows),
    lambda rng, rows: rng.laplace(size=rows),
)
# The deviation of a nonlinear pair's noise, over that of its signal.
NOISE_TO_SIGNAL = 0.5
# Of each function with each noise.
REPEATS = 6
LINEAR_PAIRS = 50
DIRECTION_ROWS = 500
LOCALISING_TRIALS = 20
LOCALISING_ROWS = 2000


def judge(cause: np.ndarray, effect: np.ndarray, rng: np.random.Generator) -> Outcome:
    """Ask for the direction with the two columns in random order, and mark the answer."""
    if rng.random() < 0.5:
        answer = roca.infer_direction(effect, cause).direction
        truth = "y->x"
    else:
        answer = roca.infer_direction(cause, effect).direction
        truth = "x->y"
    if answer == "undecided":
        return "undecided"
    return "right" if answer == truth else "wrong"


def nonlinear_pairs(rng: np.random.Generator) -> None:
    """Print the outcomes on pairs whose direction can be identified. The causes are normal and uniform in turn."""
    outcomes = Counter()
    for function, draw_noise, repeat in product(FUNCTIONS, NOISES, range(REPEATS)):
        is_normal = repeat % 2 == 0
        cause = rng.normal(size=DIRECTION_ROWS) if is_normal else rng.uniform(-2, 2, DIRECTION_ROWS)
        signal = function(cause)
        noise = draw_noise(rng, DIRECTION_ROWS)
        effect = signal + NOISE_TO_SIGNAL * signal.std() * noise / noise.std()
        outcomes[judge(cause, effect, rng)] += 1
    print("Nonlinear pairs:", dict(outcomes))


def linear_gaussian_pairs(rng: np.random.Generator) -> None:
    """Print the outcomes on pairs whose direction cannot be identified, so that all should be undecided."""
    outcomes = Counter()
    for cause in rng.normal(size=(LINEAR_PAIRS, DIRECTION_ROWS)):
        effect = cause + rng.normal(size=DIRECTION_ROWS)
        outcomes[judge(cause, effect, rng)] += 1
    print("Linear Gaussian:", dict(outcomes))


def changed_noise(old_variance: float, new_variance: float, rng: np.random.Generator) -> None:
    """Print where `localise_change` puts a change in the noise's variance, as in the paper's examples."""
    answers = Counter()
    for _ in range(LOCALISING_TRIALS):
        old_causes, new_causes = rng.uniform(-1, 1, (2, LOCALISING_ROWS))
        old_effects = old_causes + rng.normal(0, old_variance**0.5, LOCALISING_ROWS)
        new_effects = new_causes + rng.normal(0, new_variance**0.5, LOCALISING_ROWS)
        model = roca.pairs.fit_additive_noise(old_causes, old_effects, method="least_squares")
        answers[roca.pairs.localise_change(model, new_effects).change] += 1
    print(f"Noise variance {old_variance} to {new_variance}:", dict(answers))


def simulated(rng: np.random.Generator) -> None:
    """Print the results on all the simulated data."""
    nonlinear_pairs(rng)
    linear_gaussian_pairs(rng)
    changed_noise(old_variance=1, new_variance=2, rng=rng)
    changed_noise(old_variance=2, new_variance=1, rng=rng)


def tuebingen(folder: Path, rng: np.random.Generator) -> None:
    """Print the outcomes on the Tübingen pairs, and their score by the collection's own weights."""
    points = pd.read_parquet(folder / "tuebingen.parquet")
    pairs = pd.read_parquet(folder / "tuebingen_meta.parquet")
    outcomes = []
    for pair in pairs.itertuples():
        x, y = points.loc[points["pair_id"] == pair.pair_id, ["x", "y"]].to_numpy().T
        if pair.direction == "x->y":
            outcomes.append(judge(cause=x, effect=y, rng=rng))
        else:
            outcomes.append(judge(cause=y, effect=x, rng=rng))
    score = np.average([CREDIT[outcome] for outcome in outcomes], weights=pairs["weight"])
    print(f"Tübingen: {dict(Counter(outcomes))}, weighted {score:.1%} with undecided counting half")


if __name__ == "__main__":
    simulated(np.random.default_rng(0))
    for path in sys.argv[1:]:
        tuebingen(Path(path), np.random.default_rng(0))
