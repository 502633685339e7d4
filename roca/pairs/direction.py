"""Which of two numeric variables causes the other."""

import zlib
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import stats

from roca.pairs.additive_noise import AdditiveNoiseModel, fit_additive_noise
from roca.pairs.hsic import HSIC_ROWS, independence_test
from roca.pairs.inputs import finite_rows
from roca.runtime.seeding import stream
from roca.settings import Frozen

Way = Literal["x->y", "y->x", "undecided"]
# The level of the test that the noise is independent of the cause.
_ALPHA = 0.01
_MAX_ROWS = 1000
_MIN_DISTINCT_VALUES = 3
# Above this correlation, what is left for the noise is rounding error.
_MAX_CORRELATION = 1 - 1e-9
# The likelihood ratio of a spline over a line that chance exceeds about once in a thousand.
_CURVED_LIKELIHOOD_RATIO = 25
# Keeps that ratio finite where the spline fits exactly.
_MIN_VARIANCE = 1e-300


class PairDirection(Frozen):
    """The answer of `infer_direction`, with its evidence.

    Parameters
    ----------
    direction : {"x->y", "y->x", "undecided"}
        Which variable causes the other.
    reason : str
        Why, in words.
    model_fits : bool
        Whether the noise is independent of the cause in the direction named. If not, the answer is weak evidence.
    dependence : dict of str to float
        For "x->y" and "y->x", n · HSIC between cause and residual, once minimised. Empty if no model was fitted.
    p_values : dict of str to float
        For each way, the test that the least-squares residuals are independent. Empty if no model was fitted.
    rows : int
        How many rows were used.

    Examples
    --------
    >>> from roca.pairs import infer_direction
    >>> found = infer_direction(range(50), range(0, 100, 2))
    >>> found.direction
    'undecided'
    >>> found.reason
    'Each variable is an exact linear function of the other.'
    """

    direction: Way
    reason: str
    model_fits: bool = Field(description="Whether the noise is independent in the direction named. If not, be wary.")
    dependence: dict[str, float] = Field(description="Each way's n · HSIC between cause and residual, once minimised.")
    p_values: dict[str, float] = Field(description="Each way's test that the least-squares residuals are independent.")
    rows: int


@dataclass(frozen=True)
class _PairFit:
    """How well additive noise describes the pair in one direction."""

    p_value: float
    dependence: float
    # Of cause and noise together. Between the two ways it differs as their mutual information does.
    entropy: float
    is_curved: bool

    @property
    def noise_is_independent(self) -> bool:
        return self.p_value > _ALPHA


def infer_direction(x: ArrayLike, y: ArrayLike, *, seed: int = 0) -> PairDirection:
    """Find the direction in which effect = φ(cause) + noise leaves the noise less dependent on the cause.

    Parameters
    ----------
    x, y : array_like of shape (rows,)
        The two variables. Rows with a missing or infinite value are left out, and at most 1,000 of the rest are used.
    seed : int
        Seeds the sample of rows and the breaking of ties.

    Returns
    -------
    PairDirection
        "x->y", "y->x" or "undecided", with the reason and the evidence.

    Raises
    ------
    InputError
        If a variable is constant or not numeric, the lengths differ, or fewer than 10 rows are complete.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import infer_direction
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 200)
    >>> y = x**3 + rng.normal(0, 0.5, 200)
    >>> infer_direction(x, y).direction
    'x->y'
    """
    x, y = _standardised_sample(x, y, seed)
    rows = len(x)
    if _has_too_few_values(x) or _has_too_few_values(y):
        return _undecided("A variable with two values has no noise model. `roca audit` handles classes.", rows)
    if abs(_correlation(x, y)) > _MAX_CORRELATION:
        return _undecided("Each variable is an exact linear function of the other.", rows)

    fits: dict[Way, _PairFit] = {
        "x->y": _fit(cause=x, effect=y, seed=seed),
        "y->x": _fit(cause=y, effect=x, seed=seed),
    }
    direction, reason = _decide(fits)
    return PairDirection(
        direction=direction,
        reason=reason,
        model_fits=direction != "undecided" and fits[direction].noise_is_independent,
        dependence={way: fit.dependence for way, fit in fits.items()},
        p_values={way: fit.p_value for way, fit in fits.items()},
        rows=rows,
    )


def _decide(fits: dict[Way, _PairFit]) -> tuple[Way, str]:
    """Choose a direction from the fits of both, and say why."""
    by_entropy = min(fits, key=lambda way: fits[way].entropy)
    by_dependence = min(fits, key=lambda way: fits[way].dependence)
    fits_both_ways = all(fit.noise_is_independent for fit in fits.values())
    is_curved = any(fit.is_curved for fit in fits.values())

    if fits_both_ways and not is_curved:
        reason = "A line with additive noise fits both ways, as it does for linear Gaussian or unrelated variables."
        return "undecided", reason
    if fits_both_ways:
        reason = "Additive noise is not ruled out either way, but the relation is curved, and this way fits it better."
        return by_entropy, reason
    if by_entropy != by_dependence:
        return "undecided", "The two measures of dependence between cause and noise point opposite ways."
    if fits[by_entropy].noise_is_independent:
        return by_entropy, "The noise is independent of the cause in this direction only."
    reason = (
        "The noise depends less on the cause this way, but is not independent of it. That is weak evidence: "
        "the noise may not be additive, or a third variable may cause both."
    )
    return by_entropy, reason


def _undecided(reason: str, rows: int) -> PairDirection:
    """The answer for a pair to which no model can be fitted."""
    return PairDirection(direction="undecided", reason=reason, model_fits=False, dependence={}, p_values={}, rows=rows)


def _standardised_sample(x: ArrayLike, y: ArrayLike, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw complete rows and standardise them. They come in random order, so the first few are a sample too."""
    x, y = finite_rows(x=x, y=y)
    rows = stream(seed, "direction").permutation(len(x))[:_MAX_ROWS]
    # Checked again, because a variable can be constant in the sample alone.
    x, y = finite_rows(x=x[rows], y=y[rows])
    return _standardise(x), _standardise(y)


def _standardise(values: np.ndarray) -> np.ndarray:
    # Scaled down first, so that the squares of huge values do not overflow.
    values = values / np.abs(values).max()
    return (values - values.mean()) / values.std()


def _has_too_few_values(values: np.ndarray) -> bool:
    return len(np.unique(values[:HSIC_ROWS])) < _MIN_DISTINCT_VALUES


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    return np.corrcoef(x, y)[0, 1]


def _fit(cause: np.ndarray, effect: np.ndarray, seed: int) -> _PairFit:
    """Fit additive noise in one direction, and measure how well it does. Both variables are standardised."""
    by_least_squares = fit_additive_noise(cause, effect, method="least_squares")
    by_hsic = fit_additive_noise(cause[:HSIC_ROWS], effect[:HSIC_ROWS], method="hsic", seed=seed)
    return _PairFit(
        p_value=independence_test(cause[:HSIC_ROWS], by_least_squares.residuals[:HSIC_ROWS]).p_value,
        dependence=independence_test(by_hsic.causes, by_hsic.residuals).statistic,
        entropy=_entropy_of_cause_and_noise(by_least_squares, seed),
        is_curved=_is_curved(by_least_squares),
    )


def _is_curved(model: AdditiveNoiseModel) -> bool:
    """Whether the spline fits standardised pairs clearly better than a line does."""
    variance_about_line = 1 - _correlation(model.causes, model.effects) ** 2
    variance_about_spline = max(model.residuals.var(), _MIN_VARIANCE)
    likelihood_ratio = len(model.causes) * np.log(variance_about_line / variance_about_spline)
    return likelihood_ratio > _CURVED_LIKELIHOOD_RATIO


def _entropy_of_cause_and_noise(model: AdditiveNoiseModel, seed: int) -> float:
    """The differential entropy of the causes plus that of the residuals."""
    causes = _without_ties(model.causes, seed)
    effects = _without_ties(model.effects, seed)
    residuals = effects - model.function(causes)
    return stats.differential_entropy(causes) + stats.differential_entropy(residuals)


def _without_ties(values: np.ndarray, seed: int) -> np.ndarray:
    """Spread rounded values over their rounding step, since ties have no differential entropy."""
    # Seeded by the values, so that swapping x and y only mirrors the answer.
    order_checksum = zlib.crc32(np.argsort(values, kind="stable").tobytes())
    rng = stream(seed, "ties", order_checksum)
    rounding_step = np.median(np.diff(np.unique(values)))
    return values + rounding_step * rng.uniform(-0.5, 0.5, len(values))
