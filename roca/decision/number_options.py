"""Try the remedies for a model of a number, each on new rows whose labels it has not seen.

A new function calls for other predictions: shifted, rescaled or learnt anew (the paper's 2.3.2). New noise calls for
wider intervals, and leaves one function to be fitted to all rows (2.3.1).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roca.checks.change.result import ChangeResult
from roca.decision.label_shift import LabelShift
from roca.decision.number_score import TAIL, ScoredNumbers
from roca.decision.options import held_out_folds, mean_with_interval
from roca.decision.result import Action, ErrorScore, Option
from roca.study.baseline import MIN_ROWS
from roca.study.numbers import StackedNumbers, refitted
from roca.text import readable, rounded

# Smaller gains are not worth the work. These are shares of the model's error, or of its intervals' loss.
_MIN_GAIN: dict[Action, float] = {"shift": 0.02, "rescale": 0.03, "correct": 0.02, "pool": 0.05, "retrain": 0.05}
# The intervals must be widened where they hold a smaller share of the labels than this, in place of nine in ten.
_LEAST_COVERED = 0.84

# It learns from the new rows in a mask, and gives every row's prediction in the label's units.
Remedy = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Trials:
    numbers: StackedNumbers
    model: ScoredNumbers
    # The labelled new rows that no problem has flagged.
    rows: np.ndarray

    @cached_property
    def _folds(self) -> list[np.ndarray]:
        return held_out_folds(self.numbers.stack, self.rows)

    @cached_property
    def _predicted(self) -> np.ndarray:
        return self.numbers.warp.undo(self.model.predicted)

    def options(self, change: ChangeResult | None, may_retrain: bool) -> list[Option]:
        """Keeping the model comes first, and the others' gains are over that."""
        readings = change.readings if change else []
        has_new_function = any("function" in reading.changed for reading in readings)
        options = [Option(action="keep", gain=0, interval=(0, 0), valid=True, measure="error")]
        if not may_retrain:
            return options
        options += self._widening()
        offset = self._offset(self.rows)
        step = f"{'add' if offset > 0 else 'take'} {rounded(abs(offset))} {'to' if offset > 0 else 'from'} each"
        options.append(self._tried("shift", lambda taught: self._predicted + self._offset(taught), step=step))
        slope, intercept = self._line(self.rows)
        then = f"{'add' if intercept > 0 else 'take off'} {rounded(abs(intercept))}"
        step = f"multiply each by {readable(slope)}, and {then}"
        options.append(
            self._tried("rescale", lambda taught: np.polyval(self._line(taught), self._predicted), step=step)
        )
        if any(reading.direction == "anticausal" for reading in readings):
            options.append(self._tried("correct", self._corrected, valid=bool(change and change.permits_correction)))
        options.append(self._tried("pool", self._pooled, valid=not has_new_function))
        options.append(self._tried("retrain", self._retrained))
        return options

    def _tried(self, action: Action, remedy: Remedy, valid: bool = True, step: str | None = None) -> Option:
        labels = self.numbers.labels
        gains = [
            (np.abs(labels - self._predicted) - np.abs(labels - remedy(self.rows & ~fold)))[fold]
            for fold in self._folds
        ]
        gain, interval = mean_with_interval(np.concatenate(gains))
        return Option(action=action, gain=gain, interval=interval, valid=valid, measure="error", step=step)

    def _offset(self, taught: np.ndarray) -> float:
        return float(np.median((self.numbers.labels - self._predicted)[taught]))

    def _line(self, taught: np.ndarray) -> tuple[float, float]:
        return refitted(self.numbers.labels[taught], self._predicted[taught])

    def _corrected(self, taught: np.ndarray) -> np.ndarray:
        numbers = self.numbers
        old = self.model.among(numbers.old)
        shift = LabelShift.of(numbers.warped[old], self.model.predicted[old], numbers.warped[taught], are_labels=True)
        corrected = self._predicted.copy()
        if shift:
            corrected[self.rows] = numbers.warp.undo(shift.corrected(self.model.predicted[self.rows]))
        return corrected

    def _pooled(self, taught: np.ndarray) -> np.ndarray:
        return self.numbers.warp.undo(self.numbers.predict(self.numbers.old | taught, "pooled"))

    def _retrained(self, taught: np.ndarray) -> np.ndarray:
        """The new rows teach what they add to the old function, rescaled. That is nothing of it, if none holds."""
        numbers = self.numbers
        start = np.polyval(refitted(numbers.warped[taught], numbers.by_old_model[taught]), numbers.by_old_model)
        return numbers.warp.undo(start + numbers.predict(taught, "retrained", numbers.warped - start))

    def _widening(self) -> list[Option]:
        """It changes no prediction, so it is judged by the pinball loss of the intervals' two ends."""
        numbers = self.numbers
        usual = self.model.usual_reach(numbers)
        if usual is None or not np.ptp(usual):
            return []
        residuals = numbers.warped - self.model.predicted

        def factor(taught: np.ndarray) -> float:
            return float(np.quantile(np.abs(residuals[taught] - usual.mean()), 1 - 2 * TAIL) / (np.ptp(usual) / 2))

        def loss(rows: np.ndarray, times: float) -> np.ndarray:
            reach = usual.mean() + times * (usual - usual.mean())
            low, high = (numbers.labels[rows] - numbers.warp.undo(self.model.predicted[rows] + end) for end in reach)
            return np.maximum(TAIL * low, (TAIL - 1) * low) + np.maximum((1 - TAIL) * high, -TAIL * high)

        if factor(self.rows) <= 1:
            return []
        gains = [loss(fold, 1) - loss(fold, factor(self.rows & ~fold)) for fold in self._folds]
        gain, interval = mean_with_interval(np.concatenate(gains))
        step = f"make them {readable(factor(self.rows), 2)} times as wide"
        return [Option(action="widen", gain=gain, interval=interval, valid=True, measure="interval_loss", step=step)]


def try_remedies(
    numbers: StackedNumbers, model: ScoredNumbers, is_sound: np.ndarray, change: ChangeResult | None, may_retrain: bool
) -> list[Option]:
    rows = model.among(numbers.new & is_sound)
    return Trials(numbers, model, rows).options(change, may_retrain) if rows.sum() >= MIN_ROWS else []


def recommend_remedy(options: Sequence[Option], error: ErrorScore) -> Action | None:
    """The least work that nothing else beats by enough to be worth it. Widening is for what no prediction can mend."""
    if not options:
        return None
    best = options[0]
    for option in options[1:]:
        if option.measure == "error" and option.valid:
            is_worth_it = option.gain - best.gain >= max(_MIN_GAIN[option.action] * (error.mean or 0), error.negligible)
            best = option if is_worth_it and option.interval[0] > 0 else best
    widening_gains = any(option.action == "widen" and option.interval[0] > 0 for option in options)
    is_too_narrow = error.covered is not None and error.covered < _LEAST_COVERED
    return "widen" if best.action == "keep" and widening_gains and is_too_narrow else best.action
