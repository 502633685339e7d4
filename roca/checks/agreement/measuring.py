"""Sum up a consensus, and pick the items that it leaves in doubt."""

import numpy as np
import pyarrow as pa

from roca.checks.agreement.result import Agreement, RatedLabeller
from roca.crowd.agreement import interval_alpha, krippendorff_alpha
from roca.crowd.dawid_skene import Consensus
from roca.crowd.ratings import Ratings
from roca.learning.numbers.errors import are_strays
from roca.table.items import Crowd
from roca.table.row_list import class_names

# An item whose class is less probable than this needs another answer.
SURE = 0.9
# So does one whose number has a standard error above this share of the deviation between the items.
_MOST_ERROR = 0.5
_RATED = 1000


def labels_table(crowd: Crowd, agreed: Consensus | Ratings) -> pa.Table:
    """A line for each item. Nothing vouches for a label without a probability, or for a number without an error."""
    if isinstance(agreed, Ratings):
        labels = pa.array(agreed.numbers)
        certainty = {"standard_error": pa.array(agreed.errors, from_pandas=True)}
        is_sure = agreed.errors <= _MOST_ERROR * agreed.numbers.std()
    else:
        # Only the features can speak for a class that nobody gave an item.
        y = crowd.agreed if agreed is crowd.consensus else agreed.y
        labels = class_names(crowd.classes, y)
        certainty = {"probability": pa.array(agreed.probability_of(y), from_pandas=True)}
        is_sure = agreed.probability_of(y) >= SURE
    answers = crowd.answers.votes.sum(axis=1)
    return pa.table({"item": crowd.items, "label": labels, **certainty, "answers": answers, "unsure": ~is_sure})


def least_sure_first(labels: pa.Table) -> pa.Table:
    return labels.sort_by("probability" if "probability" in labels.column_names else [("standard_error", "descending")])


def figures_of_labellers(agreed: Consensus | Ratings) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each figure by its name, and a key that sorts the worst first."""
    if isinstance(agreed, Ratings):
        return {"bias": agreed.bias, "spread": agreed.spread}, -np.hypot(agreed.bias, agreed.spread)
    return {"accuracy": agreed.accuracy}, agreed.accuracy


def agreement_of(crowd: Crowd, agreed: Consensus | Ratings, labels: pa.Table) -> Agreement:
    answers = crowd.answers
    given = answers.by_labeller
    busiest = np.argsort(-given, kind="stable")[:_RATED]
    figures, worst_first = figures_of_labellers(agreed)
    labellers = [
        RatedLabeller(
            name=crowd.labellers[code],
            answers=int(given[code]),
            **{name: float(own[code]) for name, own in figures.items() if not np.isnan(own[code])},
        )
        for code in busiest[np.argsort(worst_first[busiest], kind="stable")]
    ]
    return Agreement(
        answers=len(answers.y),
        items=answers.items,
        alpha=krippendorff_alpha(answers) if crowd.numbers is None else interval_alpha(answers, _tamed(crowd.numbers)),
        unsure=int(labels["unsure"].to_numpy().sum()),
        labellers=labellers,
    )


def _tamed(numbers: np.ndarray) -> np.ndarray:
    """One typo would otherwise pass for all the disagreement that there is."""
    bulk = numbers[~are_strays(numbers)]
    return np.clip(numbers, bulk.min(), bulk.max())
