"""A labeller whose labels the features contradict more often than the others'."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from roca.acceptance.evidence import Evidence
from roca.acceptance.stack import Stack
from roca.decision import Problem
from roca.text import named, percent

_MIN_LABELLER_ROWS = 15
# For all of a delivery's labellers together.
_CLEAR_P = 1e-5
_SUSPECT_P = 1e-3
# Shares of the labeller's rows.
_CLEAR_EXCESS = 0.12
_SUSPECT_EXCESS = 0.05
_TINY = 1e-9


@dataclass(frozen=True)
class _Standout:
    rate: float
    others_rate: float
    is_clear: bool


def bad_labellers(evidence: Evidence) -> list[Problem]:
    if not evidence.new.summary.columns_with("labeller"):
        return []
    stack = evidence.stack
    evidence.require_labels()
    votes = evidence.joint_votes
    before = _standouts(stack, votes, ~stack.is_new)
    problems = []
    for name, standout in _standouts(stack, votes, stack.is_new).items():
        sentence = (
            f"{percent(standout.rate)} of the labels by {named(name)} disagree with the features, "
            f"against {percent(standout.others_rate)} of the other labellers'."
        )
        # One who has always stood out may be given other work than the rest.
        problems.append(evidence.fault("labeller", [name], sentence, standout.is_clear and name not in before))
    return problems


def _standouts(stack: Stack, votes: np.ndarray, rows: np.ndarray) -> dict[str, _Standout]:
    """The labellers whose labels the model finds less likely than the others', on rows that are as hard."""
    labellers = stack.annotations["labeller"]
    rows = rows & stack.is_labelled & pd.notna(labellers)
    votes = votes[rows]
    y = stack.y[rows]
    given = votes[np.arange(len(y)), y]
    # A calibrated model expects the given label to have this probability.
    shortfall = np.square(votes).sum(axis=1) - given
    is_wrong = votes.argmax(axis=1) != y
    names, codes, counts = np.unique(labellers[rows].astype(str), return_inverse=True, return_counts=True)
    tested = np.flatnonzero((counts >= _MIN_LABELLER_ROWS) & (len(y) - counts >= _MIN_LABELLER_ROWS))
    found = {}
    for code in tested:
        theirs = codes == code
        excess = is_wrong[theirs].mean() - is_wrong[~theirs].mean()
        if excess < _SUSPECT_EXCESS:
            continue
        difference = shortfall[theirs].mean() - shortfall[~theirs].mean()
        standard_error = shortfall.std() * np.sqrt(1 / theirs.sum() + 1 / (~theirs).sum())
        p_value = len(tested) * scipy.stats.norm.sf(difference / max(standard_error, _TINY))
        if p_value < _SUSPECT_P:
            is_clear = p_value < _CLEAR_P and excess >= _CLEAR_EXCESS
            found[str(names[code])] = _Standout(is_wrong[theirs].mean(), is_wrong[~theirs].mean(), is_clear)
    return found
