"""Additive noise models, effect = φ(cause) + noise, for one data set or several that share φ (section 4.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from roca.errors import InputError
from roca.pairs.distribution import Distribution
from roca.pairs.inputs import finite_rows
from roca.pairs.splines import Spline, least_dependent, least_squares
from roca.runtime.seeding import stream

Fitting = Literal["hsic", "least_squares"]


@dataclass(frozen=True)
class AdditiveNoiseModel:
    """The model effect = function(cause) + noise, with the pairs that it was fitted to.

    `fit_additive_noise` and `fit_shared_function` make these.

    Parameters
    ----------
    function : Spline
        φ. Call it on causes.
    noise : Distribution
        The distribution of the noise.
    causes, effects : ndarray of shape (rows,)
        The pairs that it was fitted to, without those that had a missing or infinite value.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import fit_additive_noise
    >>> rng = np.random.default_rng(0)
    >>> cause = rng.uniform(-2, 2, 200)
    >>> model = fit_additive_noise(cause, cause**2 + rng.normal(0, 0.3, 200))
    >>> round(model.noise.deviation, 1)
    0.3
    >>> model.residuals.shape
    (200,)
    """

    function: Spline
    noise: Distribution
    causes: np.ndarray
    effects: np.ndarray

    @property
    def residuals(self) -> np.ndarray:
        """Each effect less the function of its cause, of shape (rows,)."""
        return self.effects - self.function(self.causes)


def fit_additive_noise(
    cause: ArrayLike, effect: ArrayLike, *, method: Fitting = "hsic", seed: int = 0
) -> AdditiveNoiseModel:
    """Fit effect = φ(cause) + noise, where φ is a cubic spline and the noise averages zero.

    Parameters
    ----------
    cause, effect : array_like of shape (rows,)
        The pairs. Rows with a missing or infinite value are left out.
    method : {"hsic", "least_squares"}
        Fit φ so that the residuals depend least on the cause, or so that they are smallest.
    seed : int
        Seeds the sample of rows that "hsic" looks at.

    Returns
    -------
    AdditiveNoiseModel
        The function and the distribution of the noise.

    Raises
    ------
    InputError
        If a variable is constant or not numeric, the lengths differ, or fewer than 10 rows are complete.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import fit_additive_noise
    >>> rng = np.random.default_rng(0)
    >>> cause = rng.uniform(-3, 3, 200)
    >>> model = fit_additive_noise(cause, cause**2 + rng.normal(0, 0.3, 200))
    >>> model.function([1.0, 2.0]).round()
    array([1., 4.])
    """
    (model,) = fit_shared_function([(cause, effect)], method=method, seed=seed)
    return model


def fit_shared_function(
    datasets: Sequence[tuple[ArrayLike, ArrayLike]], *, method: Fitting = "hsic", seed: int = 0
) -> list[AdditiveNoiseModel]:
    """Fit one function to several data sets, each of which has its own noise.

    Neither method can tell the function's level from the noises' means, so the first data set's noise averages zero.

    Parameters
    ----------
    datasets : sequence of (cause, effect)
        Each is two array_likes of shape (rows,). Rows with a missing or infinite value are left out.
    method : {"hsic", "least_squares"}
        "hsic" makes each data set's residuals depend least on its cause. "least_squares" weights each data set by the
        inverse of its noise variance.
    seed : int
        Seeds the sample of rows that "hsic" looks at.

    Returns
    -------
    list of AdditiveNoiseModel
        One model per data set, all with the same function.

    Raises
    ------
    InputError
        If there is no data set, the method is unknown, or `fit_additive_noise` would refuse one of the data sets.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import fit_shared_function
    >>> rng = np.random.default_rng(0)
    >>> cause = rng.uniform(-2, 2, 100)
    >>> before = cause**2 + rng.normal(0, 0.3, 100)
    >>> after = cause**2 + rng.normal(5, 0.3, 100)
    >>> first, second = fit_shared_function([(cause, before), (cause, after)])
    >>> first.function is second.function
    True
    >>> round(second.noise.mean)
    5
    """
    if method not in get_args(Fitting) or len(datasets) == 0:
        raise InputError("Give at least one data set, and the method 'hsic' or 'least_squares'.")
    complete = [finite_rows(cause=cause, effect=effect) for cause, effect in datasets]
    causes = [cause for cause, _ in complete]
    effects = [effect for _, effect in complete]

    knots = Spline.knots_for(np.concatenate(causes))
    bases = [Spline.basis(knots, cause) for cause in causes]
    coefficients = least_squares(bases, effects)
    if method == "hsic":
        coefficients = least_dependent(bases, causes, effects, start=coefficients, rng=stream(seed, "hsic rows"))

    # B-splines sum to one, so adding a constant to every coefficient shifts the function by it.
    first_noise_mean = (effects[0] - bases[0] @ coefficients).mean()
    function = Spline(knots, coefficients + first_noise_mean)

    models = []
    for cause, effect in complete:
        noise = Distribution.of(effect - function(cause))
        models.append(AdditiveNoiseModel(function=function, noise=noise, causes=cause, effects=effect))
    return models
