"""What the models say of a pair. Each figure is positive where x seems to cause y, and changes sign if they swap."""

import functools
import json
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Literal

import numpy as np
from scipy import stats

from roca.pairs.discrete import are_related, fit_discrete
from roca.pairs.hsic import IndependenceTest
from roca.pairs.inputs import Variable
from roca.pairs.mixed import length_from_category, length_from_number
from roca.pairs.numeric import NumericModel, fit_numbers, is_linear_both_ways, normal_scores, without_ties

Model = Literal[NumericModel, "discrete", "category and number"]
# The level of the test that the noise is independent of the cause.
ALPHA = 0.01
# Above this correlation, what is left for the noise is rounding error.
_MAX_CORRELATION = 1 - 1e-9
# Whole numbers are discrete if each variable has at most so many, and each pair that occurs has so many rows.
_MOST_LEVELS = 30
_ROWS_PER_CELL = 4
# Differences count in multiples of these, and beyond a few multiples by their logarithm.
_ENTROPY_UNIT = 0.03
_LENGTH_UNIT = 3.0
_ERROR_UNIT = 0.1

_UNRELATED = "The two variables seem unrelated."
_ROUNDED = "These could be linear Gaussian variables that were rounded, which fit both ways."
_BOTH_WAYS = "The noise is independent of the cause either way, and neither description is clearly shorter."


@dataclass(frozen=True)
class Evidence:
    figures: dict[str, float] = field(default_factory=dict)
    # These have an entry for x as the cause, and one for y: the model that fits best, and the test of its noise.
    models: tuple[Model, ...] = ()
    tests: tuple[IndependenceTest, ...] = ()
    # Why no figure can tell the direction, if none can.
    obstacle: str | None = None
    # For two numbers: how much better the cause predicts the effect, each scaled to its range (Blöbaum et al. 2018).
    hint: float | None = None

    @property
    def log_odds(self) -> float:
        """That x causes y, by the models."""
        return 0.0 if self.obstacle else sum(_weights()[name] * figure for name, figure in self.figures.items())

    @property
    def log_odds_by_hint(self) -> float:
        return 0.0 if self.obstacle or self.hint is None else _weights()["hint"] * self.hint


@functools.cache
def _weights() -> dict[str, float]:
    """`python -m benchmarks.pairs fit` fits them, on simulations alone."""
    return json.loads(files(__package__).joinpath("weights.json").read_bytes())


def gather_evidence(x: Variable, y: Variable, seed: int) -> Evidence:
    """The rows come in random order."""
    if (x.is_category and y.is_category) or _are_few_whole_numbers(x.values, y.values):
        return _of_discrete(x, y, seed)
    if x.is_category:
        return _of_category_and_number(x.values, y.values, seed, sign=1)
    if y.is_category:
        return _of_category_and_number(y.values, x.values, seed, sign=-1)
    return _of_numbers(x.values, y.values, seed)


def _are_few_whole_numbers(x: np.ndarray, y: np.ndarray) -> bool:
    if any((own % 1).any() or len(np.unique(own)) > _MOST_LEVELS for own in (x, y)):
        return False
    return _ROWS_PER_CELL * len(np.unique(np.column_stack([x, y]), axis=0)) <= len(x)


def _of_numbers(x: np.ndarray, y: np.ndarray, seed: int) -> Evidence:
    if abs(np.corrcoef(x / np.abs(x).max(), y / np.abs(y).max())[0, 1]) > _MAX_CORRELATION:
        return Evidence(obstacle="Each variable is an exact linear function of the other.")
    x, y = without_ties(x, seed), without_ties(y, seed)
    forward, backward = fit_numbers(x, y), fit_numbers(y, x)
    figures = {
        "entropy": np.arcsinh((backward.least_entropy - forward.least_entropy) / _ENTROPY_UNIT),
        "length of ranks": np.arcsinh((backward.length_of_ranks - forward.length_of_ranks) / _LENGTH_UNIT),
    }
    obstacle = None
    if is_linear_both_ways(x, y, ALPHA / 2):
        obstacle = "A line with additive noise fits both ways, as it does for linear Gaussian or unrelated variables."
    hint = np.arcsinh(np.log(backward.relative_error / forward.relative_error) / _ERROR_UNIT)
    tests = tuple(fits.by_model[fits.best_model].test for fits in (forward, backward))
    return Evidence(figures, (forward.best_model, backward.best_model), tests, obstacle, hint)


def _of_discrete(x: Variable, y: Variable, seed: int) -> Evidence:
    forward = fit_discrete(x.values, y.values, is_ordered=y.is_ordered)
    backward = fit_discrete(y.values, x.values, is_ordered=x.is_ordered)
    figures = {
        "discrete length": np.arcsinh((backward.length - forward.length) / _LENGTH_UNIT),
        "discrete fit": float(forward.p_value > ALPHA) - float(backward.p_value > ALPHA),
    }
    obstacle = None
    if not are_related(x.values, y.values, ALPHA):
        obstacle = _UNRELATED
    elif _may_be_rounded(x, y, seed):
        obstacle = _ROUNDED
    elif min(forward.p_value, backward.p_value) > ALPHA and abs(backward.length - forward.length) < 2 * _LENGTH_UNIT:
        obstacle = _BOTH_WAYS
    tests = tuple(IndependenceTest(fit.statistic, fit.p_value) for fit in (forward, backward))
    return Evidence(figures, ("discrete", "discrete"), tests, obstacle)


def _may_be_rounded(x: Variable, y: Variable, seed: int) -> bool:
    """Whole numbers may be the steps of two scales. The widths of those steps would then decide the direction."""
    if x.is_category or y.is_category:
        return False
    return is_linear_both_ways(
        normal_scores(without_ties(x.values, seed)), normal_scores(without_ties(y.values, seed)), ALPHA / 10
    )


def _of_category_and_number(codes: np.ndarray, numbers: np.ndarray, seed: int, sign: int) -> Evidence:
    codes = np.unique(codes, return_inverse=True)[1]
    numbers = without_ties(numbers, seed)
    if stats.kruskal(*(numbers[codes == code] for code in range(codes.max() + 1))).pvalue > ALPHA:
        return Evidence(obstacle=_UNRELATED)
    lead = length_from_number(codes, numbers) - length_from_category(codes, numbers)
    return Evidence({"mixed length": sign * np.arcsinh(lead / _LENGTH_UNIT)}, ("category and number",) * 2)
