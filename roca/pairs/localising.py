"""From new effects alone: did the cause's distribution change, or the mechanism (section 4.2)?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import optimize, stats

from roca.pairs.additive_noise import AdditiveNoiseModel
from roca.pairs.bins import bin_probabilities, quantile_bins
from roca.pairs.inputs import finite_rows
from roca.pairs.splines import Spline, least_squares
from roca.runtime.seeding import stream
from roca.settings import Frozen

Change = Literal["none", "cause", "mechanism", "both_possible", "neither"]
_BINS = 24
_SHIFTS = 60
_RESAMPLES = 99
# The level of all three tests.
_ALPHA = 0.03
# Least squares all but obeys an equation that is given this weight.
_CONSTRAINT_WEIGHT = 100.0


class Localisation(Frozen):
    """The answer of `localise_change`, with the p-values that it rests on.

    Parameters
    ----------
    change : {"none", "cause", "mechanism", "both_possible", "neither"}
        What changed. "both_possible": either alone explains it. "neither": both changed, or the model is wrong.
    p_unchanged : float
        Small if the new effects are distributed differently from the old.
    p_cause : float
        Small if a new distribution of the cause alone cannot explain the effects.
    p_mechanism : float
        Small if a new noise alone cannot.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import fit_additive_noise, localise_change
    >>> rng = np.random.default_rng(0)
    >>> cause = rng.uniform(-2, 2, 200)
    >>> effect = cause + rng.normal(0, 0.3, 200)
    >>> found = localise_change(fit_additive_noise(cause, effect), new_effects=effect)
    >>> found.change
    'none'
    >>> found.p_unchanged
    1.0
    """

    change: Change = Field(
        description="`both_possible`: either alone explains it. `neither`: both changed, or the model is wrong."
    )
    p_unchanged: float
    p_cause: float = Field(description="Small if a new distribution of the cause alone cannot explain the effects.")
    p_mechanism: float = Field(description="Small if a new noise alone cannot.")


@dataclass(frozen=True)
class _Regression:
    """Effects split by least squares into φ(cause) and noise."""

    basis: np.ndarray  # (rows, coefficients)
    fitted: np.ndarray  # (rows,)
    residuals: np.ndarray  # (rows,)


@dataclass(frozen=True)
class _Explanation:
    """The hypothesis that one of φ(cause) and the noise has a new distribution, while the other kept its old one."""

    changed: Literal["cause", "noise"]
    # The values that the changed part may take, of shape (shifts,).
    shifts: np.ndarray
    # Whether the changed part must average zero.
    zero_mean: bool

    def unchanged_part(self, regression: _Regression) -> np.ndarray:
        """The regression's sample of the part that kept its distribution."""
        return regression.residuals if self.changed == "cause" else regression.fitted


def localise_change(
    model: AdditiveNoiseModel,
    new_effects: ArrayLike,
    *,
    zero_mean_noise: bool = True,
    causes_within_range: bool = False,
    seed: int = 0,
) -> Localisation:
    """Tell from new effects alone whether the cause's distribution changed, or the mechanism.

    It tries to deconvolve the new effects by the old noise, and by the old distribution of φ(cause). Each of the two
    optional assumptions narrows the answer.

    Parameters
    ----------
    model : AdditiveNoiseModel
        The model of the old pairs.
    new_effects : array_like of shape (rows,)
        Effects whose causes were not seen. Missing and infinite values are left out.
    zero_mean_noise : bool
        Assume that a new noise still averages zero, as the paper has it.
    causes_within_range : bool
        Assume that new causes stay within the range of the old.
    seed : int
        Seeds the bootstrap.

    Returns
    -------
    Localisation
        What changed, and the p-value of each explanation.

    Raises
    ------
    InputError
        If the effects are constant, not numeric or fewer than 10.

    Examples
    --------
    >>> import numpy as np
    >>> from roca.pairs import fit_additive_noise, localise_change
    >>> rng = np.random.default_rng(0)
    >>> cause = rng.uniform(-2, 2, 200)
    >>> model = fit_additive_noise(cause, cause + rng.normal(0, 0.3, 200))
    >>> new_effects = rng.uniform(0, 2, 200) + rng.normal(0, 0.3, 200)
    >>> localise_change(model, new_effects).change
    'cause'
    """
    (effects,) = finite_rows(new_effects=new_effects)
    old = _regress(Spline.basis(model.function.knots, model.causes), model.effects)
    low, high = np.quantile(effects, [0.001, 0.999])

    if causes_within_range:
        cause_shifts = np.linspace(old.fitted.min(), old.fitted.max(), _SHIFTS)
    else:
        cause_shifts = np.linspace(low, high, _SHIFTS)
    new_cause = _Explanation(changed="cause", shifts=cause_shifts, zero_mean=False)

    # The range includes zero, so that the noise can average it.
    lowest_noise = min(low - old.fitted.mean(), 0)
    highest_noise = max(high - old.fitted.mean(), 0)
    noise_shifts = np.linspace(lowest_noise, highest_noise, _SHIFTS)
    new_noise = _Explanation(changed="noise", shifts=noise_shifts, zero_mean=zero_mean_noise)

    rng = stream(seed, "localise")
    p_cause = _bootstrap_p_value(new_cause, old, effects, rng)
    p_mechanism = _bootstrap_p_value(new_noise, old, effects, rng)
    p_unchanged = stats.ks_2samp(model.effects, effects, method="asymp").pvalue
    change = _decide(p_unchanged, p_cause, p_mechanism)
    return Localisation(change=change, p_unchanged=p_unchanged, p_cause=p_cause, p_mechanism=p_mechanism)


def _decide(p_unchanged: float, p_cause: float, p_mechanism: float) -> Change:
    """Name the change by the explanations that their tests leave standing."""
    if p_unchanged > _ALPHA:
        return "none"
    if p_cause > _ALPHA and p_mechanism > _ALPHA:
        return "both_possible"
    if p_cause > _ALPHA:
        return "cause"
    if p_mechanism > _ALPHA:
        return "mechanism"
    return "neither"


def _bootstrap_p_value(
    explanation: _Explanation, old: _Regression, effects: np.ndarray, rng: np.random.Generator
) -> float:
    """Estimate how often the misfit would be as large as it is, were the explanation right."""
    unchanged = explanation.unchanged_part(old)
    observed_misfit, weights = _nearest_mixture(explanation, old, effects)
    as_large = 0
    for _ in range(_RESAMPLES):
        # The old pairs are a sample too, so they are redrawn along with the new effects.
        resampled = _resample(old, rng)
        unchanged_draws = rng.choice(unchanged, len(effects))
        changed_draws = rng.choice(explanation.shifts, len(effects), p=weights)
        misfit, _ = _nearest_mixture(explanation, resampled, unchanged_draws + changed_draws)
        if misfit >= observed_misfit:
            as_large += 1
    return (1 + as_large) / (1 + _RESAMPLES)


def _regress(basis: np.ndarray, effects: np.ndarray) -> _Regression:
    """Fit the spline by least squares, at the level where the residuals average zero."""
    fitted = basis @ least_squares([basis], [effects])
    fitted += (effects - fitted).mean()
    return _Regression(basis=basis, fitted=fitted, residuals=effects - fitted)


def _resample(regression: _Regression, rng: np.random.Generator) -> _Regression:
    """Draw causes and residuals with replacement, independently of each other, and fit again."""
    count = len(regression.fitted)
    rows = rng.integers(count, size=count)
    effects = regression.fitted[rows] + rng.choice(regression.residuals, count)
    return _regress(regression.basis[rows], effects)


def _nearest_mixture(explanation: _Explanation, old: _Regression, effects: np.ndarray) -> tuple[float, np.ndarray]:
    """Fit a mixture of shifted copies of the unchanged part to the effects.

    Returns the misfit, and the weight of each of the explanation's shifts.
    """
    shifts = explanation.shifts
    unchanged = np.sort(explanation.unchanged_part(old))
    edges, counts = quantile_bins(effects, _BINS)
    shares = counts / len(effects)
    cdf_at_edges = np.searchsorted(unchanged, edges[:, None] - shifts, side="right") / len(unchanged)

    # One equation per bin, weighted as in a chi-squared statistic. An empty bin counts as holding one row.
    bin_weights = 1 / np.sqrt(np.maximum(shares, 1 / len(effects)))
    equations = [bin_probabilities(cdf_at_edges) * bin_weights[:, None]]
    targets = [shares * bin_weights]

    # The mixture's weights sum to 1.
    equations.append(np.full(len(shifts), _CONSTRAINT_WEIGHT))
    targets.append(_CONSTRAINT_WEIGHT)
    if explanation.zero_mean:
        equations.append(_CONSTRAINT_WEIGHT * shifts / effects.std())
        targets.append(0.0)

    weights, misfit = optimize.nnls(np.vstack(equations), np.hstack(targets), maxiter=5000)
    return float(misfit), weights / weights.sum()
