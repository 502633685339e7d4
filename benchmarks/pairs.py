"""How well the cause-effect models do: python -m benchmarks.pairs [FOLDER OF THE TÜBINGEN PAIRS]"""

import sys
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import roca

FUNCTIONS = (lambda c: c**3, lambda c: np.sin(2 * c) + c, np.exp, lambda c: np.tanh(2 * c), np.square)
NOISES = (lambda r, n: r.normal(size=n), lambda r, n: r.uniform(-1, 1, n), lambda r, n: r.laplace(size=n))


def judged(cause: np.ndarray, effect: np.ndarray, rng: np.random.Generator) -> str:
    swapped = rng.random() < 0.5
    answer = roca.infer_direction(*((effect, cause) if swapped else (cause, effect))).direction
    return answer if answer == "undecided" else "right" if (answer == "y->x") == swapped else "wrong"


def simulated(rng: np.random.Generator) -> None:
    nonlinear = Counter()
    for function, noise, draw in product(FUNCTIONS, NOISES, range(6)):
        cause = rng.uniform(-2, 2, 500) if draw % 2 else rng.normal(size=500)
        signal, errors = function(cause), noise(rng, 500)
        nonlinear[judged(cause, signal + 0.5 * signal.std() * errors / errors.std(), rng)] += 1
    print("Nonlinear pairs:", dict(nonlinear))
    causes = rng.normal(size=(50, 500))
    print("Linear Gaussian:", dict(Counter(judged(c, c + rng.normal(size=500), rng) for c in causes)))
    for before, after in ((1, 2), (2, 1)):
        answers = Counter()
        for _ in range(20):
            old, new = rng.uniform(-1, 1, (2, 2000))
            model = roca.pairs.fit_additive_noise(old, old + rng.normal(0, before**0.5, 2000), method="least_squares")
            answers[roca.pairs.localise_change(model, new + rng.normal(0, after**0.5, 2000)).change] += 1
        print(f"Noise variance {before} to {after}:", dict(answers))


def tuebingen(folder: Path, rng: np.random.Generator) -> None:
    points, meta = (pd.read_parquet(folder / f"{name}.parquet") for name in ("tuebingen", "tuebingen_meta"))
    outcomes = []
    for pair in meta.itertuples():
        columns = points.loc[points["pair_id"] == pair.pair_id, ["x", "y"]].to_numpy().T
        outcomes.append(judged(*(columns if pair.direction == "x->y" else columns[::-1]), rng))
    score = np.average([{"right": 1, "undecided": 0.5, "wrong": 0}[o] for o in outcomes], weights=meta["weight"])
    print(f"Tübingen: {dict(Counter(outcomes))}, weighted {score:.1%} with undecided counting half")


if __name__ == "__main__":
    simulated(np.random.default_rng(0))
    for path in sys.argv[1:]:
        tuebingen(Path(path), np.random.default_rng(0))
