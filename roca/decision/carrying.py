"""Carry what is left of a replaced version's faults into the decision on its redelivery."""

import re
from dataclasses import replace

import numpy as np

from roca.checks.base import Context
from roca.checks.shared import usable_baseline
from roca.findings.problem import Problem, gravity
from roca.returns.identities import (
    MAX_IDENTITIES,
    Identifier,
    are_sampled,
    coverage_of,
    keys_of,
)
from roca.returns.reasons import SUSPECT, Reason, Reasons
from roca.returns.redelivery import Repair, Replaced, strange_rows
from roca.returns.result import Redelivery
from roca.table.roles import ON_REQUEST
from roca.table.row_set import RowSet

# An echo has at most this share of its rows outside the known ones, and no more of them than chance explains.
_OUTSIDE = 0.5
_DEVIATIONS = 2


def identify_as_replaced(context: Context) -> Identifier | None:
    replaced = context.subject.earlier.replaced
    if replaced is None:
        return None
    old = replaced.identities
    coverage = min(old.coverage, coverage_of(context.subject.dataset.summary))
    is_wanted = replaced.reasons.rows.holds(old.places) | replaced.is_all_asked
    return Identifier(old.watched, coverage, also_keys=keys_of(old.rows)[is_wanted & ~are_sampled(old.rows, coverage)])


def held_against(
    context: Context, replaced: Replaced, problems: list[Problem], reasons: Reasons
) -> tuple[list[Problem], Reasons, Redelivery]:
    identifier = context.shared(identify_as_replaced)
    assert identifier, "a version is replaced"
    identities = identifier.identities(
        context.tally_of(identifier), context.subject.dataset.summary, unscanned_places(context, reasons)
    )
    summary = context.subject.dataset.summary
    changes = Repair(replaced, identities, reasons).account()
    if changes.untouched < changes.asked:
        problems = [problem for problem in problems if not _is_by_nature(problem, replaced)]
        reasons = _reasons_of(problems, reasons)
    repair = Repair(replaced, identities, reasons, is_of_items=context.subject.dataset.crowd is not None)
    rates = [batch.label_error_rate or 0 for batch in context.shared(usable_baseline).unsuspected_of("label_errors")]
    error_rate = max(rates, default=0)
    carried = []
    # Rules are held to every row anew, so they need no memory.
    for earlier in (each for each in replaced.problems if each.reach and each.kind != "rule"):
        is_ignored = any(summary.left_out.columns.get(name) == ON_REQUEST for name in earlier.faulty_columns)
        left = None if is_ignored else repair.remaining(earlier, error_rate)
        is_found_again = any(set(each.faulty_columns) & set(earlier.names) for each in problems)
        if not (is_ignored or is_found_again) and earlier.decision != "accept" and (doubt := repair.unsought(earlier)):
            problems.append(doubt)
        if left is None:
            continue
        problem, standing = left
        same = next((each for each in problems if (each.kind, each.names) == (problem.kind, problem.names)), None)
        if same and gravity(same.decision) >= gravity(problem.decision):
            carried += [replace(reason, problem=same.sentence) for reason in standing]
        else:
            problems = [each for each in problems if not _is_echo(each, reasons, problem, standing, error_rate)]
            problems.append(problem)
            carried += standing
    account = repair.account()
    if not any((account.mended, account.still_flagged, account.newly_changed, account.newly_removed, account.added)):
        # A doubt about the last redelivery has no rows, and sending the same again does not answer it.
        problems += [each for each in replaced.problems if each.kind == "redelivery" and each.decision != "accept"]
    problems += strange_rows(account, replaced, summary.rows_delivered)
    return problems, _reasons_of(problems, replace(reasons, reasons=[*reasons.reasons, *carried])), account


def _reasons_of(problems: list[Problem], reasons: Reasons) -> Reasons:
    sentences = {None, *(problem.sentence for problem in problems)}
    return reasons.where(lambda reason: reason.problem in sentences)


def _is_echo(found: Problem, reasons: Reasons, known: Problem, standing: list[Reason], error_rate: float) -> bool:
    """Rows that are known to be damaged contradict themselves, and a model then blames another of their cells."""
    if (found.reach, known.reach) != ("beyond", "listed") or gravity(found.decision) > gravity(known.decision):
        return False
    rows = reasons.where(lambda reason: reason.problem == found.sentence).rows
    usual_share = found.usual_share
    if not rows and found.kind == "label_errors":
        rows = reasons.where(lambda reason: reason.kind == SUSPECT).rows
        usual_share = error_rate
    usual = usual_share * reasons.atlas.rows_by_file.total()
    outside = len(rows.without(RowSet.union(reason.rows for reason in standing)))
    return bool(outside < _OUTSIDE * len(rows) and outside <= usual + _DEVIATIONS * np.sqrt(usual + 1))


def _is_by_nature(problem: Problem, replaced: Replaced) -> bool:
    """A repair repeats the rows that it repairs, and may hold only those."""
    if problem.kind == "resent":
        titles = [replaced.title, *(replaced.top_ups if replaced.is_whole else ())]
        return any(re.search(rf"{re.escape(title)}(?!\d)", problem.sentence) for title in titles)
    return problem.kind == "row_count" and not replaced.is_whole


def unscanned_places(context: Context, reasons: Reasons) -> np.ndarray:
    """The places of the rows that gave no vector."""
    column = context.subject.dataset.embedded_column
    own = reasons.where(lambda reason: reason.kind.startswith("damaged") and reason.column == column)
    return own.rows.first(MAX_IDENTITIES)
