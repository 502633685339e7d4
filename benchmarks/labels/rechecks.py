"""Draw many re-checks of one delivery, with the true labels for answers."""

from dataclasses import asdict, dataclass

import numpy as np
from threadpoolctl import threadpool_limits

import roca
from benchmarks.label_errors.cases import Case
from roca.recheck.design import Design
from roca.recheck.sample import RecheckSample

ROWS = 150
_DRAWS = 1000
_ROUNDS = 4
_Z95 = 1.96
_RIGHT = "right"


@dataclass(frozen=True)
class Draws:
    """Each is a mean over the draws."""

    covered: float
    # Against the normal interval of a uniform sample: as it is usually given, and with the finite-population factor.
    width: float
    width_in_population: float
    # These follow further rounds to their end, with the limit at the true rate, where a wrong breach is likeliest.
    covered_at_end: float
    breached: float
    # And with the limit just below the true rate.
    wrongly_met: float


def draw_many(probability: np.ndarray, is_wrong: np.ndarray, draws: int, rounds: int) -> Draws:
    rate = float(is_wrong.mean())
    rows = len(is_wrong)
    outcomes = []
    for seed in range(draws):
        design, order = Design.draw(probability, ROWS, rows, np.random.default_rng(seed))
        truth = np.where(is_wrong[order], "other", _RIGHT)
        sample = RecheckSample(design, [_RIGHT, "other"], [_RIGHT] * rows, [None] * rows, seed)
        intervals = []
        for size in design.sizes[:rounds]:
            sample = sample.with_answers(dict(enumerate(truth[:size].tolist())))
            intervals.append(sample.interval)
        low, high = np.array(intervals).T
        # Each interval lies within the one before, so a miss in any round is a miss whenever the checker stops.
        is_above, is_below = (low > rate + 1e-12).any(), (high < rate - 1e-12).any()
        is_first_covered = low[0] - 1e-12 <= rate <= high[0] + 1e-12
        outcomes.append((is_first_covered, high[0] - low[0], not (is_above or is_below), is_above, is_below))
    covered, width, covered_at_end, breached, wrongly_met = np.mean(outcomes, axis=0)
    uniform = 2 * _Z95 * np.sqrt(rate * (1 - rate) / ROWS) or np.nan
    in_population = uniform * np.sqrt(1 - ROWS / rows)
    return Draws(covered, width / uniform, width / in_population, covered_at_end, breached, wrongly_met)


def measure(case: Case) -> list[dict[str, object]]:
    with threadpool_limits(1):
        errors = roca.find_label_errors(case.features, case.labels, case="keep")
    rate = case.is_wrong.mean()
    low, high = errors.interval or (np.nan, np.nan)
    model = {
        "name": case.name,
        "size": case.kind,
        "true rate": rate,
        "model covers": float(low <= rate <= high) if errors.interval else np.nan,
        "model's width": high - low,
    }
    probability = errors.rows["error_probability"].to_numpy()
    useless = np.random.default_rng(0).permutation(probability)
    rankings = {"model": probability, "useless": useless, "reversed": _reversed(probability)}
    return [
        model | {"ranking": name} | asdict(draw_many(ranking, case.is_wrong, _DRAWS, _ROUNDS))
        for name, ranking in rankings.items()
    ]


def _reversed(probability: np.ndarray) -> np.ndarray:
    """The safest row gets the probability of the most doubtful."""
    return np.sort(probability)[::-1][np.argsort(np.argsort(probability))]
