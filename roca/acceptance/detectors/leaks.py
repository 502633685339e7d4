"""A column, or its being empty, that gives the label away as it did not before."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from roca.acceptance.baseline import MIN_ROWS
from roca.acceptance.evidence import Evidence, NotChecked
from roca.decision import Problem
from roca.health.leaks import copy_of_label
from roca.shift.batch import Batch
from roca.shift.pooled import column_values, is_missing
from roca.table.association import MIN_ROWS_OF_A_CLASS, binned, gaps_by_class, uncertainty_coefficient
from roca.table.roles import COPIES_LABEL
from roca.text import named

# These are shares of the label's entropy that the column explains.
_VERY_STRONG = 0.7
_STRONG = 0.5
_CLEAR_RISE = 0.4
_SUSPECT_RISE = 0.25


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
    earlier = [_associations(batch) for batch in evidence.baseline.batches]
    earlier = [associations for associations in earlier if associations]
    if not earlier:
        seen_alone = [leak for leak in evidence.leaks if leak.kind != "copy"]
        return problems + [evidence.fault("leak", leak.names, leak.sentence) for leak in seen_alone]
    now = _associations(new)
    for name in now:
        problem = _leak_by_gaps(evidence, name, now, earlier) or _leak_by_values(evidence, name, now, earlier)
        if problem:
            problems.append(problem)
    return problems


def _leak_by_gaps(evidence: Evidence, name: str, now: _Associations, earlier: list[_Associations]) -> Problem | None:
    association = now[name]
    rise = association.gaps - _usual(earlier, name).gaps
    if association.gaps < _STRONG or rise < _CLEAR_RISE:
        return None
    sentence = f"Whether {named(name)} is empty gives away whether the label is {named(association.gaps_class)}."
    return evidence.fault("leak", [name], sentence)


def _leak_by_values(evidence: Evidence, name: str, now: _Associations, earlier: list[_Associations]) -> Problem | None:
    """Where the classes themselves are easy, many columns tell much. A leak must lead the others."""
    strength = now[name].values
    rise = strength - _usual(earlier, name).values
    if strength < _STRONG or rise < _SUSPECT_RISE:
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
            problems.append(evidence.fault("leak", [name], copy_of_label(name).sentence))
    return problems


def _usual(earlier: list[_Associations], name: str) -> _Association:
    known = [associations[name] for associations in earlier if name in associations]
    values = max((association.values for association in known), default=0.0)
    gaps = max((association.gaps for association in known), default=0.0)
    return _Association(values, gaps, gaps_class="")


def _upper_quartile(values: list[float]) -> float:
    return float(np.quantile(values, 0.75)) if values else 0.0


def strength_of_leak(batch: Batch, name: str) -> float | None:
    """How much of the label the column gives away, by its values or its gaps. None if that cannot be measured."""
    if batch.summary.left_out.columns.get(name) == COPIES_LABEL:
        return 1.0
    association = _associations(batch, only=name).get(name)
    return max(association.values, association.gaps) if association else None


def _associations(batch: Batch, only: str | None = None) -> _Associations:
    """For each numeric or categorical column. There are none if the batch has hardly a second class."""
    labels = batch.labels()
    is_labelled = pd.notna(labels)
    classes, y, counts = np.unique(labels[is_labelled].astype(str), return_inverse=True, return_counts=True)
    if len(y) < MIN_ROWS or len(y) - counts.max() < MIN_ROWS_OF_A_CLASS:
        return {}
    found = {}
    for name, role in batch.summary.columns.items():
        if role not in ("numeric", "categorical") or only not in (None, name):
            continue
        values = column_values(batch.sample, name, role, length=1)[is_labelled]
        is_empty = is_missing(values)
        by_class = gaps_by_class(is_empty, y)
        found[name] = _Association(
            values=uncertainty_coefficient(binned(values, is_empty, y), y),
            gaps=float(by_class.max()),
            gaps_class=str(classes[by_class.argmax()]),
        )
    return found
