"""A column that has grown or shrunk a little in each delivery, which no usual range can show."""

import numpy as np
import scipy

from roca.findings.problem import Decision, Problem
from roca.study.study import Study
from roca.text import named, readable

# Logarithms of factors against the anchor, which is the delivery where the creep began.
_SLIGHT = np.log(1.25)
_NOTABLE = np.log(1.4)
_FAR = np.log(2.5)
_MIN_DELIVERIES = 5
# A season rises through at most seven months.
_LONGER_THAN_A_SEASON = 8
_STEADY = 0.95
_MAX_NOTED = 3
# A sum that began with the anchor holds there about so many of its increments.
_FIRST_INCREMENTS = 2


def creeping_columns(study: Study) -> list[Problem]:
    """A trend is the world's, so at first it is only noted. One that goes far while the rest stays gets a review."""
    numeric = [name for name, role in study.shared_features.items() if role == "numeric" and name not in study.clocks]
    histories = {name: [*study.baseline.sizes.get(name, ()), study.new.census.columns[name].size] for name in numeric}
    sizes = {name: np.array(history) for name, history in histories.items() if history[-1]}
    creeps = {name: run for name, own in sizes.items() if (run := _creep(own, _NOTABLE)) is not None}
    if not creeps or len(creeps) > _MAX_NOTED:
        return []
    is_alone = sum(_creep(own, _SLIGHT) is not None for own in sizes.values()) == 1
    return [_problem(name, run, is_alone) for name, run in creeps.items()]


def _creep(sizes: np.ndarray, least: float) -> np.ndarray | None:
    """The longest run of the last sizes that moves steadily, to where the column has never been."""
    logs = np.log(sizes)
    if logs.min() < logs[-1] < logs.max() or np.ptp(logs) < least:
        return None
    for start in range(len(logs) - _MIN_DELIVERIES + 1):
        run = logs[start:]
        total = abs(run[-1] - run[0])
        is_gradual = total >= least and np.abs(np.diff(run)).max() <= total / 2
        if is_gradual and abs(scipy.stats.spearmanr(np.arange(len(run)), run).statistic) >= _STEADY:
            return sizes[start:]
    return None


def _problem(name: str, sizes: np.ndarray, is_alone: bool) -> Problem:
    factor = sizes[-1] / sizes[0]
    is_a_sum = sizes[0] <= _FIRST_INCREMENTS * np.diff(sizes).mean() and sizes[1] >= 1.5 * sizes[0]
    is_far = abs(np.log(factor)) >= _FAR and len(sizes) >= _LONGER_THAN_A_SEASON
    decision: Decision = "review" if is_far and is_alone and not is_a_sum else "accept"
    sentence = (
        f"{named(name)} has {'grown' if factor > 1 else 'shrunk'} a little each time, and is now {readable(factor, 2)} "
        f"times the size that it had {len(sizes) - 1} deliveries ago."
    )
    return Problem(kind="drift", names=[name], sentence=sentence, decision=decision)
