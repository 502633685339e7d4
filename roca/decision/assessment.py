"""Decide on a delivery. Faults come first, since the causal reading of a change holds only once they are ruled out."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from roca.checks.base import Check
from roca.checks.change.check import CHANGE
from roca.checks.change.result import ChangeResult
from roca.checks.inquiry import Inquiry
from roca.decision.advice import action_by_direction, advise
from roca.decision.drift import find_drift
from roca.decision.number_options import recommend_remedy, try_remedies
from roca.decision.number_score import baseline_numbers, score_errors, users_numbers
from roca.decision.old_model import OldModel, baseline_model, users_model
from roca.decision.options import recommend, try_options
from roca.decision.pictures import pictures_of_moves, with_pictures
from roca.decision.precedence import with_precedence
from roca.decision.result import Assessment, ModelScore
from roca.decision.score import score_model
from roca.findings.flags import Flagged
from roca.findings.problem import OF_ABSENT_ROWS, Problem, gravest, gravest_first, is_at_fault
from roca.returns.result import plan_for
from roca.runtime.seeding import stream
from roca.study.baseline import MIN_ROWS
from roca.study.study import NotChecked, Study

Model = TypeVar("Model")


@dataclass(frozen=True)
class Decided:
    assessment: Assessment
    # The results that came from the study, by their checks' names.
    examined: dict[str, Any]
    # Those that the judges added to the scan's.
    flags: list[Flagged]


def assess(
    study: Study, checks: Sequence[Check[Any]], results: Mapping[str, Any], known: Sequence[Problem] = ()
) -> Decided:
    """Gather the checks' problems, and measure the advice. `results` and `known` are what an audit has measured."""
    study = study.with_usable_baseline()
    examined = {check.name: check.examine(study) for check in checks if check.examine}
    inquiry = _inquire(study, checks, {**results, **examined}, known)
    inquiry.problems += _recurring_faults(inquiry, checks)
    inquiry.problems = [_with_extent(problem, study) for problem in inquiry.problems]
    change = CHANGE.result_in(inquiry)
    # A faulty delivery says nothing of the world.
    sound_change = None if is_at_fault(inquiry.problems) else change

    score = None
    try:
        is_sound = not is_at_fault(inquiry.problems) and bool(study.baseline.batches)
        if study.compares_numbers or (study.new.summary.label_cut and not study.baseline.batches):
            score = _score_numbers(inquiry, sound_change, tries_options=is_sound)
        else:
            model = _old_model(inquiry, users_model, baseline_model)
            score = score_model(study, model, sound_change)
            score = _with_options(inquiry, model, score, change) if is_sound else score
        if is_sound:
            # A suspected fault would pass for a move of the world.
            if not any(problem.spoils_rows or problem.kind in OF_ABSENT_ROWS for problem in inquiry.problems):
                inquiry.problems += find_drift(study, score, change)
            inquiry.checked.append("the cost to the model")
    except NotChecked as reason:
        inquiry.skip("the cost to the model", str(reason))

    moved = []
    with contextlib.suppress(NotChecked):
        moved = study.movement.moved
    problems = with_pictures(inquiry, gravest_first(inquiry.problems), checks, sound_change)
    assessment = Assessment(
        score=score,
        baseline=[batch.name for batch in study.baseline.batches],
        checked=inquiry.checked,
        not_checked=inquiry.not_checked,
        moved_columns=moved,
        pictures=pictures_of_moves(study, problems, moved, sound_change),
    )
    return Decided(with_problems(assessment, problems, change), examined, inquiry.flags)


def with_problems(assessment: Assessment, problems: Sequence[Problem], change: ChangeResult | None) -> Assessment:
    """The assessment with these problems, and with the decision and the advice that follow from them."""
    ordered = gravest_first(problems)
    decision = gravest(problem.decision for problem in ordered)
    returns = assessment.returns
    if returns:
        returns = returns.model_copy(update={"plan": plan_for(ordered, returns.rows, returns.delivered)})
    advice = advise(decision, ordered, assessment.score, change, returns)
    return assessment.model_copy(
        update={"decision": decision, "problems": ordered, "advice": advice, "returns": returns}
    )


def _inquire(
    study: Study, checks: Sequence[Check[Any]], results: Mapping[str, Any], known: Sequence[Problem]
) -> Inquiry:
    inquiry = Inquiry(study, results)
    inquiry.problems = list(known)
    for check in checks:
        if check.judge:
            inquiry.problems = with_precedence([*inquiry.problems, *check.judge(inquiry)])
    return inquiry


def _recurring_faults(inquiry: Inquiry, checks: Sequence[Check[Any]]) -> list[Problem]:
    """The faults that pass for usual only because the baseline holds a delivery with a suspect fault in that column."""
    baseline = inquiry.study.baseline
    suspected = {name for problems in baseline.suspicions.values() for each in problems for name in each.faulty_columns}
    # Columns that were suspected in the same deliveries share one more inquiry, against the other deliveries.
    wanted = defaultdict(set)
    for column in suspected - {name for problem in inquiry.problems for name in problem.faulty_columns}:
        wanted[tuple(batch.name for batch in baseline.unsuspected_in(column))].add(column)
    recurring = []
    for names in sorted(filter(None, wanted)):
        others = replace(baseline, batches=[batch for batch in baseline.batches if batch.name in names])
        found = _inquire(replace(inquiry.study, baseline=others), checks, inquiry.results, known=()).problems
        recurring += [problem for problem in found if not wanted[names].isdisjoint(problem.faulty_columns)]
    return [problem.model_copy(update={"decision": "review"}) for problem in recurring]


def _with_extent(problem: Problem, study: Study) -> Problem:
    """Give a problem that the census found the rows that the scan flagged for it."""
    extent = next((extent for extent, _ in study.flagged if extent.bears_on(problem)), None)
    if extent is None or problem.rows is not None:
        return problem
    sentence = problem.sentence
    if extent.gathering:
        sentence += f" Those are {extent.gathering.phrase}."
    return problem.model_copy(update={"rows": extent.rows, "where": extent.where, "sentence": sentence})


def _old_model(inquiry: Inquiry, of_user: Callable[[Study], Model], of_baseline: Callable[[Study], Model]) -> Model:
    if inquiry.study.new.summary.columns_with("prediction"):
        try:
            return of_user(inquiry.study)
        except NotChecked as reason:
            inquiry.skip("your own model", str(reason))
    return of_baseline(inquiry.study)


def _with_options(inquiry: Inquiry, model: OldModel, score: ModelScore, change: ChangeResult | None) -> ModelScore:
    """Flags show only a part of a suspected fault's rows, so under one, no model is trained on the others either."""
    study = inquiry.study
    if score.interval is None:
        return score.model_copy(update={"recommended": action_by_direction(change)})
    stack = study.compared_stack
    is_sound = inquiry.unflagged
    if (is_sound & stack.is_new & stack.is_labelled).sum() < MIN_ROWS:
        return score
    may_correct = change is not None and change.permits_correction
    may_retrain = not any(problem.spoils_rows for problem in inquiry.problems)
    options = try_options(stack, is_sound, model, may_correct, may_retrain, stream(study.seed, "options"))
    return score.model_copy(update={"options": options, "recommended": recommend(options)})


def _score_numbers(inquiry: Inquiry, change: ChangeResult | None, tries_options: bool) -> ModelScore:
    study = inquiry.study
    model = _old_model(inquiry, users_numbers, baseline_numbers)
    score = score_errors(study, model, change)
    error = score.error
    if not tries_options or error is None:
        return score
    if error.mean is None or not score.is_measured:
        action = action_by_direction(change)
        return score.model_copy(
            update={"recommended": None if action == "correct" and not error.correction else action}
        )
    may_retrain = not any(problem.spoils_rows for problem in inquiry.problems)
    options = try_remedies(study.numbers, model, inquiry.unflagged, change, may_retrain)
    return score.model_copy(update={"options": options, "recommended": recommend_remedy(options, error)})
