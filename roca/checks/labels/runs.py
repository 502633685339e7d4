"""A run of rows whose labels belong to their neighbours, or are all one default.

Each explanation gives every row a log-likelihood ratio against its label being sound. The run with the largest sum
(Page 1954) is held against the largest in each earlier delivery, since neighbours can be alike by nature.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from roca.findings.flags import Extent, Flagged
from roca.findings.gathering import Gathering
from roca.findings.problem import Problem
from roca.learning.numbers.warp import log_student, robust_deviation
from roca.study.numbers import StackedNumbers
from roca.study.order import serial_correlation
from roca.study.stack import Stack
from roca.study.study import Study
from roca.table.flag_list import MAX_FLAGS
from roca.table.row_set import RowSet
from roca.text import named

_LAGS = (1, -1, 2, -2, 3, -3)
# This share of each prediction is the class shares, so that no one row weighs much.
_DOUBT = 0.1
# Log-likelihoods.
_SUSPECT = 14
_CLEAR = 30
_BEYOND_LENGTH = 2
_TIMES_USUAL = 3
_MIN_ROWS = 12
# Of a run with a default, the model takes at most this share more for that class than of the other rows.
_UNINFORMED = 0.35
_BY_CHANCE = 0.02


@dataclass(frozen=True)
class Run:
    # Among the rows of the sample, of which the last is not in the run.
    start: int
    end: int
    evidence: float
    # Each row has the label of the one so many rows before it. With 0, all have the same.
    lag: int = 0


def find_run(study: Study) -> Run | None:
    study.require_labels()
    if study.compares_numbers:
        return _shifted_numbers(study.numbers) if study.numbers.has_new_labels else None
    stack = study.stack
    has_baseline = bool(study.baseline.batches)
    if not has_baseline and (study.new.summary.label_cut or not _has_lone_long_run(stack.y)):
        return None
    votes = study.old_votes if has_baseline else study.own_votes_of_new
    *earlier, new = (stack.delivery == number for number in np.unique(stack.delivery))
    learnt_shares = _class_shares(stack, ~stack.is_new if has_baseline else new)

    def best_run(rows: np.ndarray, lag: int) -> Run:
        # Other class shares are no fault, so the votes are corrected to the delivery's own.
        shares = _class_shares(stack, rows)
        chances = votes[rows] * shares / learnt_shares
        chances = (1 - _DOUBT) * chances / chances.sum(axis=1, keepdims=True) + _DOUBT * shares
        return _best_run(chances, shares, stack.y[rows], lag)

    # Labels that come in runs bear each other out, so their evidence does not simply add up.
    least = _SUSPECT * (1 + 2 * max(serial_correlation(stack.y[earlier[-1]].astype(object)), 0) if earlier else 1)
    runs = []
    for lag in (0, *_LAGS) if has_baseline else (0,):
        run = best_run(new, lag)
        if run.evidence < least or run.end - run.start < _MIN_ROWS:
            continue
        usual = max((best_run(rows, lag).evidence for rows in earlier), default=0.0)
        if run.evidence >= _TIMES_USUAL * usual and (lag or _is_a_default(stack, votes[new], run)):
            runs.append(run)
    return max(runs, key=lambda run: run.evidence, default=None)


def _shifted_numbers(numbers: StackedNumbers) -> Run | None:
    """A default among numbers is a pile, which the check of cells finds."""
    stack = numbers.stack
    *earlier, new = (stack.delivery == number for number in np.unique(stack.delivery))
    earlier = [rows for rows in earlier if (rows & numbers.old).sum() >= _MIN_ROWS]
    spread = robust_deviation((numbers.warped - numbers.by_old_model)[numbers.old])

    def best_run(rows: np.ndarray, lag: int) -> Run:
        labels, predicted = numbers.warped[rows], numbers.by_old_model[rows]
        is_known = ~np.isnan(labels)
        centre = np.median(labels[is_known])
        deviation = max(robust_deviation(labels[is_known] - centre), spread)
        by_chance = log_student((labels - centre) / deviation) - np.log(deviation)
        # Another level is no shift, so the predictions are brought to the delivery's own.
        predicted = predicted + np.mean(np.clip((labels - predicted)[is_known], -3 * deviation, 3 * deviation))

        def log_chances(expected: np.ndarray) -> np.ndarray:
            by_model = np.exp(log_student((labels - expected) / spread)) / spread
            return np.log((1 - _DOUBT) * by_model + _DOUBT * np.exp(by_chance) + np.finfo(float).tiny)

        of_neighbours = predicted[np.clip(np.arange(len(labels)) - lag, 0, len(labels) - 1)]
        return _shifted_run(log_chances(predicted), log_chances(of_neighbours), by_chance, lag)

    alike = max(serial_correlation(numbers.warped[earlier[-1] & numbers.old]), 0) if earlier else 0
    runs = [run for lag in _LAGS if (run := best_run(new, lag)).evidence >= _SUSPECT * (1 + 2 * alike)]
    unusual = [
        run
        for run in runs
        if run.end - run.start >= _MIN_ROWS
        and run.evidence >= _TIMES_USUAL * max((best_run(rows, run.lag).evidence for rows in earlier), default=0)
    ]
    return max(unusual, key=lambda run: run.evidence, default=None)


def _class_shares(stack: Stack, rows: np.ndarray) -> np.ndarray:
    counts = stack.class_counts(rows) + 1
    return counts / counts.sum()


def _best_run(chances: np.ndarray, shares: np.ndarray, y: np.ndarray, lag: int) -> Run:
    # The last column is for rows without a label.
    logs = np.log(np.column_stack([chances, np.full(len(y), np.nan)]))
    rows = np.arange(len(y))
    if not lag:
        starts = np.flatnonzero(np.r_[True, np.diff(y) != 0])
        sums = np.add.reduceat(np.nan_to_num(-logs[rows, y]), starts)
        # Where the model is simply wrong, every run is unlikely. It must be long for its class's share too.
        sums = np.minimum(sums, np.add.reduceat(-np.log(np.append(shares, 1))[y], starts) + _BEYOND_LENGTH)
        best = int(sums.argmax())
        return Run(int(starts[best]), int(np.r_[starts, len(y)][best + 1]), float(sums[best]))
    shifted = logs[np.clip(rows - lag, 0, len(y) - 1), y]
    return _shifted_run(logs[rows, y], shifted, np.log(shares)[y], lag)


def _shifted_run(own: np.ndarray, shifted: np.ndarray, by_chance: np.ndarray, lag: int) -> Run:
    """Each array holds the labels' log-likelihoods: by their own rows, by their neighbours, and by no row."""
    ratios = np.nan_to_num(shifted - own)
    sums = np.r_[0, np.cumsum(ratios)]
    end = int((sums - np.minimum.accumulate(sums)).argmax())
    start = int(sums[: end + 1].argmin())
    # Where the model is simply wrong, any other row fits better. The neighbour must also fit better than chance.
    over_chance = np.nansum((shifted - by_chance)[start:end])
    return Run(start, end, float(min(sums[end] - sums[start], over_chance)), lag)


def _has_lone_long_run(y: np.ndarray) -> bool:
    """It spares most first deliveries a model."""
    lengths = np.sort(np.diff(np.flatnonzero(np.r_[True, np.diff(y) != 0, True])))
    return len(lengths) > _MIN_ROWS and lengths[-1] >= max(2 * _MIN_ROWS, _TIMES_USUAL * lengths[-2])


def _is_a_default(stack: Stack, votes: np.ndarray, run: Run) -> bool:
    """In a file that is sorted by class, the run holds all of its class, and looks like it."""
    y = stack.y[stack.is_new]
    code = y[run.start]
    is_inside = np.zeros(len(y), bool)
    is_inside[run.start : run.end] = True
    others = ~is_inside & (y == code)
    if others.sum() < _MIN_ROWS or np.count_nonzero(np.diff(others.astype(int)) > 0) < _MIN_ROWS / 2:
        return False
    inside, like_it, at_large = (votes[rows, code].mean() for rows in (is_inside, others, ~is_inside))
    return bool(inside <= at_large + max(_UNINFORMED, 0.5 * (like_it - at_large)) and inside < like_it + _BY_CHANCE)


def run_problem(study: Study, run: Run) -> tuple[Problem, Flagged]:
    label = study.new.label
    assert label, "a run needs labels"
    stack = study.stack
    atlas = study.atlas
    places = study.places[run.start : run.end]
    first, last = atlas.ordinals(places[[0, -1]]).tolist()
    where = atlas.run(places[0], places[-1])
    labels = np.array([*stack.classes, None], object)[stack.y[stack.is_new]]
    if study.compares_numbers:
        labels = np.array(pa.array(stack.numbers[stack.is_new], from_pandas=True).cast(pa.string()).to_pylist(), object)
    if run.lag:
        way = f"{'just' if abs(run.lag) == 1 else abs(run.lag)} {'before' if run.lag > 0 else 'after'}"
        sentence = f"In {where}, each label fits the row {way} it, and not its own: were the labels shifted?"
        reason = "shifted against its row"
    else:
        sentence = f"In {where}, the label is {named(labels[run.start])} whatever the row holds: is that a default?"
        reason = "one label for a run of rows"
    problem = study.fault("label_errors", [label], sentence, is_clear=run.evidence >= _CLEAR and bool(run.lag))

    listed = atlas.places(np.arange(first, min(last + 1, first + MAX_FLAGS)))
    # Only the sample's own labels are at hand.
    in_sample = np.minimum(np.searchsorted(study.places, listed), len(labels) - 1)
    is_known = study.places[in_sample] == listed
    restored = labels[np.clip(in_sample + run.lag, 0, len(labels) - 1)]
    cells = {
        "place": listed,
        "id": pa.nulls(len(listed), pa.string()),
        "value": pa.array(np.where(is_known, labels[in_sample], None if run.lag else labels[run.start]), pa.string()),
        "expected": pa.array(np.where(is_known & bool(run.lag), restored, "the row's own label"), pa.string()),
        "reason": pa.repeat(reason, len(listed)),
    }
    extent = Extent(label, ["label_errors"], last - first + 1, Gathering(where, holds_all=True))
    marks = RowSet()
    for start in range(first, last + 1, MAX_FLAGS):
        marks.add(atlas.places(np.arange(start, min(last + 1, start + MAX_FLAGS))))
    # In a larger delivery, the run may go on between the sample's rows.
    is_complete = len(study.places) == study.new.summary.rows
    flagged = Flagged(extent, pa.table(cells), {reason: marks}, is_complete)
    return problem.model_copy(update={"rows": extent.rows, "where": where}), flagged
