"""Sum up a consensus, and pick the items that it leaves in doubt."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from roca.checks.agreement.result import Agreement, RatedLabeller
from roca.crowd.agreement import krippendorff_alpha
from roca.crowd.answers import Answers
from roca.crowd.dawid_skene import Consensus
from roca.table.items import Crowd
from roca.table.row_list import class_names

# An item whose label is less probable than this needs another answer.
SURE = 0.9
_RATED = 1000


def are_unsure(probability: np.ndarray) -> np.ndarray:
    """Nothing vouches for a label without a probability."""
    return ~(probability >= SURE)


def labels_table(crowd: Crowd, consensus: Consensus) -> pa.Table:
    """A line for each item. Only the features can speak for a class that nobody gave it."""
    y = crowd.agreed if consensus is crowd.consensus else consensus.y
    probability = consensus.probability_of(y)
    columns = {
        "item": crowd.items,
        "label": class_names(crowd.classes, y),
        "probability": pa.array(probability, from_pandas=True),
        "answers": crowd.answers.votes.sum(axis=1),
        "unsure": are_unsure(probability),
    }
    return pa.table(columns)


def agreement_of(answers: Answers, consensus: Consensus, probability: np.ndarray, names: Sequence[str]) -> Agreement:
    """`probability` is that of each item's label."""
    given = answers.by_labeller
    busiest = np.argsort(-given, kind="stable")[:_RATED]
    labellers = [
        RatedLabeller(
            name=names[code],
            answers=int(given[code]),
            accuracy=None if np.isnan(consensus.accuracy[code]) else float(consensus.accuracy[code]),
        )
        for code in busiest[np.argsort(consensus.accuracy[busiest], kind="stable")]
    ]
    return Agreement(
        answers=len(answers.y),
        items=answers.items,
        alpha=krippendorff_alpha(answers),
        unsure=int(are_unsure(probability).sum()),
        labellers=labellers,
    )
