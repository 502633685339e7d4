"""A column, or its being empty, that gives the label away."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from roca.acceptance.baseline import MIN_ROWS
from roca.acceptance.evidence import Evidence, NotChecked
from roca.acceptance.movement import level_codes
from roca.decision import Problem
from roca.features.roles import COPIES_LABEL
from roca.shift.batch import Batch
from roca.shift.pooled import column_values, is_categorical, is_missing
from roca.text import named

# These are shares of the label's entropy that the column explains.
_NEAR_PERFECT = 0.97
_VERY_STRONG = 0.7
_STRONG = 0.5
_CLEAR_RISE = 0.4
_SUSPECT_RISE = 0.25

_ROWS_PER_BIN = 15
_MIN_BINS = 16
_BINS_PER_CLASS = 3
_MIN_CLASS_ROWS = 10


@dataclass(frozen=True)
class _Association:
    # How much the column's values tell of the label.
    values: float
    # How much its being empty tells of one class, and which that is.
    gaps: float
    gaps_class: str


# By column.
_Associations = dict[str, _Association]


def leaks(evidence: Evidence) -> list[Problem]:
    new = evidence.new
    problems = _copies_of_label(evidence)
    if not evidence.has_labels:
        raise NotChecked("the delivery has too few labels")
    now = _associations(new)
    if not now:
        return problems
    earlier = [_associations(batch) for batch in evidence.baseline.batches]
    earlier = [associations for associations in earlier if associations]
    for name in now:
        problem = _leak_by_gaps(evidence, name, now, earlier) or _leak_by_values(evidence, name, now, earlier)
        if problem:
            problems.append(problem)
    return problems


def _leak_by_gaps(evidence: Evidence, name: str, now: _Associations, earlier: list[_Associations]) -> Problem | None:
    association = now[name]
    rise = association.gaps - _usual(earlier, name).gaps
    if association.gaps < (_STRONG if earlier else _NEAR_PERFECT) or rise < _CLEAR_RISE:
        return None
    sentence = f"Whether {named(name)} is empty gives away whether the label is {named(association.gaps_class)}."
    return evidence.fault("leak", [name], sentence)


def _leak_by_values(evidence: Evidence, name: str, now: _Associations, earlier: list[_Associations]) -> Problem | None:
    """Where the classes themselves are easy, many columns tell much. A leak must lead the others."""
    strength = now[name].values
    rise = strength - _usual(earlier, name).values
    if strength < (_STRONG if earlier else _NEAR_PERFECT) or rise < _SUSPECT_RISE:
        return None
    others = [other for other in now if other != name]
    is_known = any(name in associations for associations in earlier)
    if is_known:
        lead = rise - max(0.0, _upper_quartile([now[other].values - _usual(earlier, other).values for other in others]))
    else:
        # It may be an old column under a new name.
        gone = {other for associations in earlier for other in associations} - evidence.new.summary.columns.keys()
        rivals = [now[other].values / 2 for other in others] + [_usual(earlier, other).values for other in gone]
        lead = strength - max(rivals, default=0.0)
    if lead < _SUSPECT_RISE:
        return None
    how = ", as it did in no earlier delivery" if is_known else ""
    sentence = f"{named(name)} gives the label away{how}: was it filled in after the label was known?"
    return evidence.fault("leak", [name], sentence, is_clear=lead >= _CLEAR_RISE and strength >= _VERY_STRONG)


def _copies_of_label(evidence: Evidence) -> list[Problem]:
    """Reading the delivery has left these columns out already. One that always was a copy is no news."""
    problems = []
    for name, reason in evidence.new.summary.left_out.columns.items():
        was_copy = any(batch.summary.left_out.columns.get(name) == reason for batch in evidence.baseline.batches)
        if reason == COPIES_LABEL and not was_copy:
            sentence = f"{named(name)} is a copy of the label, so no model should be trained on it."
            problems.append(evidence.fault("leak", [name], sentence))
    return problems


def _usual(earlier: list[_Associations], name: str) -> _Association:
    known = [associations[name] for associations in earlier if name in associations]
    values = max((association.values for association in known), default=0.0)
    gaps = max((association.gaps for association in known), default=0.0)
    return _Association(values, gaps, gaps_class="")


def _upper_quartile(values: list[float]) -> float:
    return float(np.quantile(values, 0.75)) if values else 0.0


def _associations(batch: Batch) -> _Associations:
    """For each numeric or categorical column. There are none if the batch has hardly a second class."""
    labels = batch.labels()
    is_labelled = pd.notna(labels)
    classes, y, counts = np.unique(labels[is_labelled].astype(str), return_inverse=True, return_counts=True)
    if len(y) < MIN_ROWS or len(y) - counts.max() < _MIN_CLASS_ROWS:
        return {}
    bins = max(2, min(len(y) // _ROWS_PER_BIN, max(_MIN_BINS, _BINS_PER_CLASS * len(classes))))
    found = {}
    for name, role in batch.summary.columns.items():
        if role not in ("numeric", "categorical"):
            continue
        values = column_values(batch.sample, name, role, length=1)[is_labelled]
        is_empty = is_missing(values)
        by_class = _gaps_by_class(is_empty, y, counts)
        found[name] = _Association(
            values=_uncertainty_coefficient(_binned(values, is_empty, y, bins), y),
            gaps=float(by_class.max()),
            gaps_class=str(classes[by_class.argmax()]),
        )
    return found


def _binned(values: np.ndarray, is_empty: np.ndarray, y: np.ndarray, bins: int) -> np.ndarray:
    """Number the values, joining neighbouring numbers where there are too many: (rows,)."""
    levels = level_codes(values)
    if is_categorical(values) or levels.max() < 2 * bins:
        return levels
    ranks = np.cumsum(np.bincount(levels))[levels] - 1
    # With an edge at each class's share of the rows, from either end, a threshold can part a rare class cleanly.
    counts = np.bincount(y)
    by_mean_rank = np.argsort(np.bincount(y, ranks) / counts)
    edges = np.union1d(np.linspace(0, len(y), bins + 1), np.cumsum(counts[by_mean_rank]))
    return np.where(is_empty, 0, np.searchsorted(edges, ranks, side="right"))


def _uncertainty_coefficient(levels: np.ndarray, y: np.ndarray) -> float:
    """Theil's share of the label's entropy that the levels explain, less what they explain of shuffled labels."""
    shuffled = np.random.default_rng(0).permutation(y)
    by_chance = _conditional_entropy(levels, shuffled)
    return max(0.0, 1 - _conditional_entropy(levels, y) / by_chance) if by_chance > 0 else 0.0


def _conditional_entropy(levels: np.ndarray, y: np.ndarray) -> float:
    _, joint = np.unique(levels * (y.max() + 1) + y, return_counts=True)
    return float(scipy.special.entr(joint / len(y)).sum() - scipy.special.entr(np.bincount(levels) / len(y)).sum())


def _gaps_by_class(is_empty: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each class, the share of the entropy of being in it that being empty explains: (classes,)."""
    if is_empty.all() or not is_empty.any():
        return np.zeros(len(counts))
    empty = np.bincount(y[is_empty], minlength=len(counts))
    left = is_empty.mean() * _entropy(empty / is_empty.sum())
    left += (~is_empty).mean() * _entropy((counts - empty) / (~is_empty).sum())
    is_large = np.minimum(counts, len(y) - counts) >= _MIN_CLASS_ROWS
    return np.where(is_large, 1 - left / _entropy(counts / len(y)), 0.0)


def _entropy(shares: np.ndarray) -> np.ndarray:
    return scipy.special.entr(shares) + scipy.special.entr(1 - shares)
