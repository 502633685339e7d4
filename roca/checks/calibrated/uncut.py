"""What an uncut number says of the direction, beyond its thirds.

A held-out prediction sums the features up in one number. That is a cause of the label if the features are, and else an
effect of it, so the two are a pair, in which only the effect has a noise that is independent of the other.
"""

import numpy as np

from roca.learning.numbers.errors import are_codes
from roca.learning.numbers.regression import fit_quickly
from roca.learning.numbers.warp import find_warp
from roca.learning.training import Training
from roca.pairs.direction import measure_pair

TOPICS = {"uncut": "whether the number's noise is independent of the features, or theirs of the number"}
FIGURE = "uncut.pair"
_FEWEST_ROWS = 100
# These bound the time.
_MOST_ROWS = 2000
_MOST_COLUMNS = 200


def measure_uncut(x: np.ndarray, numbers: np.ndarray | None, rng: np.random.Generator) -> dict[str, float]:
    """The figure is positive where the label seems to be the cause. It is 0 for classes, which have no `numbers`."""
    if numbers is None:
        return {FIGURE: 0.0}
    rows = rng.permutation(np.flatnonzero(~are_codes(numbers)))[:_MOST_ROWS]
    y = numbers[rows]
    if len(rows) < _FEWEST_ROWS or not np.ptp(y):
        return {FIGURE: 0.0}
    x = x[np.ix_(rows, np.linspace(0, x.shape[1] - 1, min(x.shape[1], _MOST_COLUMNS)).astype(int))]
    warped = find_warp(x, y).apply(y)
    _, predicted = fit_quickly(Training(x, warped, 1, groups=np.arange(len(y))), rng)
    if not np.ptp(predicted):
        return {FIGURE: 0.0}
    evidence, _ = measure_pair(y, predicted, seed=int(rng.integers(2**31)))
    return {FIGURE: float(np.arcsinh(evidence.log_odds))}
