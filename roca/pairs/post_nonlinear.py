"""The post-nonlinear model, effect = ψ(φ(cause) + noise), with ψ estimated (Zhang and Hyvärinen 2009)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import interpolate, optimize, special

from roca.pairs.additive_noise import AdditiveNoiseModel, fit_additive_noise
from roca.pairs.inputs import finite_rows
from roca.pairs.splines import Spline

# ψ⁻¹ is straight between these quantiles of the effect.
_LEVELS = np.array([0, 0.01, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99, 1])
_ROWS_PER_KNOT_OF_PHI = 60
_KNOTS_OF_PHI = (2, 5)
# The normal distributions of the noise start here.
_CENTRES_OF_NOISE = (-0.8, 0.0, 0.8)
# The penalty on changes of the log slope, in log-likelihood.
_STIFFNESS = 1.0
# These bound the log of each piece's rise, and the size of every other parameter.
_LOG_RISES = (-12, 8)
_LARGEST = 6
_STEPS = 120
_LEAST_DENSITY = 1e-200


@dataclass(frozen=True)
class Distortion:
    """A rising, piecewise linear function through these points, which goes on straight beyond them."""

    inner: np.ndarray
    effects: np.ndarray

    def __call__(self, inner: ArrayLike) -> np.ndarray:
        return interpolate.make_interp_spline(self.inner, self.effects, k=1)(inner)

    def undo(self, effects: ArrayLike) -> np.ndarray:
        return interpolate.make_interp_spline(self.effects, self.inner, k=1)(effects)

    def log_slope_of_undoing(self, effects: np.ndarray) -> np.ndarray:
        return np.log(np.diff(self.inner) / np.diff(self.effects))[_pieces(self.effects, effects)]


class DistortionFit(NamedTuple):
    distortion: Distortion
    # The nats that it takes to write down the effects, given their causes, but for a constant.
    length: float


@dataclass(frozen=True)
class PostNonlinearModel:
    """The model effect = distortion(function(cause) + noise). `fit_post_nonlinear` makes it.

    Parameters
    ----------
    distortion : Distortion
        ψ. Call it for ψ itself, and its `undo` for ψ⁻¹. Its scale and its level are arbitrary.
    inner : AdditiveNoiseModel
        The model of the cause and ψ⁻¹(effect).

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import fit_post_nonlinear, invert_model
    >>> rng = np.random.default_rng(0)
    >>> cause = rng.uniform(-2, 2, 500)
    >>> model = fit_post_nonlinear(cause, np.exp(cause + rng.normal(0, 0.3, 500)))
    >>> new_effects = np.exp(rng.uniform(0.5, 1.5, 500) + rng.normal(0, 0.3, 500))
    >>> round(invert_model(model.inner, new_effects, unwarp=model.distortion.undo).mean)
    1
    """

    distortion: Distortion
    inner: AdditiveNoiseModel


def fit_post_nonlinear(cause: ArrayLike, effect: ArrayLike) -> PostNonlinearModel:
    """Fit effect = ψ(φ(cause) + noise), with the rising ψ that makes the effects likeliest.

    Parameters
    ----------
    cause, effect : array_like of shape (rows,)
        The pairs. Rows with a missing or infinite value are left out.

    Returns
    -------
    PostNonlinearModel

    Raises
    ------
    InputError
        If a variable is constant or not numeric, the lengths differ, or fewer than 10 rows are complete.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import fit_post_nonlinear
    >>> rng = np.random.default_rng(0)
    >>> cause = rng.uniform(-2, 2, 500)
    >>> inner = cause + rng.normal(0, 0.3, 500)
    >>> undone = fit_post_nonlinear(cause, np.exp(inner)).distortion.undo(np.exp(inner))
    >>> bool(np.corrcoef(undone, inner)[0, 1] > 0.99)
    True
    """
    causes, effects = finite_rows(cause=cause, effect=effect)
    distortion = find_distortion(causes, effects).distortion
    return PostNonlinearModel(distortion, fit_additive_noise(causes, distortion.undo(effects), method="least_squares"))


def find_distortion(causes: np.ndarray, effects: np.ndarray) -> DistortionFit:
    """The noise is first taken to be normal, since skewed noise and a bent ψ can pass for each other."""
    likelihood = _Likelihood(causes, effects)
    straight = np.log(likelihood.widths / likelihood.widths.sum())
    log_rises = likelihood.maximise(straight, centres=np.zeros(1)).x[: len(straight)]
    best = likelihood.maximise(log_rises, centres=np.array(_CENTRES_OF_NOISE))
    inner = np.append(0, np.cumsum(np.exp(best.x[: len(straight)])))
    return DistortionFit(Distortion(inner, likelihood.knots), float(best.fun))


class _Likelihood:
    """Of the effects given their causes, where the noise is a mixture of normal distributions."""

    def __init__(self, causes: np.ndarray, effects: np.ndarray) -> None:
        self.knots = np.unique(np.quantile(effects, _LEVELS))
        self.widths = np.diff(self.knots)
        self._rows_per_piece = np.bincount(_pieces(self.knots, effects), minlength=len(self.widths))
        count = int(np.clip(len(causes) // _ROWS_PER_KNOT_OF_PHI, *_KNOTS_OF_PHI))
        directions = np.linalg.qr(Spline.basis(Spline.knots_for(causes, count), causes)).Q
        self._basis = directions * np.sqrt(len(causes))
        # How far through each piece an effect has come. ψ⁻¹ is a sum of these, weighted by the pieces' rises.
        ramps = np.clip((effects[:, None] - self.knots[:-1]) / self.widths, 0, 1)
        # With the least-squares φ taken out, the search has only a small correction of it to find.
        self._ramps = ramps - directions @ (directions.T @ ramps)

    def _split(self, parameters: np.ndarray) -> list[np.ndarray]:
        """ψ⁻¹'s log rises, φ's coefficients, and the mixture's centres, log deviations and log weights."""
        log_rises, coefficients, mixture = np.split(parameters, np.cumsum([len(self.widths), self._basis.shape[1]]))
        return [log_rises, coefficients, *np.split(mixture, 3)]

    def maximise(self, log_rises: np.ndarray, centres: np.ndarray) -> optimize.OptimizeResult:
        log_deviations = np.full(len(centres), np.log(1 - centres.var()) / 2)
        start = np.concatenate([log_rises, np.zeros(self._basis.shape[1]), centres, log_deviations, 0 * centres])
        bounds = [_LOG_RISES] * len(log_rises) + [(-_LARGEST, _LARGEST)] * (len(start) - len(log_rises))
        return optimize.minimize(self._loss, start, jac=True, bounds=bounds, options={"maxiter": _STEPS})

    def _loss(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-likelihood with its penalties, and its gradient."""
        log_rises, coefficients, centres, log_deviations, log_weights = self._split(parameters)
        deviations = np.exp(log_deviations)[:, None]
        weights = special.softmax(log_weights)
        noise = self._ramps @ np.exp(log_rises) - self._basis @ coefficients
        z = (noise - centres[:, None]) / deviations
        densities = weights[:, None] / deviations * np.exp(-np.square(z) / 2) + _LEAST_DENSITY
        totals = densities.sum(axis=0)
        log_slopes = log_rises - np.log(self.widths)
        bends = np.diff(log_slopes)
        penalty = _STIFFNESS * bends @ bends + log_deviations @ log_deviations
        loss = penalty - np.log(totals).sum() - self._rows_per_piece @ log_slopes

        memberships = densities / totals
        pulls = memberships * z / deviations
        of_noise = pulls.sum(axis=0)
        of_bends = -2 * _STIFFNESS * np.diff(bends, prepend=0, append=0)
        gradient = [
            np.exp(log_rises) * (of_noise @ self._ramps) - self._rows_per_piece + of_bends,
            -of_noise @ self._basis,
            -pulls.sum(axis=1),
            (memberships * (1 - np.square(z))).sum(axis=1) + 2 * log_deviations,
            len(totals) * weights - memberships.sum(axis=1),
        ]
        return loss, np.concatenate(gradient)


def _pieces(knots: np.ndarray, effects: np.ndarray) -> np.ndarray:
    return np.clip(np.searchsorted(knots, effects) - 1, 0, len(knots) - 2)
