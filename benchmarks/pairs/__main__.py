"""python -m benchmarks.pairs fit | [FOLDER OF THE TÜBINGEN PAIRS]

`fit` writes the weights of the evidence, from simulations alone. Without it, other simulations are scored.
"""

import json
import sys
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression

import roca
from benchmarks.pairs import simulated
from roca.findings.certainty import certainty
from roca.pairs.direction import measure_pair
from roca.runtime.seeding import stream

Outcome = Literal["right", "wrong", "undecided"]
CREDIT: dict[Outcome, float] = {"right": 1, "undecided": 0.5, "wrong": 0}

WEIGHTS = Path(__file__).parents[2] / "roca/pairs/weights.json"
ROWS = (300, 500, 1000, 2000)
# Of each simulator.
FITTED_PAIRS = 200
SCORED_PAIRS = 200
# Real pairs are untidy, so those weigh as much as the three kinds that a model fits.
UNTIDY_WEIGHT = 3
# No weak evidence states more.
WEAK = 0.7
LOCALISING_TRIALS = 20
LOCALISING_ROWS = 2000


def draw(simulator: simulated.Simulator, purpose: str, number: int) -> simulated.Pair:
    rng = stream(0, f"{purpose}: {simulator.__name__}", number)
    return simulator(int(rng.choice(ROWS)), rng)


def _figures(simulator: simulated.Simulator, number: int) -> dict[str, float]:
    evidence, _ = measure_pair(*draw(simulator, "fitting", number), seed=0)
    return {} if evidence.obstacle else evidence.figures | {"hint": evidence.hint or 0}


def fit_weights() -> None:
    """A logistic regression without an intercept, on each pair and its mirror image."""
    cases = list(product(simulated.IDENTIFIABLE, range(FITTED_PAIRS)))
    figures = pd.DataFrame(Parallel(n_jobs=-1)(delayed(_figures)(*case) for case in cases)).fillna(0)
    weights = [UNTIDY_WEIGHT if simulator is simulated.untidy else 1 for simulator, _ in cases]
    fitted = {}
    for own in (figures.drop(columns="hint"), figures[["hint"]]):
        regression = LogisticRegression(C=0.1, fit_intercept=False)
        regression.fit(pd.concat([own, -own]), np.repeat([1, 0], len(cases)), sample_weight=weights * 2)
        fitted |= zip(own, regression.coef_[0].round(3), strict=True)
    WEIGHTS.write_text(json.dumps(fitted, indent=1) + "\n")


def judge(cause: np.ndarray, effect: np.ndarray, is_swapped: bool) -> tuple[Outcome, float]:
    """Mark the answer, and give the certainty that it states."""
    found = roca.infer_direction(effect, cause) if is_swapped else roca.infer_direction(cause, effect)
    if found.direction == "undecided":
        return "undecided", certainty(found.probability)
    return "right" if (found.direction == "y->x") == is_swapped else "wrong", certainty(found.probability)


def score_simulations() -> None:
    for simulator in (*simulated.IDENTIFIABLE, simulated.textbook_post_nonlinear, simulated.linear_gaussian):
        pairs = (draw(simulator, "scoring", number) for number in range(SCORED_PAIRS))
        marks = Parallel(n_jobs=-1)(delayed(judge)(*pair, number % 2 == 1) for number, pair in enumerate(pairs))
        sure = Counter(outcome for outcome, stated in marks if stated > WEAK)
        print(f"{simulator.__name__}:", dict(Counter(outcome for outcome, _ in marks)), "of which sure:", dict(sure))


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


def tuebingen(folder: Path, rng: np.random.Generator) -> None:
    """Print the outcomes on the Tübingen pairs, and their score by the collection's own weights."""
    points = pd.read_parquet(folder / "tuebingen.parquet")
    pairs = pd.read_parquet(folder / "tuebingen_meta.parquet")
    marks = []
    for pair in pairs.itertuples():
        columns = ["x", "y"] if pair.direction == "x->y" else ["y", "x"]
        marks.append(judge(*points.loc[points["pair_id"] == pair.pair_id, columns].to_numpy().T, rng.random() < 0.5))
    outcomes, stated = zip(*marks, strict=True)
    score = np.average([CREDIT[outcome] for outcome in outcomes], weights=pairs["weight"])
    print(f"Tübingen: {dict(Counter(outcomes))}, weighted {score:.1%} with undecided counting half")
    print(pd.crosstab(pd.cut(stated, [0, 0.6, WEAK, 1]), np.array(outcomes), rownames=["stated"], colnames=[""]))


def main(*arguments: str) -> None:
    if arguments == ("fit",):
        fit_weights()
        return
    rng = np.random.default_rng(0)
    score_simulations()
    changed_noise(old_variance=1, new_variance=2, rng=rng)
    changed_noise(old_variance=2, new_variance=1, rng=rng)
    for path in arguments:
        tuebingen(Path(path), rng)


if __name__ == "__main__":
    main(*sys.argv[1:])
