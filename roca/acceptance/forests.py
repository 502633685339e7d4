"""Quick forests whose every prediction is out of sample."""

import warnings

import numpy as np

from roca.acceptance.stack import Stack

_TREES = 40
_ROWS_PER_LEAF = 2
# The share of distinct rows in a bootstrap sample, 1 - 1/e.
_ROWS_PER_TREE = 0.632
_MAX_ROWS_PER_TREE = 2500
_FEATURE_SHARE_PER_SPLIT = 0.4
_MAX_FEATURES_PER_SPLIT = 24


def held_out_votes(
    stack: Stack, train: np.ndarray, predict: np.ndarray, rng: np.random.Generator, x: np.ndarray | None = None
) -> np.ndarray:
    """Class probabilities for the rows in the mask `predict`, from trees grown on the labelled rows in `train`.

    No tree votes on a row if it grew on that row or on a twin of it, as a snapshot has many. The result is
    (predicted rows, classes). `x` takes the place of the stack's own features.
    """
    import sklearn
    from sklearn.tree import ExtraTreeClassifier

    x = stack.x if x is None else x
    training_rows = np.flatnonzero(train & stack.is_labelled)
    predicted_x = x[predict]
    predicted_twin = stack.twin[predict]
    # A long baseline must not crowd out the new rows, so each side has its own limit.
    side = stack.is_new[training_rows].astype(int)
    chances = np.minimum(_ROWS_PER_TREE, _MAX_ROWS_PER_TREE / np.bincount(side)[side])
    per_split = int(np.clip(np.ceil(_FEATURE_SHARE_PER_SPLIT * x.shape[1]), 1, _MAX_FEATURES_PER_SPLIT))
    random_state = np.random.RandomState(rng.integers(2**31))

    votes = np.zeros((len(predicted_x), len(stack.classes)), np.float32)
    for _ in range(_TREES):
        draws = rng.random(stack.twin.max() + 1)
        rows = training_rows[draws[stack.twin[training_rows]] < chances]
        if not len(rows):
            continue
        is_seen = np.zeros(len(draws), bool)
        is_seen[stack.twin[rows]] = True
        may_vote = ~is_seen[predicted_twin]
        tree = ExtraTreeClassifier(max_features=per_split, min_samples_leaf=_ROWS_PER_LEAF, random_state=random_state)
        # It warns where most classes have a single row.
        with sklearn.config_context(skip_parameter_validation=True), warnings.catch_warnings(action="ignore"):
            tree.fit(x[rows], stack.y[rows], check_input=False)
        votes[np.ix_(may_vote, tree.classes_)] += tree.predict_proba(predicted_x[may_vote], check_input=False)

    has_no_vote = ~votes.any(axis=1)
    votes[has_no_vote] = stack.class_counts(train) + 1
    return votes / votes.sum(axis=1, keepdims=True)


def old_model_votes(stack: Stack, rng: np.random.Generator) -> np.ndarray:
    """What a model of the baseline predicts: (rows, classes). Each earlier group is left out of its own model."""
    return _by_group(stack, rng, within=False)


def own_model_votes(stack: Stack, rng: np.random.Generator) -> np.ndarray:
    """What a model of each group's own rows predicts, which no drift between groups can mislead: (rows, classes)."""
    return _by_group(stack, rng, within=True)


def _by_group(stack: Stack, rng: np.random.Generator, within: bool) -> np.ndarray:
    votes = np.empty((len(stack.y), len(stack.classes)), np.float32)
    for group in stack.groups:
        votes[group] = held_out_votes(stack, group if within else stack.rest_of_baseline(group), group, rng)
    return votes
