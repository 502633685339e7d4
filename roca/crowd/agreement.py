"""How far the answers for one item agree, beyond what chance gives."""

import numpy as np

from roca.crowd.answers import Answers


def krippendorff_alpha(answers: Answers) -> float | None:
    """For nominal classes (Krippendorff 2004). It is None unless items with two answers have two classes among them."""
    votes = answers.without_repeats().votes
    votes = votes[votes.sum(axis=1) > 1].astype(float)
    per_item = votes.sum(axis=1)
    per_class = votes.sum(axis=0)
    total = per_class.sum()
    by_chance = total**2 - np.square(per_class).sum()
    if not by_chance:
        return None
    observed = ((np.square(per_item) - np.square(votes).sum(axis=1)) / (per_item - 1)).sum()
    return float(1 - (total - 1) * observed / by_chance)


def interval_alpha(answers: Answers, given: np.ndarray) -> float | None:
    """The same for numbers, whose disagreement is their squared difference. `given` has one for each answer."""
    first = answers.first_of_each_voice
    rows = first[np.bincount(answers.item[first])[answers.item[first]] > 1]
    if not len(rows) or not np.ptp(given[rows]):
        return None
    _, item, per_item = np.unique(answers.item[rows], return_inverse=True, return_counts=True)
    squares = np.bincount(item, np.square(given[rows] - (np.bincount(item, given[rows]) / per_item)[item]))
    return float(1 - (per_item * squares / (per_item - 1)).sum() / len(rows) / given[rows].var(ddof=1))
