"""Try what could be done about the model, each on new rows whose labels it has not seen."""

import numpy as np

from roca.decision.old_model import OldModel
from roca.decision.result import Action, Option
from roca.learning.users_model import NO_PREDICTION
from roca.settings import Interval
from roca.study.stack import Stack
from roca.study.votes import retrained_votes
from roca.table.values import as_moments

_FOLDS = 3
_RUNS = 4 * _FOLDS
_NORMAL_95 = 1.96
# Smaller gains in accuracy are not worth the work.
_MIN_GAIN: dict[Action, float] = {"correct": 0.005, "retrain": 0.01}
_TINY_SHARE = 1e-9


def try_options(
    stack: Stack, is_sound: np.ndarray, model: OldModel, may_correct: bool, may_retrain: bool, rng: np.random.Generator
) -> list[Option]:
    """Keeping the model comes first, and the others' gains are over that."""
    rows = is_sound & stack.is_new & stack.is_labelled & (model.predicted != NO_PREDICTION)
    folds = held_out_folds(stack, rows)
    y = stack.y[rows]
    options = [Option(action="keep", gain=0, interval=(0, 0), valid=True)]
    if model.probabilities is not None:
        # Held against the same probabilities uncorrected, so that calibrating them does not count as a gain.
        uncorrected = model.probabilities.argmax(axis=1)[rows]
        corrected = _corrected(stack, model.probabilities, rows, folds)[rows]
        options.append(_option("correct", corrected == y, uncorrected == y, valid=may_correct))
    if may_retrain:
        retrained = retrained_votes(stack, is_sound, folds, rng)[rows].argmax(axis=1)
        options.append(_option("retrain", retrained == y, model.predicted[rows] == y, valid=True))
    return options


def recommend(options: list[Option]) -> Action:
    """The least work that nothing else beats by enough to be worth it."""
    best = options[0]
    for option in options[1:]:
        is_clearly_better = option.interval[0] > best.gain and option.gain - best.gain >= _MIN_GAIN[option.action]
        if option.valid and is_clearly_better:
            best = option
    return best.action


def held_out_folds(stack: Stack, rows: np.ndarray) -> list[np.ndarray]:
    """Deal the rows out in runs, since neighbours are too alike: in time, or else in the order in which they came."""
    positions = np.flatnonzero(rows)
    if "time" in stack.annotations:
        positions = positions[np.argsort(as_moments(stack.annotations["time"][positions]), kind="stable")]
    fold = np.full(len(rows), -1)
    for sequence in _sequences(positions, stack.y[positions]):
        fold[sequence] = _RUNS * np.arange(len(sequence)) // len(sequence) % _FOLDS
    return [fold == number for number in range(_FOLDS)]


def _sequences(positions: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Where the rows are sorted by class, one run could hold all of a class. Then each class is cut on its own."""
    starts = np.flatnonzero(np.diff(y)) + 1
    return np.split(positions, starts) if len(starts) < len(np.unique(y)) else [positions]


def _corrected(stack: Stack, probabilities: np.ndarray, rows: np.ndarray, folds: list[np.ndarray]) -> np.ndarray:
    old_counts = stack.class_counts(~stack.is_new)
    predicted = np.full(len(rows), NO_PREDICTION)
    for fold in folds:
        ratios = (stack.class_counts(rows & ~fold) + _TINY_SHARE) / np.where(old_counts > 0, old_counts, np.inf)
        predicted[fold] = (probabilities[fold] * ratios).argmax(axis=1)
    return predicted


def _option(action: Action, is_right: np.ndarray, was_right: np.ndarray, valid: bool) -> Option:
    gain, interval = mean_with_interval(is_right.astype(float) - was_right)
    return Option(action=action, gain=gain, interval=interval, valid=valid)


def mean_with_interval(values: np.ndarray) -> tuple[float, Interval]:
    mean = float(values.mean())
    reach = _NORMAL_95 * float(values.std(ddof=1)) / np.sqrt(len(values))
    return mean, (mean - reach, mean + reach)
