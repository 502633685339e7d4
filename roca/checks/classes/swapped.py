"""Class names that changed places.

Only the order of the old model's probabilities is used, which new class shares leave as it is.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from roca.findings.problem import Decision, Problem
from roca.study.study import Study
from roca.text import listed, named

_MIN_CLASS_ROWS = 5
# How many standard errors the area under the curve must lie below one half.
_CLEAR_ERRORS = 4
_SUSPECT_ERRORS = 2.5
# How much of the model's usual skill renaming must restore.
_CLEAR_RESTORED = 0.7
_SUSPECT_RESTORED = 0.4
_TINY = 1e-3


@dataclass(frozen=True)
class _Link:
    """The evidence that the rows of one name are of another class."""

    # How far the area under the curve lies above one half, once they are renamed.
    advantage: float
    standard_errors: float
    # The same in each earlier delivery, as it was named.
    usual: list[float]
    # The model's mean probability of that class, as a share of what it usually gives to rows of it.
    likeness: float


def swapped_classes(study: Study) -> list[Problem]:
    stack = study.compared_stack
    study.require_labels()
    votes = study.old_votes
    counts = np.minimum(stack.class_counts(stack.is_new), stack.class_counts(~stack.is_new))
    present = np.flatnonzero(counts >= _MIN_CLASS_ROWS)
    if len(present) < 2:
        return []
    mean_votes = np.array([votes[stack.is_new & (stack.y == code)][:, present].mean(axis=0) for code in present])
    # The best match of a sum of logarithms does not depend on how large a class is, then or now.
    _, looks_like = scipy.optimize.linear_sum_assignment(np.log(mean_votes + _TINY), maximize=True)
    renaming = dict(zip(present.tolist(), present[looks_like].tolist(), strict=True))
    found = (_judge_ring(study, ring) for ring in _rings(renaming))
    return [problem for problem in found if problem]


def _rings(renaming: dict[int, int]) -> list[list[int]]:
    """The cycles of a permutation. In each, a class looks like the next, and the last like the first."""
    rings = []
    waiting = {code for code, other in renaming.items() if code != other}
    while waiting:
        ring = [min(waiting)]
        while renaming[ring[-1]] != ring[0]:
            ring.append(renaming[ring[-1]])
        waiting -= set(ring)
        rings.append(ring)
    return rings


def _judge_ring(study: Study, ring: list[int]) -> Problem | None:
    stack = study.stack
    before = [ring[-1], *ring[:-1]]
    after = [*ring[1:], ring[0]]
    links = [_measure_link(study, *codes) for codes in zip(before, ring, after, strict=True)]
    usual = [advantage for link in links for advantage in link.usual]
    if not usual:
        return None
    advantage = min(link.advantage for link in links)
    standard_errors = min(link.standard_errors for link in links)
    restored = min(advantage / max(float(np.median(usual)), _TINY), *(link.likeness for link in links))
    # A model that has had these classes the wrong way round before is no witness.
    if min(usual) < -advantage / 2 or standard_errors < _SUSPECT_ERRORS or restored < _SUSPECT_RESTORED:
        return None
    is_clear = standard_errors >= _CLEAR_ERRORS and min(usual) > 0 and restored >= _CLEAR_RESTORED
    decision: Decision = "reject" if is_clear else "review"
    names = [stack.classes[code] for code in ring]
    return Problem(kind="swapped_classes", names=names, sentence=_sentence(names), decision=decision)


def _measure_link(study: Study, before: int, given: int, true: int) -> _Link:
    """In a real ring, rows named `given` are of the class `true`, and rows of the class `given` are named `before`."""
    stack = study.stack
    votes = study.old_votes
    score = votes[:, true] - votes[:, given]
    named_given = stack.is_new & (stack.y == given)
    advantage, standard_error = _advantage(score, named_given, stack.is_new & (stack.y == before))
    usual = []
    for group in stack.groups[:-1]:
        of_true = group & (stack.y == true)
        of_given = group & (stack.y == given)
        if min(of_true.sum(), of_given.sum()) >= _MIN_CLASS_ROWS:
            usual.append(_advantage(score, of_true, of_given)[0])
    usual_vote = votes[~stack.is_new & (stack.y == true), true].mean()
    likeness = float(votes[named_given, true].mean() / max(usual_vote, _TINY))
    return _Link(advantage, advantage / standard_error, usual, likeness)


def _sentence(names: list[str]) -> str:
    finding = f"Rows labelled {named(names[0])} look like {named(names[1])}"
    if len(names) == 2:
        return f"{finding}, and the other way round: did the two class names change places?"
    return f"{finding}, and so on in a ring: did the class names {listed(names)} change places?"


def _advantage(score: np.ndarray, higher: np.ndarray, lower: np.ndarray) -> tuple[float, float]:
    """The chance that a row of the first mask outscores one of the second, less one half, and its standard error."""
    pairs = higher.sum() * lower.sum()
    wins = scipy.stats.mannwhitneyu(score[higher], score[lower], method="asymptotic").statistic
    return float(wins / pairs - 0.5), float(np.sqrt((higher.sum() + lower.sum() + 1) / (12 * pairs)))
