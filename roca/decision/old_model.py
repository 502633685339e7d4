"""The model that is scored: the user's own, where a column holds its predictions, or a forest of the baseline."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from roca.learning.calibration import calibrate
from roca.learning.users_model import NO_PREDICTION, GivenPredictions
from roca.study.baseline import MIN_ROWS
from roca.study.stack import Stack
from roca.study.study import NotChecked, Study
from roca.table.target import class_names_in
from roca.text import named

# With a smaller share of class names than this, a column holds something else.
_MOSTLY = 0.5


@dataclass(frozen=True)
class OldModel:
    scored: Literal["baseline_model", "predictions"]
    # A class, or NO_PREDICTION: (rows,).
    predicted: np.ndarray
    # At the baseline's class shares: (rows, classes). None where no earlier delivery shows how far to trust it.
    probabilities: np.ndarray | None


def baseline_model(study: Study) -> OldModel:
    stack = study.compared_stack
    is_known = ~stack.is_new & stack.is_labelled
    if is_known.sum() < MIN_ROWS:
        raise NotChecked("the baseline has too few labels")
    votes = study.old_votes
    return OldModel("baseline_model", votes.argmax(axis=1), calibrate(votes, stack.y, is_known))


def users_model(study: Study) -> OldModel:
    """Read the column of predictions: class names or, for two classes, the probability of one of them."""
    stack = study.stack
    cells = pa.table({"predicted": pa.array(stack.annotations["prediction"], pa.string())})
    # A baseline that holds only the thirds of a number is met on those.
    cells = class_names_in(cells, "predicted", study.new.summary.label_cut).to_numpy(zero_copy_only=False)
    given = GivenPredictions.read(cells, stack.classes)
    is_given = given.codes != NO_PREDICTION
    [name] = study.new.summary.columns_with("prediction")
    if (is_given & stack.is_new).sum() < MIN_ROWS:
        raise NotChecked(f"{named(name)} is empty")
    if given.shares is not None:
        return _from_probability(stack, given.shares)
    if (given.codes[is_given] < len(stack.classes)).mean() < _MOSTLY:
        raise NotChecked(f"{named(name)} holds neither class names nor the probability of one of two classes")
    return OldModel("predictions", given.codes, _probabilities_of_classes(stack, given.codes))


def _from_probability(stack: Stack, numbers: np.ndarray) -> OldModel:
    """The probability is that of the class with which it rises, in the baseline if that tells."""
    known = stack.is_labelled & ~np.isnan(numbers)
    if len(np.unique(stack.y[known & ~stack.is_new])) == 2:
        known &= ~stack.is_new
    if len(np.unique(stack.y[known])) < 2:
        raise NotChecked("no labels tell which class the predicted probability is of")
    of_second = numbers[known & (stack.y == 1)].mean() >= numbers[known & (stack.y == 0)].mean()
    second = np.nan_to_num(numbers if of_second else 1 - numbers)
    probabilities = np.column_stack([1 - second, second])
    predicted = np.where(np.isnan(numbers), NO_PREDICTION, probabilities.argmax(axis=1))
    return OldModel("predictions", predicted, probabilities)


def _probabilities_of_classes(stack: Stack, predicted: np.ndarray) -> np.ndarray | None:
    """How often, in the baseline, each row's prediction has turned out to be each class."""
    known = ~stack.is_new & stack.is_labelled & (predicted != NO_PREDICTION)
    if known.sum() < MIN_ROWS:
        return None
    classes = len(stack.classes)
    # A prediction that the baseline never had is taken at its word. The last row is for one of no known class.
    counts = np.vstack([np.eye(classes), np.ones(classes)])
    np.add.at(counts, (predicted[known], stack.y[known]), 1)
    return (counts / counts.sum(axis=1, keepdims=True))[predicted]
