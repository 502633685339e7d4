"""Numbers that have come loose from their rows: all of them, or more of them than usual.

A new function moves all labels together, and more noise widens them all. Wrong numbers leave the rest as it was.
"""

import numpy as np
import pyarrow as pa
import scipy

from roca.checks.labels.number_tally import suspect_cells
from roca.checks.labels.result import LabelErrorSummary
from roca.findings.flags import Extent, Flagged
from roca.findings.problem import Problem
from roca.learning.numbers.warp import robust_deviation
from roca.study.baseline import MIN_ROWS
from roca.study.numbers import StackedNumbers, refitted
from roca.study.order import run_starts, serial_correlation
from roca.study.study import NotChecked, Study
from roca.study.usual import Excess, at_most
from roca.text import counted, named, percent, readable

# In deviations of a delivery's own residuals, each with the share of the rows above the usual that is asked of it.
_REACHES = {3.5: 0.015, 6.0: 0.006}
_TIMES_USUAL = 2
_SURPRISE = 3.5
# The highest of several shares is partly chance. This is in standard errors.
_BY_CHANCE = 1.3
# Where residuals have this serial correlation, a run of them is one episode.
_SERIAL = 0.3
# The wrong numbers have taught the own model too, so it finds them this many times less odd.
_OWN_LENIENCE = 1.5
# These compare rank correlations between labels and predictions.
_KEPT_TIE = 0.35
_TIE_ERRORS = 4


def loose_numbers(study: Study, errors: LabelErrorSummary | None, flags: list[Flagged]) -> list[Problem]:
    """An audit has flagged the suspects of all rows already. In a comparison, the sample's are added to `flags`."""
    label = study.new.label
    if not study.compares_numbers:
        raise NotChecked(study.why_no_baseline)
    numbers = study.numbers
    if label is None or not numbers.has_new_labels:
        raise NotChecked("the delivery has too few labels")
    if sentence := _lost_tie(numbers):
        sentence = f"{named(label)} {sentence}"
        return [Problem(kind="label_errors", names=[label], sentence=sentence, decision="review", reach="all")]
    found = _far_off(numbers)
    if found is None:
        return []
    is_far, excess = found
    if errors is None:
        flags.append(_flagged(study, label, is_far))
    sentence = (
        f"{named(label)} lies far from what its row implies in {percent(is_far.sum() / excess.rows)} of the rows, "
        f"where {at_most([excess.usual])} is usual: are those numbers wrong?"
    )
    rows = None if errors else int(is_far.sum())
    return [Problem(kind="label_errors", names=[label], sentence=sentence, decision="review", rows=rows)]


def slipped_digits(study: Study, errors: LabelErrorSummary | None) -> list[Problem]:
    """It needs no baseline, so it is news until someone accepts a delivery that has it."""
    label = study.new.label
    if label is None or errors is None or errors.number is None or errors.number.slip is None:
        return []
    share = errors.number.slipped / errors.scored
    if any(share <= _TIMES_USUAL * batch.slipped_share for batch in study.baseline.unsuspected_of("label_errors")):
        return []
    slip = errors.number.slip
    size = f"{readable(slip)} times too large" if slip > 1 else f"{readable(1 / slip)} times too small"
    rows = f"{counted(errors.number.slipped, 'row')} ({percent(share)})"
    sentence = f"{named(label)} is about {size} in {rows}: did a digit slip?"
    return [Problem(kind="label_errors", names=[label], sentence=sentence, decision="review")]


def _lost_tie(numbers: StackedNumbers) -> str | None:
    def tie(rows: np.ndarray, predicted: np.ndarray) -> float:
        if not np.ptp(numbers.warped[rows]) or not np.ptp(predicted[rows]):
            return 0.0
        return float(scipy.stats.spearmanr(numbers.warped[rows], predicted[rows]).statistic)

    usual = min((tie(rows, numbers.by_old_model) for rows in numbers.earlier if rows.sum() >= MIN_ROWS), default=0)
    now = tie(numbers.new, numbers.by_old_model)
    if now > _KEPT_TIE * usual or min(usual, usual - now) < _TIE_ERRORS / np.sqrt(numbers.new.sum()):
        return None
    if now < -usual / 2:
        return "is high where it used to be low, and low where it used to be high: was its scale reversed?"
    # Labels that the delivery's own model can learn follow a new function.
    if tie(numbers.new, numbers.by_own_model) < usual / 2:
        return "no longer follows the rest of its row: were the labels shuffled, or joined to the wrong rows?"
    return None


def _far_off(numbers: StackedNumbers) -> tuple[np.ndarray, Excess] | None:
    """A mask of the stacked rows that are new and far off, and how many more they are than usual."""
    earlier = numbers.large_earlier
    residuals = [_residuals(numbers, rows, numbers.by_old_model) for rows in earlier]
    least = robust_deviation(np.concatenate(residuals))
    is_serial = np.median([serial_correlation(own) for own in residuals]) >= _SERIAL

    def sizes(own: np.ndarray) -> np.ndarray:
        return np.abs(own) / max(robust_deviation(own), least)

    def excess_of(now: np.ndarray, reach: float) -> Excess:
        *before, marks = (
            (run_starts(own > reach) if is_serial else own > reach) for own in (*map(sizes, residuals), now)
        )
        mean = np.concatenate(before).mean()
        usual = max(mean, *(own.mean() - _BY_CHANCE * np.sqrt(mean / len(own)) for own in before))
        return Excess(int(marks.sum()), len(marks), float(usual), sum(map(len, before)))

    by_old = sizes(_residuals(numbers, numbers.new, numbers.by_old_model))
    for reach, floor in _REACHES.items():
        if not excess_of(by_old, reach).exceeds(_TIMES_USUAL, floor, _SURPRISE):
            continue
        # What the delivery's own model expects is a change of the function in some rows, and no error.
        by_both = np.minimum(by_old, _OWN_LENIENCE * sizes(_residuals(numbers, numbers.new, numbers.by_own_model)))
        excess = excess_of(by_both, reach)
        if excess.exceeds(_TIMES_USUAL, floor, _SURPRISE):
            is_far = numbers.new.copy()
            is_far[numbers.new] = by_both > reach
            return is_far, excess
    return None


def _residuals(numbers: StackedNumbers, rows: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Those that are left once the predictions are brought to these rows' own level and slope."""
    slope, intercept = refitted(numbers.warped[rows], predicted[rows])
    return numbers.warped[rows] - slope * predicted[rows] - intercept


def _flagged(study: Study, label: str, is_far: np.ndarray) -> Flagged:
    numbers = study.numbers
    places = study.places[is_far[numbers.stack.is_new]]
    expected = numbers.warp.rounded(numbers.warp.undo(numbers.by_old_model[is_far]))
    cells = suspect_cells(pa.array(places), pa.nulls(len(places), pa.string()), numbers.labels[is_far], expected)
    return Flagged(Extent(label, ["label_errors"], len(places)), cells)
