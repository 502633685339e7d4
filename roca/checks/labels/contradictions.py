"""Test whether the features contradict more labels than usual. It needs no estimate of a rate.

A label is contradicted where a model is sure of another class. Drift fools the old model, but not a model of the
delivery's own rows. Harder rows fool that one, but do not make the old model sure and wrong. Wrong labels do both.
"""

from dataclasses import dataclass

import numpy as np

from roca.study.baseline import MIN_ROWS
from roca.study.order import serial_correlation
from roca.study.stack import Stack
from roca.study.study import Study

# Shares of the rows of which a model is sure, above the usual highest.
_SUSPECT_EXCESS = 0.025
_CLEAR_EXCESS = 0.06
# In standard errors.
_HINTS = 1
_SUPPORTS = 1.5
_SUSPECT_ERRORS = 3
_CLEAR_ERRORS = 3.5
# Wrong labels follow no pattern. If the delivery's own model agrees with more of those that the old one contradicts,
# the rule has changed.
_LEARNT_SHARE = 0.35
_MOST_ALIKE = 0.7
# These are serial correlations of the labels.
_SERIAL = 0.5
_BY_CHANCE = 0.02
_TIMES_CLASSES = 5


@dataclass(frozen=True)
class _Contradictions:
    """A model's errors among the rows of which it is sure."""

    rate: float
    usual: float
    # In standard errors.
    above_highest: float
    above_mean: float

    @property
    def excess(self) -> float:
        return self.rate - self.usual

    def exceeds(self, excess: float, standard_errors: float) -> bool:
        return self.excess >= excess and self.above_highest >= standard_errors


@dataclass(frozen=True)
class Rise:
    """Both figures are shares of the rows of which a model is sure."""

    rate: float
    usual: float
    is_clear: bool


def find_rise(study: Study, suspects: list[str]) -> Rise | None:
    """The work of the labellers in `suspects` has been named already, and does not count."""
    stack = study.compared_stack
    study.require_labels()
    rows = stack.is_labelled.copy()
    if suspects:
        rows &= ~np.isin(stack.annotations["labeller"].astype(str), suspects)
    if (rows & stack.is_new).sum() < MIN_ROWS or not (rows & ~stack.is_new).any():
        return None

    if _run_as_smoothly_as_ever(stack):
        return None
    old_is_wrong = study.old_votes.argmax(axis=1) != stack.y
    old_is_sure = _surer_than_half(study.old_votes, rows & ~stack.is_new)
    # Where the inputs have moved far, the old model is sure of nothing.
    old_can_tell = (rows & old_is_sure & stack.is_new).sum() >= MIN_ROWS / 2
    old = _contradictions(stack, old_is_wrong, rows, old_is_sure) if old_can_tell else None
    # Wrong labels always show to the old model, so most sound deliveries are spared the models of their own.
    if old and old.above_mean <= _HINTS:
        return None

    own_is_wrong = study.own_votes.argmax(axis=1) != stack.y
    own_is_sure = np.any([_surer_than_half(study.own_votes, rows & group) & group for group in stack.groups], axis=0)
    own = _contradictions(stack, own_is_wrong, rows, own_is_sure)
    old = old or own
    contradicted = rows & stack.is_new & old_is_sure & old_is_wrong
    is_learnt = contradicted.any() and 1 - own_is_wrong[contradicted].mean() > _LEARNT_SHARE
    if is_learnt and old.excess > 1.5 * own.excess:
        return None
    by_own = own.exceeds(_SUSPECT_EXCESS, _SUSPECT_ERRORS)
    by_old = old.exceeds(_SUSPECT_EXCESS, _SUSPECT_ERRORS) and own.above_mean > _SUPPORTS
    if not (by_own or by_old):
        return None
    is_clear = all(each.exceeds(_CLEAR_EXCESS, _CLEAR_ERRORS) for each in (own, old))
    # Wrong labels leave the features where they were. Classes that have grown more alike do not.
    is_clear = is_clear and not is_learnt and not study.movement.moved
    shown = own if by_own else old
    return Rise(shown.rate, shown.usual, is_clear)


def _run_as_smoothly_as_ever(stack: Stack) -> bool:
    """Where labels come in runs, wrong ones break those up. A file that is sorted by class shows nothing either way."""
    *usual, now = (serial_correlation(stack.y[group].astype(object)) for group in stack.groups)
    changes = np.count_nonzero(np.diff(stack.y[stack.is_new]))
    is_mixed = changes >= _TIMES_CLASSES * len(stack.classes)
    return bool(is_mixed and min(usual) >= _SERIAL and now >= min(usual) - _BY_CHANCE)


def _surer_than_half(votes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where the model is at least as sure as it is of half of these rows: (all rows,)."""
    confidence = votes.max(axis=1)
    return confidence >= (np.median(confidence[rows]) if rows.any() else np.inf)


def _contradictions(stack: Stack, is_wrong: np.ndarray, rows: np.ndarray, is_sure: np.ndarray) -> _Contradictions:
    new = rows & is_sure & stack.is_new
    old = rows & is_sure & ~stack.is_new
    rate = float(is_wrong[new].mean())
    # A class that is often mistaken may have grown.
    weights = stack.weights_to_match(rows & ~stack.is_new, rows & stack.is_new)[old]
    at_new_shares = np.average(is_wrong[old], weights=weights) if weights.any() else 0.0
    mean = max(is_wrong[old].mean(), at_new_shares)
    earlier = [is_wrong[old & group] for group in stack.groups[:-1] if (old & group).any()]
    # The highest of several rates is partly chance, which the standard error of the new one allows for already.
    surely_reached = max(mean, *(errors.mean() - errors.std() / np.sqrt(len(errors)) for errors in earlier))

    # In a time series a model errs in episodes, which are worth fewer rows.
    alike = np.clip(serial_correlation(is_wrong[new]), 0, _MOST_ALIKE)
    inverse_rows = (1 / new.sum() + 1 / old.sum()) * (1 + alike) / (1 - alike)

    def standard_errors_above(expected: float) -> float:
        smoothed = (expected * new.sum() + 1) / (new.sum() + 2)
        return float((rate - expected) / np.sqrt(smoothed * (1 - smoothed) * inverse_rows))

    return _Contradictions(
        rate=rate,
        usual=float(max(mean, *(errors.mean() for errors in earlier))),
        above_highest=standard_errors_above(surely_reached),
        above_mean=standard_errors_above(mean),
    )
