"""Extra trees, with out-of-bag votes."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from roca.learning.training import Fitted, Training

if TYPE_CHECKING:
    from sklearn.tree import ExtraTreeClassifier

# So many trees vote on a row, on average, whether it is in the sample or not.
_VOTES = 24
_ROWS_PER_LEAF = 5
_LARGEST_SHARE_PER_TREE = 0.8
_MAX_FEATURES_PER_SPLIT = 64
# A tree's rows times its features per split, which is what its cost follows.
_MAX_CELLS_PER_TREE = 150_000


@dataclass(frozen=True)
class Forest:
    trees: Sequence["ExtraTreeClassifier"]
    classes: int

    def predict(self, x: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(x)
        votes = np.zeros((len(rows), self.classes), np.float32)
        for tree in self.trees:
            votes += _votes(tree, rows, self.classes)
        return votes / len(self.trees)


def fit_forest(training: Training, rng: np.random.Generator) -> Fitted:
    x = np.ascontiguousarray(training.x)
    per_split = min(x.shape[1], _MAX_FEATURES_PER_SPLIT)
    share = min(_LARGEST_SHARE_PER_TREE, _MAX_CELLS_PER_TREE / (per_split * training.rows))
    group_count = training.groups.max() + 1

    trees = []
    votes = np.zeros((training.rows, training.classes), np.float32)
    voters = np.zeros(training.rows, np.float32)
    for _ in range(math.ceil(_VOTES / (1 - share))):
        in_bag = (rng.permutation(group_count) < share * group_count)[training.groups]
        tree = _grow(x[in_bag], training.y[in_bag], per_split, rng)
        votes[~in_bag] += _votes(tree, x[~in_bag], training.classes)
        voters[~in_bag] += 1
        trees.append(tree)
    votes[voters == 0] = training.class_shares
    return Fitted(Forest(trees[:_VOTES], training.classes), votes / np.maximum(voters, 1)[:, None])


def _grow(x: np.ndarray, y: np.ndarray, per_split: int, rng: np.random.Generator) -> "ExtraTreeClassifier":
    import sklearn
    from sklearn.tree import ExtraTreeClassifier

    seed = rng.integers(2**31)
    tree = ExtraTreeClassifier(max_features=per_split, min_samples_leaf=_ROWS_PER_LEAF, random_state=seed)
    # It warns where most classes have a single row.
    with sklearn.config_context(skip_parameter_validation=True), warnings.catch_warnings(action="ignore"):
        return tree.fit(x, y, check_input=False)


def _votes(tree: "ExtraTreeClassifier", x: np.ndarray, classes: int) -> np.ndarray:
    """The class shares of each row's leaf: (rows, classes). The tree knows only the classes that it grew on."""
    shares = np.zeros((tree.tree_.node_count, classes), np.float32)
    shares[:, tree.classes_] = tree.tree_.value[:, 0]
    return shares[tree.tree_.apply(x)]
