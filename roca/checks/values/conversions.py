"""Find the change of units that takes a column's usual values to its new ones, and put a name to it."""

from dataclasses import dataclass

import numpy as np

from roca.study.stack import Stack
from roca.study.units import TEMPERATURES, unit_hint
from roca.text import rounded

_LEVELS = np.linspace(0.05, 0.95, 19)
# Misfits are shares of the column's size. Rounding and chance leave this much.
_SLACK = 0.02
# Both are logarithms of factors.
_LEAST_FACTOR = np.log(1.2)
_SAME_FACTOR = 0.1
# As many as the weeks of a year, or the minutes of an hour.
_FEW_LEVELS = 60
_NEARLY_ALL = 0.98
_SAME_SIGNS = 0.4


@dataclass(frozen=True)
class Conversion:
    factor: float
    # The rest of a sentence that starts with the column's name.
    phrase: str
    # Whether it undoes most of the change, and a plain shift would not do better.
    restores: bool
    # Whether it leaves the column about as close to the baseline as earlier deliveries were.
    keeps_shape: bool


@dataclass(frozen=True)
class _Quantiles:
    """Of a column's values other than zero: in a group, and in the rest of the baseline at the group's class shares."""

    old: np.ndarray
    new: np.ndarray

    @property
    def factor(self) -> float:
        return float(np.abs(self.new).sum() / np.abs(self.old).sum())

    def misfit(self, factor: float, offset: float = 0) -> float:
        return float(np.abs((self.new - offset) / factor - self.old).sum() / np.abs(self.old).sum())


def find_conversion(values: np.ndarray, stack: Stack, log_factor: float) -> Conversion | None:
    """`log_factor` is another estimate, which is the more precise one wherever the two roughly agree."""
    has_size = np.abs(values) > 0
    if _keeps_its_levels(values[has_size & ~stack.is_new], values[has_size & stack.is_new]):
        return None
    *earlier, now = (
        _quantiles(values, stack, group & has_size, stack.rest_of_baseline(group) & has_size)
        for group in stack.groups
        if (group & has_size).any() and (stack.rest_of_baseline(group) & has_size).any()
    )
    usual = max((quantiles.misfit(quantiles.factor) for quantiles in earlier), default=0.0)
    as_it_is = now.misfit(1)
    scaled = now.misfit(now.factor)
    shifted = now.misfit(1, float(np.median(now.new - now.old)))

    temperature = min(TEMPERATURES, key=lambda known: now.misfit(known.factor, known.offset))
    converted = now.misfit(temperature.factor, temperature.offset)
    if converted < min(scaled, as_it_is / 4) and converted <= max(shifted, usual) + _SLACK:
        phrase = f"is about {rounded(np.median(now.new))}, where {rounded(np.median(now.old))} is usual"
        return Conversion(now.factor, f"{phrase}: {temperature.hint}?", restores=True, keeps_shape=True)
    factor = float(np.exp(log_factor)) if abs(log_factor - np.log(now.factor)) < _SAME_FACTOR else now.factor
    # No factor takes numbers across zero, as a winter does.
    keeps_signs = abs(np.mean(now.new < 0) - np.mean(now.old < 0)) <= _SAME_SIGNS
    if abs(np.log(factor)) < _LEAST_FACTOR or not keeps_signs:
        return None
    return Conversion(
        factor=factor,
        phrase=f"is {rounded(factor)} times its usual size: {unit_hint(factor)}?",
        restores=scaled <= as_it_is / 2 and scaled <= max(shifted, min(usual, 2 * shifted)) + _SLACK / 2,
        keeps_shape=scaled <= 2 * usual + _SLACK,
    )


def _keeps_its_levels(old: np.ndarray, new: np.ndarray) -> bool:
    """Whether a column of few values still takes those values, only in other shares. Other units would not."""
    levels = np.unique(old)
    return len(levels) <= _FEW_LEVELS and bool(np.isin(new, levels).mean() >= _NEARLY_ALL)


def _quantiles(values: np.ndarray, stack: Stack, own: np.ndarray, rest: np.ndarray) -> _Quantiles:
    weights = stack.weights_to_match(rest, own)
    old = np.quantile(values[weights > 0], _LEVELS, weights=weights[weights > 0], method="inverted_cdf")
    return _Quantiles(old=old, new=np.quantile(values[own], _LEVELS, method="inverted_cdf"))
