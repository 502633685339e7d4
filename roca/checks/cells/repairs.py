"""Try simple repairs on flagged numbers, and find the one that restores them.

A repair makes the column a mixture of sound cells and of cells that it would restore. It must explain the column
better than any other repair does, and better than mere noise.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from roca.checks.cells.scores import Expectation
from roca.checks.cells.signs import are_on_grid
from roca.study.units import TEMPERATURES, UNITS, unit_hint
from roca.text import rounded

_POWERS = (*range(-6, 0), *range(1, 10))
_WIDENINGS = (1, 2, 4, 10, 100)
_SHARES = np.array([0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 0.999])
_MIN_CELLS = 3
_LEAST_FACTOR = np.log(1.2)
# A cell that another sign has flagged is surely damaged, by this log-likelihood.
_SURELY = 30
# A repair brings this share of the flagged cells within so many deviations.
_RESTORED_SHARE = 0.85
_RESTORED_DEVIATIONS = 3.5
# These are log-likelihoods for each flagged cell. People err by round factors, and those restore the usual digits.
_FOR_A_KNOWN_UNIT = 0.1
_FOR_A_ROUND_FACTOR = 0.8
_FOR_USUAL_DIGITS = 1.5
_OVER_NOISE = 0.15
_ESTIMATE_OVER_NOISE = 0.6
_LEAST_GAIN = 4
_NEARLY_ALL = 0.95
_SURE = 0.7


@dataclass(frozen=True)
class Repair:
    """damaged = factor * sound + offset"""

    factor: float
    offset: float
    # It follows the column's name, as in "is 1,000 times too large".
    finding: str
    # How much likelier it is beforehand than a factor or an offset that was estimated.
    prior: float = 0
    hint: str | None = None

    @property
    def is_round(self) -> bool:
        """Whether it is a power of ten, or the sign."""
        return self.prior == _FOR_A_ROUND_FACTOR

    @property
    def is_other_unit(self) -> bool:
        return self.hint is not None or 0 < self.factor != 1

    @property
    def reason(self) -> str:
        return self.finding.removeprefix("is ").removeprefix("has the ")

    def undo(self, numbers: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return (numbers - self.offset) / self.factor


@dataclass(frozen=True)
class Mixture:
    repair: Repair
    # That of the damaged cells.
    share: float
    # The column's step, if the repair brings the damaged cells back onto it.
    step: float | None

    def are_damaged(self, numbers: np.ndarray, expectation: Expectation) -> np.ndarray:
        odds = _log_ratios(numbers, expectation, self.repair, self.step) + scipy.special.logit(self.share)
        return (odds > scipy.special.logit(_SURE)) & (self.repair.undo(numbers) != numbers)


def find_repair(
    numbers: np.ndarray, expectation: Expectation, is_flagged: np.ndarray, is_certain: np.ndarray, step: float | None
) -> Mixture | None:
    """All arrays have one entry for each filled cell. Those that are certain are damaged whatever their row says."""
    flagged = numbers[is_flagged]
    if len(np.unique(flagged)) < _MIN_CELLS:
        return None
    certainty = _SURELY * is_certain
    sound = expectation.log_density(numbers)
    # The last of these stands for cells that belong to other rows.
    noises = [
        *(expectation.log_density(numbers, by) for by in _WIDENINGS),
        Expectation(expectation.scores).log_density(numbers),
    ]
    by_noise = max(_best_share(noise - sound + certainty)[1] for noise in noises)
    own = Expectation(
        expectation.scores, np.broadcast_to(expectation.centre, len(numbers))[is_flagged], expectation.spread
    )
    best = None
    most = highest_gain = -np.inf
    for repair in _candidates(flagged, own.scores.number(np.asarray(own.centre))):
        restored = repair.undo(flagged)
        if np.mean(np.abs(own.residuals(restored)) < _RESTORED_DEVIATIONS) < _RESTORED_SHARE:
            continue
        has_usual_digits = step is not None and are_on_grid(restored, step).mean() >= _NEARLY_ALL
        if repair.hint and step is not None and not has_usual_digits:
            continue
        is_telling = has_usual_digits and abs(repair.factor) != 1 and _digits_tell(flagged, repair, step)
        gain = _best_share(_log_ratios(numbers, expectation, repair, None) + certainty)[1]
        merit = gain + len(flagged) * (repair.prior + _FOR_USUAL_DIGITS * is_telling)
        highest_gain = max(highest_gain, gain)
        if merit > most:
            most = merit
            best = (repair, step if has_usual_digits else None)
    if best is None or highest_gain < by_noise + max(_LEAST_GAIN, _OVER_NOISE * len(flagged)):
        return None
    repair, step = best
    if not repair.prior and highest_gain < by_noise + _ESTIMATE_OVER_NOISE * len(flagged) + 2 * _LEAST_GAIN:
        return None
    share, _ = _best_share(_log_ratios(numbers, expectation, repair, step) + certainty)
    return Mixture(repair, share, step)


def _digits_tell(flagged: np.ndarray, repair: Repair, step: float | None) -> bool:
    """Any number of the column's own grid stays on it when it is made ten times larger."""
    return abs(repair.factor) > 1 or are_on_grid(flagged, step or 1).mean() < _NEARLY_ALL


def _candidates(flagged: np.ndarray, expected: np.ndarray) -> list[Repair]:
    repairs = [Repair(-1, 0, "has the wrong sign", _FOR_A_ROUND_FACTOR)]
    repairs += [_scaled(10.0**power, _FOR_A_ROUND_FACTOR) for power in _POWERS]
    repairs += [_scaled(ratio**way, _FOR_A_KNOWN_UNIT) for ratio, *_ in UNITS for way in (1, -1)]
    repairs += [Repair(*each[:2], "is on another scale", _FOR_A_KNOWN_UNIT, each.hint) for each in TEMPERATURES]
    has_ratio = np.sign(flagged) * np.sign(expected) > 0
    factor = float(np.median(flagged[has_ratio] / expected[has_ratio])) if has_ratio.mean() > 0.5 else 1
    if abs(np.log(factor)) >= _LEAST_FACTOR:
        repairs.append(_scaled(factor, 0))
    offset = float(np.median(flagged - expected))
    return [*repairs, Repair(1, offset, f"is about {rounded(abs(offset))} too {'high' if offset > 0 else 'low'}")]


def _scaled(factor: float, prior: float) -> Repair:
    size = f"{rounded(factor)} times too large" if factor > 1 else f"{rounded(1 / factor)} times too small"
    hint = unit_hint(factor) if prior == _FOR_A_KNOWN_UNIT else None
    return Repair(factor, 0, f"is {size}" if prior else f"is about {size}", prior, hint)


def _log_ratios(numbers: np.ndarray, expectation: Expectation, repair: Repair, step: float | None) -> np.ndarray:
    """How much likelier each number is as a damaged one than as a sound one."""
    restored = repair.undo(numbers)
    ratios = expectation.log_density(restored) - expectation.log_density(numbers)
    if step is None:
        ratios -= np.log(abs(repair.factor))
    else:
        ratios = np.where(are_on_grid(restored, step), ratios, -_SURELY)
    return np.where(restored == numbers, 0, ratios)


def _best_share(log_ratios: np.ndarray) -> tuple[float, float]:
    """The likeliest share of damaged cells, and the log-likelihood that it gains."""
    tops = np.maximum(log_ratios, 0)
    mixed = np.outer(1 - _SHARES, np.exp(-tops)) + np.outer(_SHARES, np.exp(log_ratios - tops))
    gains = np.log(mixed).sum(axis=1) + tops.sum()
    return float(_SHARES[gains.argmax()]), float(gains.max())
