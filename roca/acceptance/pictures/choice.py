"""Choose the pictures for each problem, and for what else has moved."""

import contextlib
from collections.abc import Callable, Iterable, Sequence

from roca.acceptance.evidence import Evidence, NotChecked
from roca.acceptance.pictures import columns, rows
from roca.decision import Kind, Problem
from roca.findings.picture import Picture, Pictures
from roca.shift.result import Comparison

# These keep the page small.
_MAX_PROBLEMS = 24
_MAX_COLUMNS_OF_A_PROBLEM = 4
_MAX_MOVED_COLUMNS = 24

_OF_A_COLUMN: dict[Kind, Callable[[Evidence, str], Picture | None]] = {
    "missing_column": columns.filled_picture,
    "new_column": columns.filled_picture,
    "changed_type": columns.type_picture,
    "swapped_columns": columns.values_picture,
    "rescaled": columns.values_picture,
    "new_category": columns.values_picture,
    "drift": columns.values_picture,
    "missing_values": columns.empty_picture,
    "stuck_values": columns.stuck_picture,
    "leak": columns.leak_picture,
}
_OF_A_PROBLEM: dict[Kind, Callable[[Evidence, Problem], Picture | None]] = {
    "resent": rows.resent_picture,
    "row_count": rows.size_picture,
    "duplicates": rows.duplicates_picture,
    "no_labels": rows.labelled_picture,
    "swapped_classes": rows.swapped_classes_picture,
    "labeller": rows.labeller_picture,
    "label_errors": rows.wrong_labels_picture,
    "new_class": lambda evidence, problem: rows.class_shares_picture(evidence),
}


def picture_delivery(
    evidence: Evidence, problems: Sequence[Problem], moved: Sequence[str], comparison: Comparison | None
) -> Pictures:
    """`comparison` is None where the delivery's faults make it void."""
    of_problems = {place: _of_problem(evidence, problem) for place, problem in enumerate(problems[:_MAX_PROBLEMS])}
    if not evidence.baseline.batches:
        return Pictures(of_problems)

    shown = {name for problem in problems[:_MAX_PROBLEMS] for name in _columns_pictured(problem)}
    readings = comparison.readings if comparison else []
    since_reference = [column.name for reading in readings for column in reading.columns]
    others = [name for name in dict.fromkeys([*moved, *since_reference]) if name not in shown]
    of_moves = []
    with contextlib.suppress(NotChecked):
        of_moves = _drawn(columns.values_picture(evidence, name) for name in others[:_MAX_MOVED_COLUMNS])

    kinds = [problem.kind for problem in problems[:_MAX_PROBLEMS]]
    if comparison and "new_class" not in kinds:
        class_shares = _drawn([rows.class_shares_picture(evidence, comparison.class_shares)])
        if "drift" in kinds:
            of_problems[kinds.index("drift")] += class_shares
        elif comparison.change != "none":
            of_moves = class_shares + of_moves
    return Pictures(of_problems, of_moves)


def _of_problem(evidence: Evidence, problem: Problem) -> list[Picture]:
    try:
        if problem.kind in _OF_A_PROBLEM:
            return _drawn([_OF_A_PROBLEM[problem.kind](evidence, problem)])
        return _drawn(_OF_A_COLUMN[problem.kind](evidence, name) for name in _columns_pictured(problem))
    except NotChecked:
        # A first delivery has nothing to be held against.
        return []


def _columns_pictured(problem: Problem) -> list[str]:
    return problem.names[:_MAX_COLUMNS_OF_A_PROBLEM] if problem.kind in _OF_A_COLUMN else []


def _drawn(pictures: Iterable[Picture | None]) -> list[Picture]:
    return [picture for picture in pictures if picture]
