"""From new effects alone, estimate the new cause (section 4.1) or the new noise (section 4.3)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import interpolate, optimize

from roca.errors import InputError
from roca.pairs.additive_noise import AdditiveNoiseModel
from roca.pairs.bins import bin_probabilities, quantile_bins
from roca.pairs.distribution import Distribution
from roca.pairs.inputs import finite_rows
from roca.pairs.splines import Spline

# Admits a matrix whose probabilities were rounded.
_ROW_SUM_TOLERANCE = 1e-3
_RANK_TOLERANCE = 1e-8
# Least squares all but obeys an equation that is given this weight.
_CONSTRAINT_WEIGHT = 1e3

# A function counts as monotonic if its net rise or fall exceeds these shares of all its ups and downs together,
# and of the noise's deviation.
_MIN_RISE_OVER_VARIATION = 0.8
_MIN_RISE_OVER_NOISE = 0.3

# Beyond these quantiles of the causes, a monotonic function keeps this share of its mean slope between them.
_TYPICAL_CAUSES = (0.02, 0.98)
_LEAST_OUTER_SLOPE = 0.5

_GRID_POINTS = 120
_HISTOGRAM_BINS = 300
# Stopping early is the regulariser: further rounds fit the sample's own noise.
_EM_ROUNDS = 50

# The widths that `widest_gaussian` tries, as shares of the effects' deviation, and its chi-squared test of each.
_RELATIVE_WIDTHS = np.geomspace(1, 0.02, 200)
_TEST_BINS = 40
_ALPHA = 0.05


def invert_matrix(conditional: ArrayLike, effect_shares: ArrayLike) -> np.ndarray:
    """Find the distribution of a finite cause from that of its effect.

    Parameters
    ----------
    conditional : array_like of shape (causes, effects)
        P(effect | cause). Each row sums to 1.
    effect_shares : array_like of shape (effects,)
        The share or count of each effect.

    Returns
    -------
    ndarray of shape (causes,)
        The probability of each cause.

    Raises
    ------
    InputError
        If the arguments are not as above, or the matrix's rank is less than the number of causes.

    Examples
    --------
    >>> from roca.pairs import invert_matrix
    >>> invert_matrix([[0.9, 0.1], [0.1, 0.9]], [30, 70]).round(2)
    array([0.25, 0.75])
    """
    matrix = np.asarray(conditional, float)
    shares = np.asarray(effect_shares, float)
    _check_invertible(matrix, shares)

    # One equation per effect, and a last one that makes the causes' shares sum to 1.
    design = np.vstack([matrix.T, np.full(len(matrix), _CONSTRAINT_WEIGHT)])
    target = np.append(shares / shares.sum(), _CONSTRAINT_WEIGHT)
    cause_shares, _ = optimize.nnls(design, target)
    return cause_shares / cause_shares.sum()


def _check_invertible(matrix: np.ndarray, shares: np.ndarray) -> None:
    shapes_match = matrix.ndim == 2 and shares.shape == matrix.shape[1:]
    shares_are_valid = (shares >= 0).all() and shares.any()
    if not (shapes_match and shares_are_valid):
        raise InputError("Give a matrix with one row per cause, and a share or count for each of its columns.")
    if not ((matrix >= 0).all() and np.allclose(matrix.sum(axis=1), 1, atol=_ROW_SUM_TOLERANCE)):
        raise InputError("Each row of the matrix must be a distribution over the effects, summing to 1.")
    rank = np.linalg.matrix_rank(matrix, tol=_RANK_TOLERANCE)
    if rank < len(matrix):
        raise InputError(
            f"The matrix has rank {rank} for {len(matrix)} causes, so different distributions of the cause give "
            "the same effects. It cannot be inverted."
        )


def invert_model(
    model: AdditiveNoiseModel, new_effects: ArrayLike, *, unwarp: Callable[[np.ndarray], np.ndarray] | None = None
) -> Distribution:
    """Find the distribution of the cause that gives these effects, if the function and the noise are unchanged.

    Parameters
    ----------
    model : AdditiveNoiseModel
        The model of the old pairs.
    new_effects : array_like of shape (rows,)
        Effects whose causes were not seen. Missing and infinite values are left out.
    unwarp : callable, optional
        For a post-nonlinear model, effect = ψ(φ(cause) + noise), ψ⁻¹. `fit_post_nonlinear` estimates it.

    Returns
    -------
    Distribution
        The new distribution of the cause.

    Raises
    ------
    InputError
        If the model's function is not monotonic, or the effects are constant, not numeric or fewer than 10.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import fit_additive_noise, invert_model
    >>> rng = np.random.default_rng(0)
    >>> cause = rng.uniform(-2, 2, 200)
    >>> model = fit_additive_noise(cause, 3 * cause + rng.normal(0, 0.3, 200))
    >>> new_effects = 3 * rng.uniform(0.5, 1.5, 200) + rng.normal(0, 0.3, 200)
    >>> round(invert_model(model, new_effects).mean, 1)
    1.0
    """
    if unwarp is not None:
        new_effects = unwarp(np.asarray(new_effects, float))
    (effects,) = finite_rows(new_effects=new_effects)
    if not is_injective(model):
        raise InputError(
            "The function is not monotonic, so different causes give the same effects. It cannot be inverted."
        )
    grid = _possible_causes(model)
    return _deconvolve(effects, known=model.noise, grid=grid, shifts=monotonic(model).function(grid))


def _possible_causes(model: AdditiveNoiseModel) -> np.ndarray:
    """New causes may lie somewhat outside the range of the old."""
    margin = np.ptp(model.causes) / 4
    return np.linspace(model.causes.min() - margin, model.causes.max() + margin, _GRID_POINTS)


def monotonic(model: AdditiveNoiseModel) -> AdditiveNoiseModel:
    """For an injective model. Few rows steer a spline's ends, and one that turns back explains an effect twice."""
    grid = _possible_causes(model)
    low, high = np.quantile(model.causes, _TYPICAL_CAUSES)
    usual_step = (model.function(high) - model.function(low)) / (high - low) * (grid[1] - grid[0])
    steps = np.diff(model.function(grid)) / usual_step
    is_outer = (grid[1:] < low) | (grid[:-1] > high)
    values = np.append(0, np.cumsum(np.where(is_outer, np.maximum(steps, _LEAST_OUTER_SLOPE), steps))) * usual_step
    middle = np.searchsorted(grid, low)
    values += model.function(grid[middle]) - values[middle]
    spline = interpolate.make_interp_spline(grid, values)
    return replace(model, function=Spline(spline.t, spline.c))


def is_injective(model: AdditiveNoiseModel) -> bool:
    """Whether the function is monotonic where the causes lie, but for wiggles that are small beside the rise."""
    typical_causes = np.quantile(model.causes, np.linspace(*_TYPICAL_CAUSES, 100))
    steps = np.diff(model.function(typical_causes))
    rise = abs(steps.sum())
    variation = np.abs(steps).sum()
    return bool(rise > max(_MIN_RISE_OVER_VARIATION * variation, _MIN_RISE_OVER_NOISE * model.noise.deviation))


def estimate_new_noise(model: AdditiveNoiseModel, new_effects: ArrayLike) -> AdditiveNoiseModel:
    """Find the noise that gives these effects, if the cause's distribution and the function are unchanged.

    Parameters
    ----------
    model : AdditiveNoiseModel
        The model of the old pairs.
    new_effects : array_like of shape (rows,)
        Effects whose causes were not seen. Missing and infinite values are left out.

    Returns
    -------
    AdditiveNoiseModel
        A copy of the model with the new noise. Its pairs, and so its residuals, are still the old ones.

    Raises
    ------
    InputError
        If the effects are constant, not numeric or fewer than 10.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import estimate_new_noise, fit_additive_noise
    >>> rng = np.random.default_rng(0)
    >>> cause = rng.uniform(-1, 1, 200)
    >>> model = fit_additive_noise(cause, cause + rng.normal(0, 0.3, 200))
    >>> new_effects = rng.uniform(-1, 1, 500) + rng.normal(0, 2, 500)
    >>> round(estimate_new_noise(model, new_effects).noise.deviation)
    2
    """
    (effects,) = finite_rows(new_effects=new_effects)
    fitted = Distribution.of(model.function(model.causes))
    low, high = np.quantile(effects - fitted.mean, [0.001, 0.999])
    grid = np.linspace(low, high, _GRID_POINTS)
    noise = _deconvolve(effects, known=fitted, grid=grid, shifts=grid)
    return replace(model, noise=noise)


def _deconvolve(effects: np.ndarray, *, known: Distribution, grid: np.ndarray, shifts: np.ndarray) -> Distribution:
    """Estimate the distribution of a hidden variable on the grid, where effect = shift(hidden) + known.

    `shifts` holds what each point of the grid adds to the effect. Both have shape (points,).
    """
    counts, edges = np.histogram(effects, _HISTOGRAM_BINS)
    midpoints = (edges[:-1] + edges[1:]) / 2
    occupied = counts > 0
    likelihood = known.density(midpoints[occupied, None] - shifts)
    weights = _mixture_weights(likelihood, counts[occupied])
    spacing = grid[1] - grid[0]
    return Distribution(points=grid, weights=weights, blur=spacing)


def _mixture_weights(likelihood: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Fit a mixture's weights to binned data by expectation-maximisation. `likelihood` has shape (bins, components)."""
    components = likelihood.shape[1]
    weights = np.full(components, 1 / components)
    for _ in range(_EM_ROUNDS):
        mixture_density = likelihood @ weights
        weights = weights * ((counts / mixture_density) @ likelihood) / counts.sum()
    return weights


def widest_gaussian(effects: np.ndarray) -> float:
    """Find the deviation of the widest Gaussian that the effects' distribution can be deconvolved by.

    Widths are tried from the widest down, until a mixture of Gaussians of that width passes a chi-squared test.
    """
    edges, counts = quantile_bins(effects, _TEST_BINS)
    centres = np.linspace(effects.min(), effects.max(), 2 * _GRID_POINTS)
    # With these weights, the squared distance of the fit is a chi-squared statistic.
    bin_weights = 1 / np.sqrt(np.maximum(counts, 1))
    for width in effects.std() * _RELATIVE_WIDTHS:
        probabilities = bin_probabilities(scipy.stats.norm.cdf(edges[:, None], loc=centres, scale=width))
        _, distance = optimize.nnls(probabilities * bin_weights[:, None], counts * bin_weights, maxiter=10_000)
        if scipy.stats.chi2.sf(distance**2, df=len(edges)) > _ALPHA:
            break
    return float(width)
