"""Have the gravest problems drawn by the checks that found them, and draw what else has moved."""

import contextlib
from collections.abc import Sequence
from typing import Any

from roca.checks.base import Check
from roca.checks.change.result import ChangeResult
from roca.checks.inquiry import Inquiry, of_each_column, pictured_columns
from roca.findings.picture import Picture, Pictures
from roca.findings.problem import OF_COLUMNS, Problem
from roca.study.pictures import class_shares_picture, values_picture
from roca.study.study import NotChecked, Study

# These keep the page small.
_MAX_PROBLEMS = 24
_MAX_MOVED_COLUMNS = 24


def with_pictures(
    inquiry: Inquiry, problems: Sequence[Problem], checks: Sequence[Check[Any]], change: ChangeResult | None
) -> list[Problem]:
    drawers = {kind: draw for check in checks for kind, draw in check.pictures.items()}
    drawers["drift"] = of_each_column(values_picture)
    pictured = []
    for problem in problems[:_MAX_PROBLEMS]:
        drawn: list[Picture | None] = []
        # A first delivery has nothing to be held against.
        with contextlib.suppress(NotChecked):
            drawn += drawers[problem.kind](inquiry, problem) if problem.kind in drawers else []
        if problem.kind == "drift":
            drawn.append(_class_shares(inquiry.study, problems, change))
        pictures = Pictures([*problem.pictures.drawn, *filter(None, drawn)], problem.pictures.examples)
        pictured.append(problem.model_copy(update={"pictures": pictures}))
    return [*pictured, *problems[_MAX_PROBLEMS:]]


def pictures_of_moves(
    study: Study, problems: Sequence[Problem], moved: Sequence[str], change: ChangeResult | None
) -> Pictures:
    """Those of the class shares and of the columns that moved, unless a problem shows them already."""
    of_columns = [problem for problem in problems[:_MAX_PROBLEMS] if problem.kind in (*OF_COLUMNS, "drift")]
    shown = {name for problem in of_columns for name in pictured_columns(problem)}
    since_reference = [column.name for reading in change.readings for column in reading.columns] if change else []
    others = [name for name in dict.fromkeys([*moved, *since_reference]) if name not in shown]
    drawn = []
    with contextlib.suppress(NotChecked):
        if change and change.change != "none" and all(problem.kind != "drift" for problem in problems):
            drawn.append(_class_shares(study, problems, change))
        drawn += [values_picture(study, name) for name in others[:_MAX_MOVED_COLUMNS]]
    return Pictures([each for each in drawn if each])


def _class_shares(study: Study, problems: Sequence[Problem], change: ChangeResult | None) -> Picture | None:
    is_shown_already = any(problem.kind in ("new_class", "missing_class") for problem in problems)
    return None if change is None or is_shown_already else class_shares_picture(study, change.class_shares)
