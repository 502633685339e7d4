"""Each item's class, from answers whose labellers err in their own ways (Dawid and Skene 1979).

Most labellers give too few answers to show a whole table of confusions. So each one's is drawn towards a simpler one,
which has their own share of right answers and the whole crowd's way of being wrong.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from roca.crowd.answers import Answers

_MAX_ITERATIONS = 50
_TOLERANCE = 1e-3
# The simpler table counts as so many answers for each class, and the crowd's accuracy as so many for each labeller.
_TABLE_PRIOR = 2.0
_ACCURACY_PRIOR = 3.0
_SMOOTHING = 0.5
# Each class counts as having so many more items, so that none dies out in a small table.
_PRIOR_ITEMS = 2.0
# The correlation of two labellers' errors on one item. It tempers the probabilities, and changes no label.
_SHARED_ERROR = 0.5
_TINY = 1e-9


@dataclass(frozen=True)
class Consensus:
    # (items, classes).
    probabilities: np.ndarray
    # Each labeller's share of right answers. It is NaN for one whose answers nothing can be held against.
    accuracy: np.ndarray
    # False where no item has two answers and there are no features. The probabilities then only repeat the answers.
    is_measured: bool = True

    @property
    def y(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    def probability_of(self, y: np.ndarray) -> np.ndarray:
        """That each item has this class."""
        return self.probabilities[np.arange(len(y)), y].astype(float) if self.is_measured else np.full(len(y), np.nan)


def fit_consensus(answers: Answers, by_features: np.ndarray | None = None) -> Consensus:
    """`by_features` is what a model that has not seen an item's answers says of its class: (items, classes)."""
    # An item's only answer would seem right, and so flatter its labeller.
    teaches = answers.has_rival | (by_features is not None)
    crowd = _Crowd(answers, teaches)
    probabilities = crowd.sum_by_item(np.eye(answers.classes, dtype=np.float32)[answers.y])
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    if not teaches.any():
        return Consensus(probabilities, np.full(answers.labellers, np.nan), is_measured=False)
    for _ in range(_MAX_ITERATIONS):
        evidence = crowd.log_likelihoods(probabilities[answers.item])
        shares = (probabilities.sum(axis=0) + _PRIOR_ITEMS) / (answers.items + _PRIOR_ITEMS * answers.classes)
        prior = shares if by_features is None else by_features
        logits = np.log(prior + _TINY) + crowd.sum_by_item(evidence)
        before = probabilities
        probabilities = scipy.special.softmax(logits, axis=1)
        if np.abs(probabilities - before).max() < _TOLERANCE:
            break
    is_rated = np.isin(np.arange(answers.labellers), answers.labeller[teaches])
    accuracy = np.where(is_rated, crowd.accuracy(probabilities[answers.item])[1:], np.nan)
    # An item that misleads one labeller misleads others too, so further answers prove less than they seem to.
    voices = np.bincount(answers.item, answers.weights)
    return Consensus(scipy.special.softmax(logits / (1 + _SHARED_ERROR * (voices[:, None] - 1)), axis=1), accuracy)


class _Crowd:
    """The answers that name no labeller count as those of one more, who comes first."""

    def __init__(self, answers: Answers, teaches: np.ndarray) -> None:
        self._answers = answers
        self._labeller = answers.labeller + 1
        # Only the pairs of a labeller and a class that occur are held, so many of both cost no memory.
        _, self._pair = np.unique(self._labeller * answers.classes + answers.y, return_inverse=True)
        lessons = answers.weights * teaches
        self._by_item = _summing(answers.item, answers.items, answers.weights)
        self._by_labeller = _summing(self._labeller, answers.labellers + 1, lessons)
        self._by_class = _summing(answers.y, answers.classes, lessons)
        self._by_pair = _summing(self._pair, self._pair.max() + 1, lessons)

    def sum_by_item(self, values: np.ndarray) -> np.ndarray:
        return self._by_item @ values

    def accuracy(self, truth: np.ndarray) -> np.ndarray:
        """`truth` has the probabilities of each answer's item: (answers, classes)."""
        right = self._by_labeller @ truth[np.arange(len(truth)), self._answers.y]
        given = self._by_labeller.sum(axis=1)
        overall = (right.sum() + _SMOOTHING) / (given.sum() + 2 * _SMOOTHING)
        return (right + _ACCURACY_PRIOR * overall) / (given + _ACCURACY_PRIOR)

    def log_likelihoods(self, truth: np.ndarray) -> np.ndarray:
        """Of each answer, if its item had each class: (answers, classes)."""
        y = self._answers.y
        # The rows are the answers, and the columns the true classes.
        mistakes = self._by_class @ truth + _SMOOTHING
        np.fill_diagonal(mistakes, 0)
        mistakes /= np.maximum(mistakes.sum(axis=0), _TINY)
        accuracy = self.accuracy(truth)[self._labeller]
        simpler = (1 - accuracy[:, None]) * mistakes[y]
        simpler[np.arange(len(y)), y] = accuracy
        own = (self._by_pair @ truth)[self._pair]
        seen = (self._by_labeller @ truth)[self._labeller]
        return np.log((own + _TABLE_PRIOR * simpler) / (seen + _TABLE_PRIOR) + _TINY).astype(np.float32)


def _summing(groups: np.ndarray, count: int, weights: np.ndarray) -> scipy.sparse.csr_array:
    """The matrix that adds up the answers' values within each group."""
    return scipy.sparse.csr_array((weights.astype(np.float32), (groups, np.arange(len(groups)))), (count, len(groups)))
