"""Rows that did not come: those of a common category, or those in one part of a column's range."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from roca.findings.problem import Problem
from roca.study.absence import find_absences
from roca.study.movement import STEADY_DISTANCE
from roca.study.stack import Stack
from roca.study.study import NotChecked, Study
from roca.table.arrays import is_categorical, is_vector
from roca.text import named, readable, span

# In a column whose shares move by more than chance, a common category has twice this share.
_COMMON = 0.05
# At most this share of the usual least has come.
_GONE = 0.03
_BINS = 20
_MIN_RANGE_SHARE = 0.08
_MIN_EXPECTED = 25
_WIDEST_SWING = 2
_WIDEST_RANGE_SWING = 1.7
# Beside a cut, the values are at least this dense, against the usual. A column that has moved thins out gradually.
_SHARP = 0.75
_MOSTLY_INSIDE = 0.97


@dataclass(frozen=True)
class _Hole:
    column: str
    # The usual values in it.
    low: float
    high: float
    usual: tuple[float, float]


def missing_rows(study: Study, passed_over: Collection[str]) -> list[Problem]:
    """Rows take their other values with them, so only the largest loss is named."""
    if not study.baseline.has_usual_range:
        raise NotChecked("there are too few earlier deliveries" if study.baseline.batches else study.why_no_baseline)
    names = [name for name in study.shared_features if name not in passed_over and name not in study.clocks]
    stack = study.compared_stack
    losses = [
        found for name in names if study.shared_features[name] == "categorical" and (found := _category(study, name))
    ]
    numeric = [name for name in names if not (is_vector(stack.columns[name]) or is_categorical(stack.columns[name]))]
    movement = study.movement
    moved = [
        name for name in numeric if movement.distances[name] >= _COMMON and movement.usual(name) <= STEADY_DISTANCE
    ]
    weights = stack.weights_to_match(~stack.is_new, stack.is_new)
    holes = [hole for name in moved if (hole := _hole(stack, name, stack.columns[name], weights))]
    losses += [(hole.usual[0], _range_problem(hole)) for hole in holes]
    return [max(losses, key=lambda loss: loss[0])[1]] if losses else []


def missing_range_of_label(study: Study) -> list[Problem]:
    if not study.baseline.has_usual_range:
        raise NotChecked("there are too few earlier deliveries")
    numbers = study.numbers
    hole = _hole(numbers.stack, study.new.label or "", numbers.labels, numbers.old.astype(float))
    return [_range_problem(hole)] if hole else []


def _category(study: Study, name: str) -> tuple[float, Problem] | None:
    earlier = [batch.census.columns[name].categories for batch in study.earlier if name in batch.census.columns]
    least = _COMMON * (2 if study.movement.usual(name) > study.movement.chance else 1)
    gone = find_absences(earlier, study.new.census.columns[name].categories, least, _GONE)
    if not gone:
        return None
    # In some columns, values come and go all the time.
    usual = [
        find_absences(earlier[:place] + earlier[place + 1 :], own, _COMMON, _GONE) for place, own in enumerate(earlier)
    ]
    lost = sum(each.usual[0] for each in gone)
    if lost <= _WIDEST_SWING * max(sum(each.usual[0] for each in own) for own in usual):
        return None
    sentence = f"{named(name)} is {named(gone[0].name)} {gone[0].phrase}: were those rows left out?"
    return lost, Problem(kind="missing_category", names=[name], sentence=sentence, decision="review")


def _hole(stack: Stack, name: str, values: np.ndarray, weights: np.ndarray) -> _Hole | None:
    """`weights` give the earlier rows the new class shares, which may explain a loss."""
    *earlier, new = (values[group & ~np.isnan(values)] for group in stack.groups)
    if min(map(len, (*earlier, new))) < _MIN_EXPECTED:
        return None
    old = np.sort(np.concatenate(earlier))
    if np.mean((new >= old[0]) & (new <= old[-1])) < _MOSTLY_INSIDE:
        return None
    edges = np.unique(old[np.arange(_BINS) * len(old) // _BINS])

    def shares(numbers: np.ndarray) -> np.ndarray:
        return np.bincount(
            np.maximum(np.searchsorted(edges, numbers, side="right") - 1, 0), minlength=len(edges)
        ) / len(numbers)

    usual = np.array([shares(numbers) for numbers in earlier])
    density = shares(new) / shares(old)
    bounds = np.flatnonzero(np.diff(np.r_[False, density <= _GONE, False])).reshape(-1, 2)
    if not len(bounds):
        return None
    start, end = max(bounds, key=lambda run: usual[:, run[0] : run[1]].sum())
    is_inside = (values >= edges[start]) & (values < np.append(edges, np.inf)[end])
    weights = weights * ~np.isnan(values)
    at_new_classes = is_inside @ weights / max(weights.sum(), 1e-9)
    lost = np.append(usual[:, start:end].sum(axis=1), at_new_classes)
    # The bin next to the hole may hold the cut itself.
    beside = np.r_[density[max(start - 2, 0) : start], density[end : end + 2]]
    is_steady = lost.min() >= max(_MIN_RANGE_SHARE, _MIN_EXPECTED / len(new), lost.max() / _WIDEST_RANGE_SWING)
    if not is_steady or beside.max() * (1 - lost.mean()) < _SHARP:
        return None
    inside = np.sort(values[is_inside & ~stack.is_new])
    return _Hole(name, float(inside[0]), float(inside[-1]), (float(lost.min()), float(lost.max())))


def _range_problem(hole: _Hole) -> Problem:
    low, high = readable(hole.low, 4), readable(hole.high, 4)
    part = low if low == high else f"from {low} to {high}"
    sentence = (
        f"{named(hole.column)} is {part} in next to no row, where it usually is in {span(hole.usual)} of them: "
        "were those rows left out?"
    )
    return Problem(kind="missing_range", names=[hole.column], sentence=sentence, decision="review")
