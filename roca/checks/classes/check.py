"""Hold the classes against the baseline's."""

import numpy as np

from roca.checks.base import Check
from roca.checks.cells.check import CELLS
from roca.checks.classes.presence import missing_classes, missing_labels, new_classes, new_words
from roca.checks.classes.swapped import swapped_classes
from roca.checks.inquiry import Inquiry
from roca.checks.values.absent import missing_range_of_label
from roca.checks.values.label_units import label_of_another_type, rescaled_label
from roca.findings.picture import Picture
from roca.findings.problem import Problem, rejects_for
from roca.study.pictures import by_delivery, class_shares_picture, usual_and_now


def judge_classes(inquiry: Inquiry) -> list[Problem]:
    if inquiry.study.new.summary.label_cut:
        return _judge_number(inquiry)
    problems = [
        *inquiry.attempt("swapped classes", swapped_classes),
        *inquiry.attempt("missing labels", missing_labels),
        *inquiry.attempt("new classes", new_classes),
    ]
    # A class under another name has not stayed away.
    return (
        problems
        if rejects_for(problems, "new_class", "swapped_classes")
        else problems + inquiry.attempt("missing classes", missing_classes)
    )


def _judge_number(inquiry: Inquiry) -> list[Problem]:
    """The label's own faults come before all others, since each would make innocent columns look wrong."""
    study = inquiry.study
    cells = CELLS.result_in(inquiry)
    assert cells, "the cells are judged with any kind of target"
    problems = inquiry.attempt("missing labels", missing_labels) + inquiry.attempt("words among the labels", new_words)
    faults = label_of_another_type(study)
    faults = faults or inquiry.attempt("a label in other units", rescaled_label, cells.partly_damaged)
    faults += [each.problem for each in cells.findings if each.problem.faulty_columns == [study.new.label]]
    if not faults and not study.compares_numbers:
        faults = inquiry.attempt("swapped classes", swapped_classes)
    find_missing = missing_range_of_label if study.compares_numbers else missing_classes
    return problems + (faults or inquiry.attempt("missing ranges of the label", find_missing))


def _draw_labelled(inquiry: Inquiry, problem: Problem) -> list[Picture]:
    title = "Rows that have a label"
    return [by_delivery(inquiry.study, title, "share", lambda batch: 1 - batch.summary.unlabelled_share)]


def _draw_swapped(inquiry: Inquiry, problem: Problem) -> list[Picture]:
    stack = inquiry.study.compared_stack
    is_right = inquiry.study.old_votes.argmax(axis=1) == stack.y

    def recalls(rows: np.ndarray) -> dict[str, float]:
        shares = stack.class_counts(rows & is_right) / np.maximum(stack.class_counts(rows), 1)
        return {name: float(shares[stack.classes.index(name)]) for name in problem.names}

    return [usual_and_now("Rows of each class that look like it", recalls(~stack.is_new), recalls(stack.is_new))]


CLASSES = Check[None](
    name="classes",
    judge=judge_classes,
    pictures={
        "no_labels": _draw_labelled,
        "swapped_classes": _draw_swapped,
        "missing_class": lambda inquiry, problem: [class_shares_picture(inquiry.study)],
        "new_class": lambda inquiry, problem: [class_shares_picture(inquiry.study)],
    },
)
