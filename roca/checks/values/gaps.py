"""Columns that are emptier than usual, by the census of all rows."""

import numpy as np

from roca.checks.cells.piles import is_default
from roca.findings.problem import Kind, Problem
from roca.study.batch import Batch
from roca.study.study import NotChecked, Study
from roca.study.usual import Excess, at_most, excess_share, spread
from roca.table.arrays import is_missing, is_vector
from roca.table.roles import ALL_MISSING, CONSTANT
from roca.text import listed, named, percent

# Shares of the rows, above the usual highest.
_CLEARLY_EMPTIER = 0.15
_PERHAPS_EMPTIER = 0.05
# In a column that is hardly ever empty, fewer gaps are news.
_TIMES_USUAL = 4
_FLOOR = 0.01
_SURPRISE = 3
_MIN_GAPS = 3


def missing_values(study: Study) -> list[Problem]:
    new = study.new
    if not study.baseline.batches:
        return _note_columns("missing_values", _left_out_as(new, ALL_MISSING), "nothing")
    problems = []
    for name in _watched_columns(study):
        usual = [_empty_share(batch, name) for batch in study.earlier if name in batch.census.columns]
        share = _empty_share(new, name)
        if not usual or share - max(usual) < _FLOOR:
            continue
        expected = [*usual, _share_at_new_classes(study, name)]
        excess = excess_share(share, new.census.rows, expected)
        usual_rows = sum(batch.census.rows for batch in study.earlier)
        gaps = Excess(round(share * new.census.rows), new.census.rows, max(expected), usual_rows)
        is_news = (gaps.is_unheard_of and gaps.count >= _MIN_GAPS) or gaps.exceeds(_TIMES_USUAL, _FLOOR, _SURPRISE)
        if is_news or excess >= max(_PERHAPS_EMPTIER, spread(usual)) or (excess and share == 1):
            sentence = f"{named(name)} is empty in {percent(share)} of the rows, where {at_most(usual)} is usual."
            is_clear = excess >= max(_CLEARLY_EMPTIER, spread(usual))
            problems.append(study.fault("missing_values", [name], sentence, is_clear, max(usual)))
    return problems


def constant_defaults(study: Study) -> list[Problem]:
    """With a baseline, a default is one of the signs of a cell."""
    new = study.new
    if study.baseline.batches:
        return []
    constant = _left_out_as(new, CONSTANT)
    defaults = [name for name in constant if any(map(is_default, new.census.columns[name].commonest))]
    return _note_columns("stuck_values", defaults, "the same default, such as 0, in every row")


def _watched_columns(study: Study) -> list[str]:
    summary = study.new.summary
    annotations = [*summary.columns_with("id"), *summary.columns_with("time"), *summary.columns_with("labeller")]
    # A column of vectors that is wholly empty is no longer among the shared features.
    emptied = [name for name in _left_out_as(study.new, ALL_MISSING) if name in study.earlier[-1].features]
    return list(dict.fromkeys([*study.shared_features, *emptied, *annotations]))


def _empty_share(batch: Batch, name: str) -> float:
    share = batch.census.columns[name].missing / batch.census.rows
    if batch.census.coverage < 1:
        # Only labelled rows were sampled, and any of the others may have been empty.
        share += (1 - share) * batch.summary.unlabelled_share
    return share


def _share_at_new_classes(study: Study, name: str) -> float:
    """The share that the baseline has of gaps, once it is weighted to the new class shares."""
    try:
        stack = study.compared_stack
    except NotChecked:
        return 0.0
    values = stack.columns.get(name)
    if values is None or is_vector(values):
        return 0.0
    return float(np.average(is_missing(values), weights=stack.weights_to_match(~stack.is_new, stack.is_new)))


def _left_out_as(batch: Batch, reason: str) -> list[str]:
    left_out = batch.summary.left_out.columns
    return [name for name in batch.census.columns if left_out.get(name) == reason]


def _note_columns(kind: Kind, names: list[str], content: str) -> list[Problem]:
    """Without a baseline, a column that says nothing may always have been so."""
    if not names:
        return []
    sentence = f"{listed(names)} {'holds' if len(names) == 1 else 'hold'} {content}."
    return [Problem(kind=kind, names=names, sentence=sentence, decision="accept")]
