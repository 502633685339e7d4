"""Tell from a sample whether a delivery repeats the rows of a version, though it has another name."""

from dataclasses import dataclass

import numpy as np

from roca.returns.identities import contents_of, identify
from roca.returns.redelivery import Replaced
from roca.table.dataset import Dataset
from roca.table.row_hashes import hash_rows

# Where more rows than this have twins, another delivery holds the same rows by chance.
_MOST_REPEATED = 0.2
_MOSTLY_KNOWN = 0.6
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Likeness:
    is_alike: bool = False
    # Whether a row that was asked for has changed.
    is_mended: bool = False
    # Whether it holds hardly any row but those that were asked for.
    is_only_asked: bool = False


def likeness(dataset: Dataset, candidate: Replaced) -> Likeness:
    """Ids have no say, since the sample lacks them, and many deliveries number their rows from 1."""
    old = candidate.identities
    sample = dataset.training_sample
    summary = dataset.summary
    is_asked = candidate.reasons.rows.holds(old.places)
    keys = old.rows["rest"].to_numpy()
    is_padded = any(problem.kind == "duplicates" for problem in candidate.problems)
    unpadded = keys[~is_asked] if is_padded else keys
    # A sample that was drawn by ids holds only some of each row's twins.
    most_repeated = _MOST_REPEATED * (old.coverage if old.rows["id"].any() else 1)
    if len(np.unique(unpadded)) < (1 - most_repeated) * len(unpadded):
        return Likeness()
    new = identify(sample, hash_rows(sample, summary.features), summary, old.watched)
    was_asked = np.isin(new["rest"], keys[is_asked])
    was_other = np.isin(new["rest"], keys) & ~was_asked
    is_changed = ~np.isin(contents_of(new), contents_of(old.rows))
    return Likeness(
        is_alike=bool(was_asked.mean() + was_other.mean() / old.coverage >= _MOSTLY_KNOWN),
        is_mended=bool((was_asked & is_changed).any()),
        is_only_asked=bool(was_asked.mean() >= _NEARLY_ALL),
    )
