"""Which of two numeric variables causes the other."""

import zlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy import stats

from roca.pairs.additive_noise import HSIC_ROWS, fit_additive_noise
from roca.pairs.hsic import independence_test
from roca.pairs.inputs import finite_rows
from roca.seeding import stream
from roca.settings import Frozen

Way = Literal["x->y", "y->x", "undecided"]
_ALPHA = 0.01
_ROWS = 1000
# The likelihood ratio of a spline over a line that chance exceeds about once in a thousand.
_CURVED = 25


class PairDirection(Frozen):
    direction: Way
    reason: str
    model_fits: bool = Field(description="Whether the noise is independent in the direction named. If not, be wary.")
    dependence: dict[str, float] = Field(description="Each way's n · HSIC between cause and residual, once minimised.")
    p_values: dict[str, float] = Field(description="Each way's test that the least-squares residuals are independent.")
    rows: int


@dataclass(frozen=True)
class _Fit:
    p_value: float
    dependence: float
    # Of cause and noise together. Between the two ways it differs as their mutual information does.
    entropy: float
    is_curved: bool


def infer_direction(x: Any, y: Any, *, seed: int = 0) -> PairDirection:
    """The direction in which effect = φ(cause) + noise leaves the noise less dependent on the cause."""
    columns = finite_rows(x=x, y=y)
    rows = stream(seed, "direction").permutation(len(columns[0]))[:_ROWS]
    x, y = map(_standard, finite_rows(x=columns[0][rows], y=columns[1][rows]))
    if min(len(np.unique(values[:HSIC_ROWS])) for values in (x, y)) < 3:
        return _undecided("A variable with two values has no noise model. `roca audit` handles classes.", len(x))
    if abs(np.corrcoef(x, y)[0, 1]) > 1 - 1e-9:
        return _undecided("Each variable is an exact linear function of the other.", len(x))
    fits: dict[Way, _Fit] = {"x->y": _fit(x, y, seed), "y->x": _fit(y, x, seed)}
    passing = [way for way, fit in fits.items() if fit.p_value > _ALPHA]
    direction = min(fits, key=lambda way: fits[way].entropy)
    if len(passing) == 2 and not any(fit.is_curved for fit in fits.values()):
        direction = "undecided"
        reason = "A line with additive noise fits both ways, as it does for linear Gaussian or unrelated variables."
    elif len(passing) == 2:
        reason = "Additive noise is not ruled out either way, but the relation is curved, and this way fits it better."
    elif direction != min(fits, key=lambda way: fits[way].dependence):
        direction, reason = "undecided", "The two measures of dependence between cause and noise point opposite ways."
    elif direction in passing:
        reason = "The noise is independent of the cause in this direction only."
    else:
        reason = (
            "The noise depends less on the cause this way, but is not independent of it. That is weak evidence: "
            "the noise may not be additive, or a third variable may cause both."
        )
    return PairDirection(
        direction=direction,
        reason=reason,
        model_fits=direction in passing,
        dependence={way: fit.dependence for way, fit in fits.items()},
        p_values={way: fit.p_value for way, fit in fits.items()},
        rows=len(x),
    )


def _undecided(reason: str, rows: int) -> PairDirection:
    return PairDirection(direction="undecided", reason=reason, model_fits=False, dependence={}, p_values={}, rows=rows)


def _fit(cause: np.ndarray, effect: np.ndarray, seed: int) -> _Fit:
    plain = fit_additive_noise(cause, effect, method="least_squares")
    tuned = fit_additive_noise(cause[:HSIC_ROWS], effect[:HSIC_ROWS], seed=seed)
    spread_cause, spread_effect = (_without_ties(values, seed) for values in (cause, effect))
    straight = 1 - np.corrcoef(cause, effect)[0, 1] ** 2
    return _Fit(
        independence_test(tuned.causes, plain.residuals[:HSIC_ROWS])[1],
        independence_test(tuned.causes, tuned.residuals)[0],
        sum(map(stats.differential_entropy, (spread_cause, spread_effect - plain.function(spread_cause)))),
        len(cause) * np.log(straight / max(plain.residuals.var(), 1e-300)) > _CURVED,
    )


def _without_ties(values: np.ndarray, seed: int) -> np.ndarray:
    """Spread rounded values over their rounding step, since ties have no differential entropy."""
    # Seeded by the values, so that swapping x and y only mirrors the answer.
    rng = stream(seed, "ties", zlib.crc32(np.argsort(values, kind="stable").tobytes()))
    return values + np.median(np.diff(np.unique(values))) * rng.uniform(-0.5, 0.5, len(values))


def _standard(values: np.ndarray) -> np.ndarray:
    values = values / np.abs(values).max()
    return (values - values.mean()) / values.std()
