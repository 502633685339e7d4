"""Has the world moved more than usual, at a cost to the model?"""

import numpy as np

from roca.checks.change.result import ChangeResult
from roca.decision.result import ModelScore
from roca.findings.problem import Problem
from roca.study.absence import find_absences
from roca.study.stack import Stack
from roca.study.study import Study
from roca.text import between, listed, named, percent, points, rounded, span

# In accuracy. A smaller loss, or a smaller gain from correcting the class shares, needs nobody's attention.
_MIN_COST = 0.02
# The same for the error of a number, as a share of the usual highest.
_MIN_RISE = 0.1
# An estimate errs by more than its sampling error, and a baseline that was split at random shows no drift.
_WIDENING = 2
_SHARE_OF_SWING = 0.75
_TIMES_USUAL = 1.5
_MIN_SHARE_MOVED = 0.08
# A class whose share has kept within this factor is thinned if at most the second share of its least has come.
_STEADY = 2
_THINNED = 0.4
_COMMON = 0.06
# A Kolmogorov-Smirnov distance.
_FAR = 0.25


def find_drift(study: Study, score: ModelScore, comparison: ChangeResult | None) -> list[Problem]:
    moved = study.movement.moved
    grown_class = None if score.error else _class_that_grew(study.stack)
    sentences = []
    names = list(moved)
    if moved:
        sentences.append(f"{listed(moved)} moved more than usual")
    elif mechanism := _changed_mechanism(comparison):
        sentences.append(mechanism)
    if grown_class:
        name, usual, share = grown_class
        sentences.append(f"the class {named(name)} grew from {percent(usual)} to {percent(share)} of the rows")
        names.append(name)

    cost = _cost_in_error(study, score) if score.error else _cost(study, score, shares_moved=grown_class is not None)
    if cost is None and (score.error.mean if score.error else score.accuracy) is None:
        has_moved_far = any(study.movement.distances[name] >= _FAR for name in moved)
        if has_moved_far and study.baseline.has_usual_range:
            cost = "without labels there is no telling what that costs the model"
    if cost is None:
        return _thinned_class(study)
    what_moved = ", and ".join(sentences) or "the data has changed, though no one column moved more than usual"
    sentence = f"{what_moved[0].upper()}{what_moved[1:]}: {cost}."
    return [Problem(kind="drift", names=names, sentence=sentence, decision="review")]


def _thinned_class(study: Study) -> list[Problem]:
    """Rows that were chosen by their label look just like a class that has grown rare, and need cost nothing."""
    summary = study.new.summary
    if not study.baseline.has_usual_range or summary.label_cut:
        return []
    earlier = [batch.summary.all_classes for batch in study.earlier]
    for each in find_absences(earlier, summary.all_classes, least_share=_COMMON, left=_THINNED):
        if each.rows and max(each.usual) <= _STEADY * min(each.usual):
            sentence = (
                f"The class {named(each.name)} is {each.phrase}: has it grown rare, or were rows chosen by label?"
            )
            return [Problem(kind="drift", names=[each.name], sentence=sentence, decision="review")]
    return []


def _cost(study: Study, score: ModelScore, shares_moved: bool) -> str | None:
    if score.accuracy is None or score.usual is None:
        return None
    margin = _MIN_COST
    if score.interval:
        margin = max(margin, score.interval[1] - score.accuracy)
    if score.estimated or not study.baseline.has_usual_range:
        margin *= _WIDENING
    # Where the score swings widely, a new lowest is no surprise.
    margin += _SHARE_OF_SWING * (max(score.usual) - min(score.usual))
    if score.accuracy < min(score.usual) - margin:
        verb = "is estimated to be" if score.estimated else "is"
        return f"the model {verb} right on {percent(score.accuracy)} of the rows, where {span(score.usual)} is usual"
    for option in score.options:
        is_needed = option.action == "correct" and option.valid and option.interval[0] > 0 and option.gain >= _MIN_COST
        if is_needed and shares_moved:
            return f"left uncorrected, that costs the model {points(option.gain)} of accuracy"
    return None


def _cost_in_error(study: Study, score: ModelScore) -> str | None:
    error = score.error
    if error is None or error.mean is None or error.usual is None:
        return None
    lowest, highest = error.usual
    margin = max(_MIN_RISE * highest, error.negligible, error.mean - error.interval[0] if error.interval else 0)
    if score.estimated or not study.baseline.has_usual_range:
        margin *= _WIDENING
    if error.mean <= highest + margin + _SHARE_OF_SWING * (highest - lowest):
        return None
    verb = "is estimated to be" if score.estimated else "is"
    return f"the model {verb} off by {rounded(error.mean)} on average, where {between(error.usual)} is usual"


def _class_that_grew(stack: Stack) -> tuple[str, float, float] | None:
    """If the class shares moved more than usual, the class that gained most, with its share before and now."""
    gains = []
    for group in stack.groups:
        own = stack.class_counts(group)
        rest = stack.class_counts(stack.rest_of_baseline(group))
        gains.append(own / own.sum() - rest / rest.sum() if own.any() and rest.any() else np.zeros(len(own)))
    *usual, distance = np.abs(gains).sum(axis=1) / 2
    if distance < max(_MIN_SHARE_MOVED, _TIMES_USUAL * max(usual)):
        return None
    code = int(gains[-1].argmax())
    share = float(np.mean(stack.y[stack.is_new & stack.is_labelled] == code))
    return stack.classes[code], share - float(gains[-1][code]), share


def _changed_mechanism(comparison: ChangeResult | None) -> str | None:
    if comparison is None or comparison.change not in ("mechanism", "both"):
        return None
    if comparison.readings and all(reading.function for reading in comparison.readings):
        has_new_function = any("function" in reading.changed for reading in comparison.readings)
        return f"the {'function' if has_new_function else 'noise'} between features and labels has changed"
    if comparison.direction == "causal":
        return "the rule that gives the labels has changed"
    return "the labels go with other features than they did"
