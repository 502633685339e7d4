"""A labeller whose labels are clearly worse than the others'."""

import numpy as np
import pyarrow as pa

from roca.checks.labels.biases import BiasTally
from roca.checks.labels.labellers import LabellerTally
from roca.checks.labels.result import LabelErrorSummary, Labeller
from roca.checks.labels.wording import labeller_sentence
from roca.findings.problem import Problem
from roca.learning.ensemble import Predictions
from roca.learning.label_noise.judge import fit_judge
from roca.learning.label_noise.model import learnt_classes
from roca.learning.numbers.errors import NumberScores
from roca.learning.numbers.warp import robust_deviation
from roca.runtime.seeding import stream
from roca.study.numbers import refitted
from roca.study.study import Study

# In deviations of the noise.
_FAR_OFF = 4


def bad_labellers(study: Study, errors: LabelErrorSummary | None) -> list[Problem]:
    standouts = [labeller for labeller in rated_labellers(study, errors) if labeller.stands_out]
    before = {name for batch in study.baseline.batches for name in batch.standouts}
    if any(labeller.stands_far_out for labeller in standouts) and study.baseline.has_usual_range:
        if study.compares_numbers:
            earlier = _rate_by_numbers(study, study.numbers.by_old_model, study.numbers.old)
        else:
            earlier = _rate_by_votes(study, study.old_votes, ~study.stack.is_new)
        before |= {labeller.name for labeller in earlier if labeller.stands_out}
    # One who has always stood out may be given other work than the rest, so that is no clear fault.
    return [
        study.fault("labeller", [each.name], labeller_sentence(each), each.stands_far_out and each.name not in before)
        for each in standouts
    ]


def rated_labellers(study: Study, errors: LabelErrorSummary | None) -> list[Labeller]:
    """An audit has rated them on all rows. A comparison does so on the sample, from the study's votes."""
    if errors:
        return errors.labellers
    if not study.new.summary.columns_with("labeller"):
        return []
    study.require_labels()
    if study.compares_numbers and study.numbers.has_new_labels:
        return _rate_by_numbers(study, study.numbers.by_old_model, study.numbers.new)
    votes = (study.own_votes_of_new + study.old_votes) / 2 if study.baseline.batches else study.own_votes_of_new
    return _rate_by_votes(study, votes, study.stack.is_new)


def _rate_by_votes(study: Study, votes: np.ndarray, rows: np.ndarray) -> list[Labeller]:
    stack = study.stack
    rows = rows & stack.is_labelled
    y = stack.y[rows]
    if len(np.unique(y)) < 2:
        return []
    held_out: Predictions = {"forest": votes[rows]}
    judge = fit_judge(held_out, y, stream(study.seed, "labellers"), has_more_rows=False)
    scores = judge.score(held_out, y, learnt_classes(held_out, y))
    tally = LabellerTally()
    tally.add(pa.array(stack.annotations["labeller"][rows], pa.string()), y, scores)
    return tally.estimate(float(scores.error_probability.mean()) if judge.noise else None, judge)


def _rate_by_numbers(study: Study, predicted: np.ndarray, rows: np.ndarray) -> list[Labeller]:
    numbers = study.numbers
    slope, intercept = refitted(numbers.warped[rows], predicted[rows])
    centre = slope * predicted[rows] + intercept
    deviations = (numbers.warped[rows] - centre) / robust_deviation(numbers.warped[rows] - centre)
    names = pa.array(study.stack.annotations["labeller"][rows], pa.string())
    tally = BiasTally()
    is_far = np.abs(deviations) > _FAR_OFF
    scores = NumberScores(is_far.astype(float), numbers.warp.undo(centre), deviations, slip=np.ones(len(centre)))
    tally.add(names, numbers.labels[rows], scores, numbers.warp, is_far)
    return tally.estimate()
