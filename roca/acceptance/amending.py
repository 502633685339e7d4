"""Change the problems of a decision that was made already, and with them the decision and the advice."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from roca.acceptance.advice import advise
from roca.acceptance.faults import gravest_first
from roca.decision import Judged, Problem, gravest
from roca.shift.result import Comparison

J = TypeVar("J", bound=Judged)


def with_problems(judged: J, problems: Sequence[Problem], comparison: Comparison | None) -> J:
    """`problems` take the place of all that it had."""
    ordered = gravest_first(list(problems))
    if ordered == judged.problems:
        return judged
    decision = gravest(problem.decision for problem in ordered)
    # A picture is known by its problem's place in the list.
    pictures = {
        ordered.index(judged.problems[place]): drawn
        for place, drawn in judged.pictures.of_problems.items()
        if judged.problems[place] in ordered
    }
    changes = {
        "decision": decision,
        "problems": ordered,
        "advice": advise(decision, ordered, judged.score, comparison),
        "pictures": replace(judged.pictures, of_problems=pictures),
    }
    return judged.model_copy(update=changes)


def with_decision_of(judged: Judged, comparison: Comparison) -> Comparison:
    """A report's comparison repeats the decision, and its summary ends with the advice."""
    if (comparison.decision, comparison.problems) == (judged.decision, judged.problems):
        return comparison
    summary = f"{comparison.account} {judged.advice or ''}".rstrip()
    return comparison.model_copy(update=dict(judged) | {"summary": summary})
