"""The cubic spline that stands for the function φ, and two ways to fit it to several data sets at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import interpolate, optimize

from roca.pairs import hsic

_DEGREE = 3
# Few rows get few knots, so that the spline cannot follow the noise.
_ROWS_PER_KNOT = 15
_MIN_KNOTS = 2
_MAX_KNOTS = 6

# A slight penalty on bends bridges the stretches where there are no rows.
_BEND_PENALTY = 0.01
# The weights of the data sets and the fit depend on each other, so they are found in turn.
_REWEIGHTING_ROUNDS = 4
# As a share of the effects' deviation. It keeps the weight of a data set without noise finite.
_MIN_NOISE = 1e-9
# Centred B-splines sum to zero, so one singular value is only rounding error.
_SINGULAR_CUTOFF = 1e-10

# Holds the search for independent residuals near its start.
_STEP_PENALTY = 0.001
_MAX_ITERATIONS = 30


@dataclass(frozen=True)
class Spline:
    """A cubic spline that goes on as a straight line beyond its knots."""

    knots: np.ndarray
    coefficients: np.ndarray

    @staticmethod
    def knots_for(causes: np.ndarray, count: int | None = None) -> np.ndarray:
        """Place knots at quantiles of the causes, and repeat the outer two as B-splines need."""
        count = count or int(np.clip(len(causes) // _ROWS_PER_KNOT, _MIN_KNOTS, _MAX_KNOTS))
        distinct = np.unique(np.quantile(causes, np.linspace(0, 1, count)))
        return np.pad(distinct, _DEGREE, mode="edge")

    @staticmethod
    def basis(knots: np.ndarray, causes: np.ndarray) -> np.ndarray:
        """Evaluate each B-spline at each cause. The shape is (*causes.shape, coefficients)."""
        count = len(knots) - _DEGREE - 1
        b_splines = interpolate.BSpline(knots, np.eye(count), _DEGREE)
        inside = np.clip(causes, knots[0], knots[-1])
        slopes = b_splines(inside, nu=1)
        overshoot = causes - inside
        return b_splines(inside) + slopes * overshoot[..., None]

    def __call__(self, causes: ArrayLike) -> np.ndarray:
        """Evaluate the spline at each of the causes, in their shape."""
        return self.basis(self.knots, np.asarray(causes, float)) @ self.coefficients


def least_squares(bases: Sequence[np.ndarray], effects: Sequence[np.ndarray]) -> np.ndarray:
    """Fit the coefficients up to a constant, with an intercept and a weight for each data set.

    Each data set has a basis of shape (rows, coefficients) and effects of shape (rows,).
    """
    # Centring takes the place of the intercepts.
    bases = [basis - basis.mean(axis=0) for basis in bases]
    effects = [effect - effect.mean() for effect in effects]
    coefficient_count = bases[0].shape[1]
    bends = _BEND_PENALTY * np.diff(np.eye(coefficient_count), n=2, axis=0)

    weights = np.ones(len(bases))
    rounds = 1 if len(bases) == 1 else _REWEIGHTING_ROUNDS
    for _ in range(rounds):
        weighted_bases = [weight * basis for weight, basis in zip(weights, bases, strict=True)]
        weighted_effects = [weight * effect for weight, effect in zip(weights, effects, strict=True)]
        design = np.vstack([*weighted_bases, bends])
        target = np.concatenate([*weighted_effects, np.zeros(len(bends))])
        coefficients, *_ = np.linalg.lstsq(design, target, rcond=_SINGULAR_CUTOFF)
        weights = _inverse_noise_weights(bases, effects, coefficients)
    return coefficients


def _inverse_noise_weights(
    bases: Sequence[np.ndarray], effects: Sequence[np.ndarray], coefficients: np.ndarray
) -> np.ndarray:
    """Weight each data set by the inverse of its residuals' deviation, so that the least noisy has weight 1."""
    deviations = []
    for basis, effect in zip(bases, effects, strict=True):
        residuals = effect - basis @ coefficients
        deviations.append(residuals.std() + _MIN_NOISE * effect.std())
    return np.min(deviations) / np.array(deviations)


@dataclass(frozen=True)
class _HsicTerm:
    """What the sampled rows of one data set bring to the objective of `least_dependent`."""

    centred_cause_gram: np.ndarray  # (rows, rows)
    basis: np.ndarray  # (rows, coefficients)
    start_residuals: np.ndarray  # (rows,)
    residual_bandwidth: float


def least_dependent(
    bases: Sequence[np.ndarray],
    causes: Sequence[np.ndarray],
    effects: Sequence[np.ndarray],
    start: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Move the coefficients from `start` to where the residuals depend least on the causes, by HSIC.

    Each data set has a basis of shape (rows, coefficients), and causes and effects of shape (rows,).
    """
    terms = []
    for basis, cause, effect in zip(bases, causes, effects, strict=True):
        rows = rng.permutation(len(cause))[: hsic.HSIC_ROWS]
        residuals = (effect - basis @ start)[rows]
        cause_gram = hsic.kernel(cause[rows], hsic.bandwidth(cause[rows]))
        terms.append(
            _HsicTerm(
                centred_cause_gram=hsic.centred(cause_gram),
                basis=basis[rows],
                start_residuals=residuals,
                residual_bandwidth=hsic.bandwidth(residuals),
            )
        )
    # Steps are measured against the noise, so that the search does not depend on the effect's scale.
    unit = min(term.residual_bandwidth for term in terms)

    def objective(step: np.ndarray) -> tuple[float, np.ndarray]:
        total = _STEP_PENALTY * step @ step
        gradient = 2 * _STEP_PENALTY * step
        for term in terms:
            residuals = term.start_residuals - unit * term.basis @ step
            dependence, residual_gradient = hsic.dependence_and_gradient(
                term.centred_cause_gram, residuals, term.residual_bandwidth
            )
            total += dependence
            gradient -= unit * residual_gradient @ term.basis
        return total, gradient

    best = optimize.minimize(
        objective, np.zeros_like(start), jac=True, method="L-BFGS-B", options={"maxiter": _MAX_ITERATIONS}
    )
    return start + unit * best.x
