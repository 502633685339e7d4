"""Columns that are suddenly often empty, or filled with a default."""

import numpy as np

from roca.findings.problem import Kind, Problem
from roca.study.batch import Batch
from roca.study.study import NotChecked, Study
from roca.study.usual import at_most, excess_share, spread
from roca.table.arrays import is_missing, is_vector
from roca.table.from_python import value_text
from roca.table.roles import ALL_MISSING, CONSTANT
from roca.table.summary import NOT_EMBEDDED
from roca.table.values import parse_numbers
from roca.text import listed, named, percent, readable

# Shares of the rows, above the usual highest.
_CLEARLY_EMPTIER = 0.15
_PERHAPS_EMPTIER = 0.05
_CLEARLY_STUCK = 0.4
_PERHAPS_STUCK = 0.25
# The same for a value that the column has hardly ever held.
_CLEARLY_STUCK_AT_RARE_VALUE = 0.15
_PERHAPS_STUCK_AT_RARE_VALUE = 0.05
_RARE = 0.02

# What programs write where they have no value.
_DEFAULTS = {"0", "-1", "-9", "-99", "-999", "-9999", "99", "999", "9999", "99999"}
_DEFAULT_WORDS = {"unknown", "none", "null", "nan", "na", "n/a", "?", "-", "missing", "default", "undefined"}


def missing_values(study: Study) -> list[Problem]:
    new = study.new
    if not study.baseline.batches:
        return _note_columns("missing_values", _left_out_as(new, ALL_MISSING), "nothing")
    problems = []
    for name in _watched_columns(study):
        usual = [_empty_share(batch, name) for batch in study.earlier if name in batch.census.columns]
        share = _empty_share(new, name)
        if not usual or share - max(usual) < _PERHAPS_EMPTIER:
            continue
        excess = excess_share(share, new.census.rows, [*usual, _share_at_new_classes(study, name, None)])
        if excess >= max(_PERHAPS_EMPTIER, spread(usual) / 2) or (excess and share == 1):
            sentence = f"{named(name)} is empty in {percent(share)} of the rows, where {at_most(usual)} is usual."
            is_clear = excess >= max(_CLEARLY_EMPTIER, spread(usual))
            problems.append(study.fault("missing_values", [name], sentence, is_clear))
    return problems


def stuck_values(study: Study) -> list[Problem]:
    new = study.new
    if not study.baseline.batches:
        constant = _left_out_as(new, CONSTANT)
        defaults = [name for name in constant if any(map(_is_default, new.census.columns[name].commonest))]
        return _note_columns("stuck_values", defaults, "the same default, such as 0, in every row")
    problems = []
    for name in study.shared_features:
        if name in study.clocks:
            continue
        found = [_stuck_value(study, name, value) for value in new.census.columns[name].commonest]
        if any(found) and _was_rounded(study, name):
            sentence = f"{named(name)} held fractions, and now holds only whole numbers: was it rounded?"
            found = [study.fault("changed_type", [name], sentence, is_clear=False)]
        problems += [problem for problem in found if problem][:1]
    return problems


def _was_rounded(study: Study, name: str) -> bool:
    """Rounding makes a few values common, as a default does."""
    if study.shared_features[name] != "numeric":
        return False
    before, now = (parse_numbers(batch.sample, name).numbers for batch in (study.earlier[-1], study.new))
    return len(np.unique(now[~np.isnan(now)])) > 2 and not (now % 1 > 0).any() and (before % 1 > 0).mean() > 0.5


def _stuck_value(study: Study, name: str, value: float | str) -> Problem | None:
    new = study.new
    share = _share_of(new, name, value)
    if share < _PERHAPS_STUCK_AT_RARE_VALUE:
        return None
    earlier = [batch for batch in study.earlier if name in batch.census.columns]
    own_shares = [_share_of(batch, name, value) for batch in earlier]
    top_shares = [_top_share(batch, name) for batch in earlier]
    # Any other value may just be this delivery's commonest, as a temperature is on a still day.
    usual = own_shares if _is_default(value) else top_shares
    if share - max(usual) < _PERHAPS_STUCK_AT_RARE_VALUE:
        return None
    expected = [*usual, _share_at_new_classes(study, name, value)]
    excess = excess_share(share, new.census.rows, expected)
    is_rare = max(own_shares) < _RARE and (_is_default(value) or max(top_shares) < _RARE)
    if excess < max(_PERHAPS_STUCK_AT_RARE_VALUE if is_rare else _PERHAPS_STUCK, spread(usual) / 2):
        return None
    is_clear = excess >= max(_CLEARLY_STUCK_AT_RARE_VALUE if is_rare else _CLEARLY_STUCK, spread(usual))
    if not (is_rare or _is_default(value) or share == 1):
        # A value that is common anyway can also spread by a change in the world.
        is_clear = False
    sentence = (
        f"{named(name)} is {_shown(value)} in {percent(share)} of the rows, where {at_most(own_shares)} is usual: "
        "a default in place of real values?"
    )
    return study.fault("stuck_values", [name], sentence, is_clear)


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
    if batch.summary.columns[name] in ("image", "text"):
        share += batch.summary.left_out.rows.get(NOT_EMBEDDED, 0) / batch.summary.rows_delivered
    return share


def _share_of(batch: Batch, name: str, value: float | str) -> float:
    counts = batch.census.columns[name]
    if isinstance(value, str):
        return counts.categories.get(value, 0) / batch.census.rows
    if value in counts.numbers:
        return counts.numbers[value] / batch.census.rows
    return float(np.mean(parse_numbers(batch.sample, name).numbers == value))


def _top_share(batch: Batch, name: str) -> float:
    return max(batch.census.columns[name].commonest.values(), default=0) / batch.census.rows


def _share_at_new_classes(study: Study, name: str, value: float | str | None) -> float:
    """The share that the baseline has of a value, or of gaps, once it is weighted to the new class shares."""
    try:
        stack = study.compared_stack
    except NotChecked:
        return 0.0
    values = stack.columns.get(name)
    if values is None or is_vector(values):
        return 0.0
    matches = is_missing(values) if value is None else values == value
    return float(np.average(matches, weights=stack.weights_to_match(~stack.is_new, stack.is_new)))


def _is_default(value: float | str) -> bool:
    return value_text(value).lower() in _DEFAULTS | _DEFAULT_WORDS


def _shown(value: float | str) -> str:
    return named(value) if isinstance(value, str) else readable(value, digits=6)


def _left_out_as(batch: Batch, reason: str) -> list[str]:
    left_out = batch.summary.left_out.columns
    return [name for name in batch.census.columns if left_out.get(name) == reason]


def _note_columns(kind: Kind, names: list[str], content: str) -> list[Problem]:
    """Without a baseline, a column that says nothing may always have been so."""
    if not names:
        return []
    sentence = f"{listed(names)} {'holds' if len(names) == 1 else 'hold'} {content}."
    return [Problem(kind=kind, names=names, sentence=sentence, decision="accept")]
