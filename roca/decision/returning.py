"""Settle which rows go back and what is worth doing, and remember the rows for a redelivery."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roca.checks.base import Context
from roca.checks.shared import sample_places
from roca.decision.carrying import held_against, unscanned_places
from roca.decision.gain import LEAST_SAMPLED
from roca.decision.marking import mark_rows
from roca.findings.flags import Flagged
from roca.findings.problem import Problem
from roca.returns.identities import (
    MAX_IDENTITIES,
    Identifier,
    Identities,
    coverage_of,
    label_roles,
)
from roca.returns.reasons import SUSPECT, Reasons
from roca.returns.result import Gain, Redelivery, Returns, plan_for
from roca.settings import Role
from roca.table.properties import described_columns
from roca.table.row_set import RowSet
from roca.table.scan import scan_rows

# Each takes four bytes a row in the store.
_COLUMNS_WATCHED = 8


@dataclass(frozen=True)
class Settled:
    problems: list[Problem]
    reasons: Reasons
    returns: Returns
    redelivery: Redelivery | None
    # It is None unless the store keeps rows.
    identities: Identities | None


def identify_rows(context: Context) -> Identifier | None:
    summary = context.subject.dataset.summary
    return Identifier(label_roles(summary), coverage_of(summary)) if context.subject.may_come_again else None


def settle(
    context: Context,
    problems: Sequence[Problem],
    offered: Sequence[Flagged],
    gain_of: Callable[[np.ndarray], Gain | None],
) -> Settled:
    """`gain_of` takes a mask of the sample's returned rows."""
    atlas = context.scan.atlas
    delivered = atlas.rows_by_file.total()
    marked, found = mark_rows(context, problems, offered)
    reasons = Reasons(found, atlas.spans)
    account = None
    if replaced := context.subject.earlier.replaced:
        marked, reasons, account = held_against(context, replaced, marked, reasons)

    rows = len(reasons.rows)
    plan = plan_for(marked, rows, delivered)
    is_returned = reasons.rows.holds(sample_places(context))
    returns = Returns(
        plan=plan,
        rows=rows,
        suspects=rows - len(reasons.where(lambda reason: reason.kind != SUSPECT).rows),
        delivered=delivered,
        gain=gain_of(is_returned) if plan == "leave_out" and is_returned.sum() >= LEAST_SAMPLED else None,
    )
    return Settled(marked, reasons, returns, account, _identities_to_keep(context, marked, reasons))


def _identities_to_keep(context: Context, problems: Sequence[Problem], reasons: Reasons) -> Identities | None:
    identifier = context.shared(identify_rows)
    if identifier is None:
        return None
    tally = context.tally_of(identifier)
    watched = {**identifier.watched, **_faulty_features(context, problems)}
    is_at_fault = any(problem.reach and problem.decision != "accept" for problem in problems)
    if watched != identifier.watched or (is_at_fault and identifier.coverage < 1):
        also = reasons.rows if len(reasons.rows) <= MAX_IDENTITIES else RowSet()
        identifier = replace(identifier, watched=watched, also=also)
        executor = context.executor
        [tally] = executor.step("identify-rows", scan_rows, context.subject.dataset, [identifier], executor.map).tallies
    return identifier.identities(tally, context.subject.dataset.summary, unscanned_places(context, reasons))


def _faulty_features(context: Context, problems: Sequence[Problem]) -> Mapping[str, Role]:
    summary = context.subject.dataset.summary
    free_text: dict[str, Role] = dict.fromkeys(described_columns(summary), "categorical")
    features = free_text | summary.features
    grave = [problem for problem in problems if problem.reach and problem.decision != "accept"]
    names = [name for problem in grave for name in problem.names if problem.kind != "labeller"]
    plain = [name for name in dict.fromkeys(names) if features.get(name) in ("numeric", "categorical")]
    return {name: features[name] for name in plain[:_COLUMNS_WATCHED]}
