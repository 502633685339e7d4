"""Tell ratings on a scale from classes that have numbers for names, by how the answers for one item differ."""

import numpy as np
import pandas as pd

from roca.crowd.answers import Answers

# The share of the answers that another answer for the same item repeats.
_OFTEN_ALIKE = 0.6
# A scale with no more steps than this, such as one of half stars, stays classes.
_MOST_STEPS = 11
# The variance of the different answers for one item, as a share of that of all answers. For classes it is about 1.
_NEAR = 0.85


def look_like_codes(answers: Answers, given: np.ndarray) -> bool:
    """Whole numbers on which people often agree exactly may name classes, and an average of those means nothing."""
    if (given % 1).any() or not answers.has_rival.any():
        return False
    alike = pd.DataFrame({"item": answers.item, "number": given}).duplicated(keep=False).to_numpy()
    telling = answers.has_rival & (given != pd.Series(given).mode()[0])
    return bool(telling.any() and alike[telling].mean() >= _OFTEN_ALIKE)


def look_like_ratings(answers: Answers, steps: np.ndarray) -> bool:
    """Raters who differ still choose steps that lie near each other. `steps` has each class's number, or NaN."""
    if len(steps) <= _MOST_STEPS or np.isnan(steps).any():
        return False
    given = steps[answers.y]
    different = pd.DataFrame({"item": answers.item, "number": given}).drop_duplicates()
    variances = different.groupby("item")["number"].var()
    are_near = variances.mean() + 2 * variances.sem() <= _NEAR * given.var()
    return bool(are_near) and not look_like_codes(answers, given)
