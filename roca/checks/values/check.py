"""Hold each column's values against the baseline's."""

import numpy as np
import pandas as pd

from roca.checks.base import Check
from roca.checks.cells.check import CELLS
from roca.checks.inquiry import Inquiry, of_each_column
from roca.checks.values.absent import missing_rows
from roca.checks.values.categories import new_categories
from roca.checks.values.creep import creeping_columns
from roca.checks.values.gaps import constant_defaults, missing_values
from roca.checks.values.units import rescaled_columns
from roca.findings.picture import Picture
from roca.findings.problem import Problem, rejects_for
from roca.study.batch import Batch
from roca.study.pictures import by_delivery, filled_picture, filled_share, values_picture
from roca.study.study import Study
from roca.table.arrays import column_values
from roca.text import named, readable


def judge_values(inquiry: Inquiry) -> list[Problem]:
    """The order matters, since the first problem that names a column stands for the others."""
    cells = CELLS.result_in(inquiry)
    assert cells, "the cells are judged with any kind of target"
    problems = inquiry.attempt("empty cells", missing_values)
    strangers = inquiry.attempt("new categories", new_categories)
    problems += [problem for problem in strangers if problem.decision == "reject"]
    problems += constant_defaults(inquiry.study)
    problems += [each for each in cells.problems("stuck_values") if each not in inquiry.problems]
    rejected = [problem for problem in inquiry.problems + problems if problem.decision == "reject"]
    faulty = {name for problem in rejected for name in problem.faulty_columns} | {*cells.partly_damaged}
    problems += inquiry.attempt("other units", rescaled_columns, faulty, not rejects_for(rejected, "swapped_classes"))
    problems += [each for each in strangers if each.decision != "reject" and each.names[0] not in cells.partly_damaged]

    found = inquiry.problems + problems
    named_already = faulty | {name for problem in found for name in problem.faulty_columns}
    # A class that stays away takes its own values with it.
    if all(problem.kind not in ("missing_class", "row_count") for problem in found):
        problems += inquiry.attempt("rows that did not come", missing_rows, named_already | cells.directly_damaged)
    return problems + [
        each for each in inquiry.attempt("slow creep", creeping_columns) if each.names[0] not in named_already
    ]


def _empty_picture(study: Study, name: str) -> Picture:
    def share(batch: Batch) -> float | None:
        filled = filled_share(batch, name)
        return None if filled is None else 1 - filled

    return by_delivery(study, f"Rows in which {named(name)} is empty", "share", share)


def _stuck_picture(study: Study, name: str) -> Picture | None:
    role = study.shared_features.get(name)
    if name == study.new.label:
        return values_picture(study, name)
    if role not in ("numeric", "categorical"):
        return filled_picture(study, name)
    stack = study.compared_stack
    values = pd.Series(stack.columns[name])
    now = values[stack.is_new].value_counts(normalize=True)
    if now.empty:
        return None
    stuck = now.sub(values[~stack.is_new].value_counts(normalize=True), fill_value=0).idxmax()

    def share(batch: Batch) -> float:
        return float(np.mean(column_values(batch.sample, name, role) == stuck))

    text = named(stuck) if isinstance(stuck, str) else readable(stuck, digits=6)
    return by_delivery(study, f"Rows in which {named(name)} is {text}", "share", share)


VALUES = Check[None](
    name="values",
    judge=judge_values,
    pictures={
        "missing_values": of_each_column(_empty_picture),
        "stuck_values": of_each_column(_stuck_picture),
        "rescaled": of_each_column(values_picture),
        "missing_category": of_each_column(values_picture),
        "missing_range": of_each_column(values_picture),
        "new_category": of_each_column(values_picture),
    },
)
