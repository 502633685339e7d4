"""From new effects alone: did the cause's distribution change, or the mechanism (section 4.2)?"""

from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy import optimize, stats

from roca.pairs.additive_noise import AdditiveNoiseModel, Spline, least_squares
from roca.pairs.inputs import finite_rows
from roca.seeding import stream
from roca.settings import Frozen

_BINS = 24
_SHIFTS = 60
_RESAMPLES = 99
_ALPHA = 0.03


class Localisation(Frozen):
    change: Literal["none", "cause", "mechanism", "both_possible", "neither"] = Field(
        description="`both_possible`: either alone explains it. `neither`: both changed, or the model is wrong."
    )
    p_unchanged: float
    p_cause: float = Field(description="Small if a new distribution of the cause alone cannot explain the effects.")
    p_mechanism: float = Field(description="Small if a new noise alone cannot.")


def localise_change(
    model: AdditiveNoiseModel,
    new_effects: Any,
    *,
    zero_mean_noise: bool = True,
    causes_within_range: bool = False,
    seed: int = 0,
) -> Localisation:
    """Try to deconvolve the new effects by the old noise, and by the old distribution of φ(cause).

    Each assumption narrows the answer: that a new noise still averages zero, as the paper has it, and that new causes
    stay within the range of the old.
    """
    (effects,) = finite_rows(new_effects=new_effects)
    rng, basis = stream(seed, "localise"), Spline.basis(model.function.knots, model.causes)
    fitted, residuals = _split(basis, model.effects)
    low, high = np.quantile(effects, [0.001, 0.999])
    first, last = (fitted.min(), fitted.max()) if causes_within_range else (low, high)
    cause_shifts = np.linspace(first, last, _SHIFTS)
    noise_shifts = np.linspace(min(low - fitted.mean(), 0), max(high - fitted.mean(), 0), _SHIFTS)

    p_values = []
    for part, shifts, centred in ((1, cause_shifts, False), (0, noise_shifts, zero_mean_noise)):
        known = (fitted, residuals)[part]
        misfit, weights = _misfit(known, shifts, effects, centred)
        # Were this explanation right, how large would the misfit be, given that the reference is a sample too?
        chance = []
        for _ in range(_RESAMPLES):
            rows = rng.integers(len(fitted), size=len(fitted))
            refitted = _split(basis[rows], fitted[rows] + rng.choice(residuals, len(rows)))[part]
            simulated = rng.choice(known, len(effects)) + rng.choice(shifts, len(effects), p=weights)
            chance.append(_misfit(refitted, shifts, simulated, centred)[0])
        p_values.append((1 + np.sum(np.array(chance) >= misfit)) / (1 + _RESAMPLES))

    p_unchanged = stats.ks_2samp(model.effects, effects, method="asymp").pvalue
    possible = (bool(p_values[0] > _ALPHA), bool(p_values[1] > _ALPHA))
    names = {
        (True, True): "both_possible",
        (True, False): "cause",
        (False, True): "mechanism",
        (False, False): "neither",
    }
    change: Any = "none" if p_unchanged > _ALPHA else names[possible]
    return Localisation(change=change, p_unchanged=p_unchanged, p_cause=p_values[0], p_mechanism=p_values[1])


def _split(basis: np.ndarray, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fitted = basis @ least_squares([basis], [effects])
    fitted += (effects - fitted).mean()
    return fitted, effects - fitted


def _misfit(known: np.ndarray, shifts: np.ndarray, effects: np.ndarray, centred: bool) -> tuple[float, np.ndarray]:
    """How far the effects are from any mixture of shifted copies of `known`, and the nearest mixture's weights."""
    edges = np.unique(np.quantile(effects, np.arange(1, _BINS) / _BINS))
    shares = np.bincount(np.searchsorted(edges, effects), minlength=len(edges) + 1) / len(effects)
    below = np.searchsorted(np.sort(known), edges[:, None] - shifts, side="right") / len(known)
    scale = 1 / np.sqrt(np.maximum(shares, 1 / len(effects)))
    design = [np.diff(below, axis=0, prepend=0, append=1) * scale[:, None], np.full((1, len(shifts)), 100.0)]
    if centred:
        design.append(100 * shifts[None] / effects.std())
    weights, distance = optimize.nnls(
        np.vstack(design), np.append(shares * scale, [100, 0][: len(design) - 1]), maxiter=5000
    )
    return float(distance), weights / weights.sum()
