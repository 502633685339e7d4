"""The old model's accuracy on the new delivery: measured, or estimated in the way that the direction permits."""

from collections import Counter

import numpy as np

from roca.checks.change.result import ChangeResult
from roca.decision.old_model import OldModel
from roca.decision.result import ModelScore
from roca.learning.users_model import NO_PREDICTION
from roca.runtime.seeding import stream
from roca.shift.class_shares import count_shares
from roca.study.baseline import MIN_ROWS
from roca.study.stack import Stack
from roca.study.study import Study
from roca.study.usual import as_shares

# With a larger share of new rows unlike any old one, the old rows say little of them.
MAX_OUTSIDE_SUPPORT = 0.1
_TREES = 30
_ROWS_PER_LEAF = 5


def score_model(study: Study, model: OldModel, comparison: ChangeResult | None) -> ModelScore:
    stack = study.stack
    is_scored = stack.is_labelled & (model.predicted != NO_PREDICTION)
    is_right = model.predicted == stack.y
    earlier = [group & is_scored for group in stack.groups[:-1]]
    usual = [float(is_right[rows].mean()) for rows in earlier if rows.any()]

    new_rows = stack.is_new & is_scored
    is_measured = new_rows.sum() >= MIN_ROWS
    accuracy: float | None
    interval = None
    if is_measured:
        shares = count_shares(is_right[new_rows].astype(int), classes=2)
        accuracy = float(shares.shares[1])
        interval = (float(shares.low[1]), float(shares.high[1]))
    else:
        accuracy = _estimate(study, model, comparison)
    return ModelScore(
        scored=model.scored,
        accuracy=accuracy,
        interval=interval,
        estimated=accuracy is not None and not is_measured,
        usual=(min(usual), max(usual)) if usual else None,
        baseline_shares=baseline_shares(study),
    )


def baseline_shares(study: Study) -> dict[str, float]:
    return as_shares(sum((Counter(batch.summary.classes) for batch in study.baseline.batches), Counter[str]()))


def _estimate(study: Study, model: OldModel, comparison: ChangeResult | None) -> float | None:
    if comparison is None or not comparison.readings or model.probabilities is None:
        return None
    stack = study.stack
    reading = comparison.readings[0]
    if comparison.direction == "causal" and (reading.outside_support or 0) <= MAX_OUTSIDE_SUPPORT:
        return _by_like_rows(stack, model.predicted, model.probabilities, study.seed)
    # Real classes always drift a little, which is no reason to give no estimate.
    if comparison.direction == "anticausal" and (comparison.permits_correction or not study.movement.moved):
        return _by_class_shares(stack, model.predicted, comparison.class_shares)
    return None


def _by_like_rows(stack: Stack, predicted: np.ndarray, probabilities: np.ndarray, seed: int) -> float | None:
    """If the rule P(Y|X) holds, the model is right on a new row as often as on earlier rows that are like it."""
    from sklearn.ensemble import ExtraTreesRegressor

    has_prediction = predicted != NO_PREDICTION
    known = has_prediction & ~stack.is_new & stack.is_labelled
    if known.sum() < MIN_ROWS:
        return None
    is_predicted = predicted[:, None] == np.arange(len(stack.classes))
    x = np.column_stack([stack.x, (probabilities * is_predicted).sum(axis=1)])
    random_state = int(stream(seed, "like rows").integers(2**31))
    judge = ExtraTreesRegressor(_TREES, min_samples_leaf=_ROWS_PER_LEAF, random_state=random_state)
    judge.fit(x[known], (predicted == stack.y)[known])
    return float(judge.predict(x[has_prediction & stack.is_new]).mean())


def _by_class_shares(stack: Stack, predicted: np.ndarray, shares: dict[str, float]) -> float | None:
    """If each class looks as it did, the model finds the same part of each."""
    known = ~stack.is_new & (predicted != NO_PREDICTION)
    counts = stack.class_counts(known)
    weights = np.array([shares.get(name, 0.0) for name in stack.classes]) * (counts > 0)
    if not weights.any():
        return None
    recalls = stack.class_counts(known & (predicted == stack.y)) / np.maximum(counts, 1)
    # It cannot be right about more rows of a class than it gives to that class.
    given = predicted[stack.is_new & (predicted != NO_PREDICTION)]
    predicted_shares = np.bincount(given, minlength=len(counts))[: len(counts)] / len(given)
    return float(np.minimum(recalls * weights / weights.sum(), predicted_shares).sum())
