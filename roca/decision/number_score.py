"""The old model's error on the new delivery: measured, or estimated in the way that the direction permits."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from roca.checks.change.result import ChangeResult
from roca.decision.label_shift import LabelShift
from roca.decision.options import mean_with_interval
from roca.decision.result import ErrorScore, ModelScore
from roca.decision.score import MAX_OUTSIDE_SUPPORT, baseline_shares
from roca.study.baseline import MIN_ROWS
from roca.study.numbers import StackedNumbers
from roca.study.pictures import QUANTILES
from roca.study.study import NotChecked, Study
from roca.table.values import parse_numbers
from roca.text import named

# An interval around a prediction leaves out this share of the labels on each side.
TAIL = 0.05
# Predictions that must be off by this many times their usual error are not the old model's any more.
_BROKEN = 2
_CORRECTION_LEVELS = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class ScoredNumbers:
    scored: Literal["baseline_model", "predictions"]
    # On the warped scale, with NaN where there is none or the label is a stray: (rows,).
    predicted: np.ndarray

    def among(self, rows: np.ndarray) -> np.ndarray:
        """Those of these rows that have a prediction."""
        return rows & ~np.isnan(self.predicted)

    def usual_reach(self, numbers: StackedNumbers) -> np.ndarray | None:
        """How far below and above its predictions the earlier labels' interval ends."""
        old = self.among(numbers.old)
        residuals = (numbers.warped - self.predicted)[old]
        return np.quantile(residuals, [TAIL, 1 - TAIL]) if old.sum() >= MIN_ROWS else None


def baseline_numbers(study: Study) -> ScoredNumbers:
    if not study.compares_numbers:
        raise NotChecked(study.why_no_baseline)
    return ScoredNumbers("baseline_model", np.where(study.numbers.is_stray, np.nan, study.numbers.by_old_model))


def users_numbers(study: Study) -> ScoredNumbers:
    stack = study.stack
    [name] = study.new.summary.columns_with("prediction")
    cells = pa.table({name: pa.array(stack.annotations["prediction"], pa.string())})
    predicted = parse_numbers(cells, name).numbers
    if (stack.is_new & ~np.isnan(predicted)).sum() < MIN_ROWS:
        raise NotChecked(f"{named(name)} holds too few numbers")
    return ScoredNumbers("predictions", np.where(study.numbers.is_stray, np.nan, study.numbers.warp.apply(predicted)))


def score_errors(study: Study, model: ScoredNumbers, change: ChangeResult | None) -> ModelScore:
    numbers = study.numbers
    errors = np.abs(numbers.labels - numbers.warp.undo(model.predicted))
    usual = [float(errors[rows].mean()) for group in numbers.earlier if (rows := model.among(group)).any()]
    new = model.among(numbers.new)
    is_measured = new.sum() >= MIN_ROWS
    shift = _label_shift(numbers, model) if change and change.permits_correction else None
    covered = None
    if is_measured:
        mean, interval = mean_with_interval(errors[new])
        if (reach := model.usual_reach(numbers)) is not None:
            residuals = (numbers.warped - model.predicted)[new]
            covered = float(np.mean((residuals >= reach[0]) & (residuals <= reach[1])))
    error = ErrorScore(
        mean=mean if is_measured else _estimate(numbers, model, errors, change, shift),
        interval=(max(interval[0], 0), interval[1]) if is_measured else None,
        usual=(min(usual), max(usual)) if usual else None,
        covered=covered,
        old_labels=_quantiles(numbers.labels[numbers.old]),
        new_labels=_quantiles(_new_labels(numbers, shift)),
        correction=_correction(numbers, model, shift) if shift else [],
    )
    return ModelScore(
        scored=model.scored,
        accuracy=None,
        error=error,
        interval=None,
        estimated=error.mean is not None and not is_measured,
        usual=None,
        baseline_shares=baseline_shares(study),
    )


def _label_shift(numbers: StackedNumbers, model: ScoredNumbers) -> LabelShift | None:
    old = model.among(numbers.old)
    new = numbers.warped[numbers.new] if numbers.has_new_labels else model.predicted[model.among(numbers.stack.is_new)]
    return LabelShift.of(numbers.warped[old], model.predicted[old], new, are_labels=numbers.has_new_labels)


def _estimate(
    numbers: StackedNumbers,
    model: ScoredNumbers,
    errors: np.ndarray,
    change: ChangeResult | None,
    shift: LabelShift | None,
) -> float | None:
    old = model.among(numbers.old)
    if change is None or not change.readings or old.sum() < MIN_ROWS:
        return None
    if model.scored == "predictions" and (least := _least_error(numbers, model)) > _BROKEN * errors[old].mean():
        return least
    if change.direction == "causal" and (change.readings[0].outside_support or 0) <= MAX_OUTSIDE_SUPPORT:
        # If the function and the noise hold, the model errs on a new row as it does on earlier rows that are like it.
        expected = numbers.predict(old, "like rows", errors)
        return float(max(errors[old].mean() + expected[numbers.stack.is_new].mean() - expected[old].mean(), 0))
    if change.direction == "anticausal" and shift:
        return float(np.average(errors[old], weights=shift.weights(numbers.warped[old])))
    return None


def _least_error(numbers: StackedNumbers, model: ScoredNumbers) -> float:
    """The user's predictions are off by at least their distance from our own, less the error of those."""
    own, theirs = (numbers.warp.undo(each) for each in (numbers.by_old_model, model.predicted))
    distance = np.abs(own - theirs)[model.among(numbers.stack.is_new)].mean()
    return float(distance - np.abs(own - numbers.labels)[model.among(numbers.old)].mean())


def _new_labels(numbers: StackedNumbers, shift: LabelShift | None) -> np.ndarray:
    if numbers.has_new_labels:
        return numbers.labels[numbers.new]
    return numbers.warp.undo(shift.new_labels()) if shift else np.empty(0)


def _quantiles(values: np.ndarray) -> list[float]:
    return np.quantile(values, QUANTILES).tolist() if len(values) else []


def _correction(numbers: StackedNumbers, model: ScoredNumbers, shift: LabelShift) -> list[tuple[float, float]]:
    knots = np.unique(np.nanquantile(model.predicted, _CORRECTION_LEVELS))
    before, after = (numbers.warp.undo(own).tolist() for own in (knots, shift.corrected(knots)))
    return list(zip(before, after, strict=True))
