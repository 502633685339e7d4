"""Additive noise models, effect = φ(cause) + noise, for one data set or several that share φ (section 4.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import interpolate, optimize

from roca.errors import InputError
from roca.pairs import hsic
from roca.pairs.distribution import Distribution
from roca.pairs.inputs import finite_rows
from roca.seeding import stream

Fitting = Literal["hsic", "least_squares"]
# HSIC costs the square of the rows, so it looks at this many of each data set.
HSIC_ROWS = 500
_KNOTS = 6


@dataclass(frozen=True)
class Spline:
    """A cubic spline that goes on as a straight line beyond its knots."""

    knots: np.ndarray
    coefficients: np.ndarray

    @staticmethod
    def knots_for(causes: np.ndarray) -> np.ndarray:
        inner = np.unique(np.quantile(causes, np.linspace(0, 1, int(np.clip(len(causes) // 15, 2, _KNOTS)))))
        return np.pad(inner, 3, mode="edge")

    @staticmethod
    def basis(knots: np.ndarray, causes: np.ndarray) -> np.ndarray:
        splines = interpolate.BSpline(knots, np.eye(len(knots) - 4), 3)
        inside = np.clip(causes, knots[0], knots[-1])
        return splines(inside) + splines(inside, nu=1) * (causes - inside)[..., None]

    def __call__(self, causes: Any) -> np.ndarray:
        return self.basis(self.knots, np.asarray(causes, float)) @ self.coefficients


@dataclass(frozen=True)
class AdditiveNoiseModel:
    """effect = function(cause) + noise, with the pairs that it was fitted to."""

    function: Spline
    noise: Distribution
    causes: np.ndarray
    effects: np.ndarray

    @property
    def residuals(self) -> np.ndarray:
        return self.effects - self.function(self.causes)


def fit_additive_noise(cause: Any, effect: Any, *, method: Fitting = "hsic", seed: int = 0) -> AdditiveNoiseModel:
    """Fit φ so that the residuals depend least on the cause, or else by least squares. The noise averages zero."""
    return fit_shared_function([(cause, effect)], method=method, seed=seed)[0]


def fit_shared_function(
    datasets: Sequence[tuple[Any, Any]], *, method: Fitting = "hsic", seed: int = 0
) -> list[AdditiveNoiseModel]:
    """One model per (cause, effect) data set, all with the same function but each with its own noise.

    Neither method can tell the function's level from the noises' means, so the first data set's noise averages zero.
    "least_squares" weights each data set by the inverse of its noise variance.
    """
    if method not in ("hsic", "least_squares") or not len(datasets):
        raise InputError("Give at least one data set, and the method 'hsic' or 'least_squares'.")
    causes, effects = zip(*(finite_rows(cause=cause, effect=effect) for cause, effect in datasets), strict=True)
    knots = Spline.knots_for(np.concatenate(causes))
    bases = [Spline.basis(knots, cause) for cause in causes]
    coefficients = least_squares(bases, effects)
    if method == "hsic":
        coefficients = _least_dependent(bases, causes, effects, coefficients, stream(seed, "hsic rows"))
    # B-splines sum to one, so this shifts the function.
    function = Spline(knots, coefficients + (effects[0] - bases[0] @ coefficients).mean())
    return [
        AdditiveNoiseModel(function, Distribution.of(effect - function(cause)), cause, effect)
        for cause, effect in zip(causes, effects, strict=True)
    ]


def least_squares(bases: Sequence[np.ndarray], effects: Sequence[np.ndarray]) -> np.ndarray:
    """The coefficients up to a constant, with an intercept and a weight for each data set."""
    centred = [
        (basis - basis.mean(axis=0), effect - effect.mean()) for basis, effect in zip(bases, effects, strict=True)
    ]
    # A slight penalty on bends bridges the stretches where there are no rows.
    bends = 0.01 * np.diff(np.eye(bases[0].shape[1]), 2, axis=0)
    weights = np.ones(len(bases))
    for _ in range(1 if len(bases) == 1 else 4):
        design = np.vstack([*(w * basis for w, (basis, _) in zip(weights, centred, strict=True)), bends])
        target = np.concatenate(
            [*(w * effect for w, (_, effect) in zip(weights, centred, strict=True)), bends[:, 0] * 0]
        )
        coefficients = np.linalg.lstsq(design, target, rcond=1e-10)[0]
        spreads = np.array([(effect - basis @ coefficients).std() + 1e-9 * effect.std() for basis, effect in centred])
        weights = spreads.min() / spreads
    return coefficients


def _least_dependent(
    bases: Sequence[np.ndarray],
    causes: Sequence[np.ndarray],
    effects: Sequence[np.ndarray],
    start: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    terms = []
    for basis, cause, effect in zip(bases, causes, effects, strict=True):
        rows = rng.permutation(len(cause))[:HSIC_ROWS]
        residuals = (effect - basis @ start)[rows]
        gram = hsic.centred(hsic.kernel(cause[rows], hsic.bandwidth(cause[rows])))
        terms.append((gram, basis[rows], residuals, hsic.bandwidth(residuals)))
    unit = min(width for *_, width in terms)

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = 0.001 * change @ change, 0.002 * change
        for gram, basis, residuals, width in terms:
            value, slope = hsic.dependence_and_gradient(gram, residuals - unit * basis @ change, width)
            total, gradient = total + value, gradient - unit * slope @ basis
        return total, gradient

    return (
        start + unit * optimize.minimize(objective, 0 * start, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x
    )
