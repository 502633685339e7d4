"""The held-out votes of quick forests on a stack, one forest for each purpose. Each result is (rows, classes)."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from roca.learning.forest import Bag, TreeShape, draw_groups, grow_forest
from roca.learning.training import Training, group_copies
from roca.study.stack import Stack

# So many trees are asked about each row.
_VOTES = 40
_ROWS_PER_LEAF = 2
# The share of distinct rows in a bootstrap sample, 1 - 1/e.
_ROWS_PER_TREE = 0.632
_MAX_ROWS_PER_TREE = 2500
_FEATURE_SHARE_PER_SPLIT = 0.4
_MAX_FEATURES_PER_SPLIT = 24

# The rows that a tree may grow on, and those that it is asked about.
_Split = tuple[np.ndarray, np.ndarray]


def old_model_votes(stack: Stack, rng: np.random.Generator) -> np.ndarray:
    """What a model of the baseline predicts. No tree is asked about an earlier group that it grew on."""
    earlier = stack.groups[:-1]
    # Where the baseline has more rows than a tree takes, one tree can leave out several groups at no loss.
    spare_share = 1 - _MAX_ROWS_PER_TREE / (_ROWS_PER_TREE * (~stack.is_new).sum())
    has_spare_rows = spare_share > 1 / len(earlier)
    folds = min(math.ceil(1 / spare_share), len(earlier)) if has_spare_rows else len(earlier)

    def splits() -> Iterator[_Split]:
        for _ in range(_VOTES):
            if not has_spare_rows:
                yield ~stack.is_new, stack.is_new
            for number, fold in enumerate(np.array_split(rng.permutation(len(earlier)), folds)):
                left_out = np.any([earlier[group] for group in fold], axis=0)
                serves_new_rows = has_spare_rows and number == 0
                yield stack.rest_of_baseline(left_out), left_out | (stack.is_new & serves_new_rows)

    return _votes(stack, stack.x, splits(), rng)


def own_model_votes(stack: Stack, groups: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """What a model of each of these groups predicts for that group's rows. No drift between groups can mislead it."""
    return _votes(stack, stack.x, [(group, group) for group in groups] * _VOTES, rng)


def votes_of_model_on(stack: Stack, taught: np.ndarray, asked: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What a model of the `taught` rows predicts for the `asked` ones, each of which it holds out."""
    return _votes(stack, stack.x, [(taught, asked)] * 2 * _VOTES, rng)


def retrained_votes(
    stack: Stack, is_sound: np.ndarray, folds: Sequence[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """What a model of all other sound rows predicts for each of these folds of the new rows."""
    # With a column that marks the new rows, the trees can learn where those follow another rule.
    x = np.column_stack([stack.x, stack.is_new])
    return _votes(stack, x, [(is_sound & ~fold, fold) for fold in folds] * _VOTES, rng)


def reference_votes(pair: Stack, rng: np.random.Generator) -> np.ndarray:
    """What a model of the reference predicts. New rows get as few votes as old ones, so that their errors compare."""
    training = Training(pair.x, pair.y, len(pair.classes), group_copies(pair.hashes))
    share = min(_ROWS_PER_TREE, _MAX_ROWS_PER_TREE / (~pair.is_new).sum())
    drawn = (draw_groups(training.groups, share, rng) for _ in range(round(_VOTES / (1 - share))))
    return grow_forest(training, (Bag(rows & ~pair.is_new, ~rows) for rows in drawn), _shape(pair.x), rng).held_out


def _votes(stack: Stack, x: np.ndarray, splits: Iterable[_Split], rng: np.random.Generator) -> np.ndarray:
    # All twins are held out together, since a snapshot repeats its rows in every earlier delivery.
    _, twins = np.unique(stack.hashes, return_inverse=True)

    def bag(allowed: np.ndarray, asked: np.ndarray) -> Bag:
        allowed = allowed & stack.is_labelled
        # A long baseline must not crowd out the new rows, so each side has its own limit.
        rows_of_side = np.where(stack.is_new, (allowed & stack.is_new).sum(), (allowed & ~stack.is_new).sum())
        shares = np.minimum(_ROWS_PER_TREE, _MAX_ROWS_PER_TREE / np.maximum(rows_of_side, 1))
        return Bag(allowed & draw_groups(twins, shares, rng), asked)

    training = Training(x, stack.y, len(stack.classes), twins)
    return grow_forest(training, (bag(*split) for split in splits), _shape(x), rng).held_out


def _shape(x: np.ndarray) -> TreeShape:
    wanted = math.ceil(_FEATURE_SHARE_PER_SPLIT * x.shape[1])
    return TreeShape(_ROWS_PER_LEAF, features_per_split=int(np.clip(wanted, 1, _MAX_FEATURES_PER_SPLIT)))
