"""From new effects alone: the new cause (section 4.1), or the new noise (section 4.3)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize, special

from roca.errors import InputError
from roca.pairs.additive_noise import AdditiveNoiseModel
from roca.pairs.distribution import Distribution
from roca.pairs.inputs import finite_rows

_GRID = 120
_BINS = 300
_QUANTILES = 40
# Stopping early is the regulariser: further rounds fit the sample's own noise.
_ROUNDS = 50


def invert_matrix(conditional: Any, effect_shares: Any) -> np.ndarray:
    """The distribution of a finite cause, from P(effect | cause), one row per cause, and the effect's distribution."""
    matrix, shares = np.asarray(conditional, float), np.asarray(effect_shares, float)
    if matrix.ndim != 2 or shares.shape != matrix.shape[1:] or not (shares >= 0).all() or not shares.any():
        raise InputError("Give a matrix with one row per cause, and a share or count for each of its columns.")
    if not ((matrix >= 0).all() and np.allclose(matrix.sum(axis=1), 1, atol=1e-3)):
        raise InputError("Each row of the matrix must be a distribution over the effects, summing to 1.")
    if (rank := np.linalg.matrix_rank(matrix, tol=1e-8)) < len(matrix):
        raise InputError(
            f"The matrix has rank {rank} for {len(matrix)} causes, so different distributions of the cause give "
            "the same effects. It cannot be inverted."
        )
    causes = optimize.nnls(np.vstack([matrix.T, np.full(len(matrix), 1e3)]), np.append(shares / shares.sum(), 1e3))[0]
    return causes / causes.sum()


def invert_model(
    model: AdditiveNoiseModel, new_effects: Any, *, unwarp: Callable[[np.ndarray], np.ndarray] | None = None
) -> Distribution:
    """The distribution of the cause that gives these effects under the model.

    For a post-nonlinear model, effect = ψ(φ(cause) + noise), fit the model to ψ⁻¹(effect) and pass ψ⁻¹ as `unwarp`.
    """
    (effects,) = finite_rows(new_effects=new_effects if unwarp is None else unwarp(np.asarray(new_effects, float)))
    if not is_injective(model):
        raise InputError(
            "The function is not monotonic, so different causes give the same effects. It cannot be inverted."
        )
    low, high = model.causes.min(), model.causes.max()
    grid = np.linspace(low - (high - low) / 4, high + (high - low) / 4, _GRID)
    return _mixing(grid, model.function(grid), model.noise, effects)


def is_injective(model: AdditiveNoiseModel) -> bool:
    """Monotonic where the causes lie, but for wiggles that are small beside the rise."""
    steps = np.diff(model.function(np.quantile(model.causes, np.linspace(0.02, 0.98, 100))))
    return bool(abs(steps.sum()) > max(0.8 * np.abs(steps).sum(), 0.3 * model.noise.deviation))


def estimate_new_noise(model: AdditiveNoiseModel, new_effects: Any) -> AdditiveNoiseModel:
    """The model with the noise that gives these effects, if the cause's distribution and the function are unchanged."""
    (effects,) = finite_rows(new_effects=new_effects)
    fitted = Distribution.of(model.function(model.causes))
    low, high = np.quantile(effects - fitted.mean, [0.001, 0.999])
    grid = np.linspace(low, high, _GRID)
    return replace(model, noise=_mixing(grid, grid, fitted, effects))


def _binned(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts, edges = np.histogram(values, _BINS)
    return ((edges[:-1] + edges[1:]) / 2)[counts > 0], counts[counts > 0]


def _most_likely(likelihood: np.ndarray, counts: np.ndarray, rounds: int) -> np.ndarray:
    weights = np.full(likelihood.shape[1], 1 / likelihood.shape[1])
    for _ in range(rounds):
        weights = weights * ((counts / (likelihood @ weights)) @ likelihood) / counts.sum()
    return weights


def _mixing(grid: np.ndarray, shifts: np.ndarray, known: Distribution, effects: np.ndarray) -> Distribution:
    """Weights on the grid such that the effects are its shifts plus the known variable."""
    values, counts = _binned(effects)
    return Distribution(grid, _most_likely(known.density(values[:, None] - shifts), counts, _ROUNDS), grid[1] - grid[0])


def widest_gaussian(effects: np.ndarray) -> float:
    """The deviation of the widest Gaussian that the effects' distribution can be deconvolved by."""
    edges = np.unique(np.quantile(effects, np.arange(1, _QUANTILES) / _QUANTILES))
    counts = np.bincount(np.searchsorted(edges, effects), minlength=len(edges) + 1)
    grid, scale = np.linspace(effects.min(), effects.max(), 2 * _GRID), 1 / np.sqrt(np.maximum(counts, 1))
    widths = effects.std() * np.geomspace(1, 0.02, 200)
    for width in widths:
        masses = np.diff(special.ndtr((edges[:, None] - grid) / width), axis=0, prepend=0, append=1)
        misfit = optimize.nnls(masses * scale[:, None], counts * scale, maxiter=10_000)[1] ** 2
        if special.chdtrc(len(edges), misfit) > 0.05:
            break
    return float(width)
