"""The one forest: extra trees, none of which votes on a row that it grew on, or on a twin of such a row."""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from roca.learning.training import Fitted, Training

if TYPE_CHECKING:
    from sklearn.tree import BaseDecisionTree

# These shape the forest that scores labels. So many trees vote on a row, on average, whether it is sampled or not.
_VOTES = 24
_ROWS_PER_LEAF = 5
_LARGEST_SHARE_PER_TREE = 0.8
_MAX_FEATURES_PER_SPLIT = 64
# A tree's rows times its features per split, which is what its cost follows.
_MAX_CELLS_PER_TREE = 150_000
_WIDE = 500


class Bag(NamedTuple):
    """The rows that one tree grows on, and those that it is asked about. Both are masks."""

    grown_on: np.ndarray
    asked: np.ndarray


@dataclass(frozen=True)
class TreeShape:
    rows_per_leaf: int
    features_per_split: int


@dataclass(frozen=True)
class Forest:
    trees: Sequence["BaseDecisionTree"]
    classes: int

    def predict(self, x: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(x)
        votes = np.zeros((len(rows), self.classes), np.float32)
        for tree in self.trees:
            votes += _votes(tree, rows, self.classes, slice(None))
        return votes / len(self.trees)


def draw_groups(groups: np.ndarray, shares: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of about this share of the rows, which takes the rows of a group together. It may be given by row."""
    count = groups.max() + 1
    return rng.permutation(count)[groups] < shares * count


def grow_forest(
    training: Training, bags: Iterable[Bag], shape: TreeShape, rng: np.random.Generator, kept_trees: int = 0
) -> Fitted:
    """Grow a tree on each bag. A row that gets no vote is given the class shares of the rows that were grown on."""
    x = np.ascontiguousarray(training.x)
    trees: list[BaseDecisionTree] = []
    votes = np.zeros((training.rows, training.classes), np.float32)
    voters = np.zeros(training.rows, np.float32)
    class_counts = np.ones(training.classes)
    for bag in bags:
        if not bag.grown_on.any():
            continue
        y = training.y[bag.grown_on]
        tree = _grow(x[bag.grown_on], y, shape, rng)
        is_seen = np.bincount(training.groups, bag.grown_on) > 0
        asked = np.flatnonzero(bag.asked & ~is_seen[training.groups])
        votes[asked] += _votes(tree, x, training.classes, asked)
        voters[asked] += 1
        if not training.is_number:
            class_counts += np.bincount(y, minlength=training.classes)
        if len(trees) < kept_trees:
            trees.append(tree)
    votes[voters == 0] = training.class_shares if training.is_number else class_counts / class_counts.sum()
    votes /= np.maximum(voters, 1)[:, None]
    return Fitted(Forest(trees, training.classes), votes)


def fit_forest(
    training: Training,
    rng: np.random.Generator,
    rows_per_leaf: int = _ROWS_PER_LEAF,
    largest_share: float = _LARGEST_SHARE_PER_TREE,
) -> Fitted:
    """The forest as a learner of its own. The smaller each tree's share of the rows, the fewer trees it needs."""
    shape = TreeShape(rows_per_leaf, min(training.x.shape[1], _MAX_FEATURES_PER_SPLIT))
    share = min(largest_share, _MAX_CELLS_PER_TREE / (shape.features_per_split * training.rows))
    drawn = (draw_groups(training.groups, share, rng) for _ in range(math.ceil(_VOTES / (1 - share))))
    return grow_forest(training, (Bag(rows, ~rows) for rows in drawn), shape, rng, kept_trees=_VOTES)


def _grow(x: np.ndarray, y: np.ndarray, shape: TreeShape, rng: np.random.Generator) -> "BaseDecisionTree":
    import sklearn
    from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

    kind = ExtraTreeRegressor if y.dtype.kind == "f" else ExtraTreeClassifier
    tree = kind(
        max_features=shape.features_per_split, min_samples_leaf=shape.rows_per_leaf, random_state=rng.integers(2**31)
    )
    # It warns where most classes have a single row.
    with sklearn.config_context(skip_parameter_validation=True), warnings.catch_warnings(action="ignore"):
        return tree.fit(x, y, check_input=False)


def _votes(tree: "BaseDecisionTree", x: np.ndarray, classes: int, asked: np.ndarray | slice) -> np.ndarray:
    """The class shares, or the mean, of each asked row's leaf. The tree knows only the classes that it grew on."""
    shares = np.zeros((tree.tree_.node_count, classes), np.float32)
    shares[:, getattr(tree, "classes_", [0])] = tree.tree_.value[:, 0]
    # Copying out wide rows would take longer than sending all of them down the tree.
    return shares[tree.tree_.apply(x)[asked] if x.shape[1] > _WIDE else tree.tree_.apply(x[asked])]
