"""Fit on the sample, and then score any row without a model that saw its label."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from roca.learning.ensemble import Ensemble, Predictions, fit_ensemble
from roca.learning.label_noise.judge import Judge, Scores, fit_judge
from roca.learning.label_noise.quick_score import QuickScore, measure_quick_score
from roca.learning.training import Training, group_copies
from roca.learning.users_model import GivenProbabilities, match_classes
from roca.runtime.seeding import stream
from roca.table.dataset import Dataset
from roca.table.encoding import Encoder
from roca.table.row_hashes import hash_rows, with_labels

# Rows are scored so many at a time, which keeps a thousand classes or landmarks within a few megabytes.
_ROWS_AT_A_TIME = 2048
# In standard errors.
_LEARNT_Z = 3.5


@dataclass(frozen=True)
class _Learners:
    """The learners, and the held-out scores of the rows that they saw."""

    ensemble: Ensemble
    # Sorted hashes of features and label together, so that a copy of a sampled row finds that row's scores too.
    keys: np.ndarray
    scores: Scores

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of the keys were seen, as a mask, and where those stand among the scores."""
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        was_seen = self.keys[found] == keys
        return was_seen, found[was_seen]


@dataclass(frozen=True)
class ErrorModel:
    encoder: Encoder
    predictor: _Learners | GivenProbabilities
    judge: Judge
    # Whether the features show each class at all: (classes,).
    is_learnt: np.ndarray
    quick_score: QuickScore

    @property
    def uses_given(self) -> bool:
        return isinstance(self.predictor, GivenProbabilities)

    def score(self, table: pa.Table, hashes: np.ndarray, y: np.ndarray) -> Scores:
        """`hashes` are the exact ones of the rows' features."""
        predictor = self.predictor
        if isinstance(predictor, GivenProbabilities):
            return _judge_rows(self.judge, {"given": predictor.read(table)}, y, self.is_learnt)

        was_seen, found = predictor.find(with_labels(hashes, y))
        x = self.encoder.encode_by_column(table)
        scores = Scores(np.empty(len(y)), np.empty(len(y), int))
        for rows in _pieces(len(y)):
            if not was_seen[rows].all():
                predictions = predictor.ensemble.predict(x[rows])
                piece = self.judge.score(predictions, y[rows], self.is_learnt)
                scores.error_probability[rows] = piece.error_probability
                scores.suggested[rows] = piece.suggested
        scores.error_probability[was_seen] = predictor.scores.error_probability[found]
        scores.suggested[was_seen] = predictor.scores.suggested[found]
        return scores


def fit_model(dataset: Dataset, seed: int, hidden: Collection[str] = (), may_use_given: bool = True) -> ErrorModel:
    """Fit on the training sample. The learners do not see the `hidden` columns."""
    rng = stream(seed, "label error model")
    table = dataset.training_sample
    classes = dataset.target.classes
    y = dataset.target.codes(table)
    has_more_rows = dataset.summary.rows > table.num_rows
    encoder = dataset.encoder.without(hidden).for_learners(table)
    given = match_classes(dataset.summary.columns_with("probability"), classes) if may_use_given else None
    predictor: _Learners | GivenProbabilities
    if given:
        predictor = given
        held_out: Predictions = {"given": given.read(table)}
        judge = fit_judge(held_out, y, rng, has_more_rows)
        is_learnt = learnt_classes(held_out, y)
    else:
        hashes = hash_rows(table, dataset.summary.features, is_exact=True)
        training = Training(encoder.encode_by_column(table), y, len(classes), group_copies(hashes))
        ensemble, held_out = fit_ensemble(training, rng)
        judge = fit_judge(held_out, y, rng, has_more_rows)
        is_learnt = learnt_classes(held_out, y)
        keys, first_rows = np.unique(with_labels(hashes, y), return_index=True)
        scores = _judge_rows(judge, held_out, y, is_learnt)
        of_keys = Scores(scores.error_probability[first_rows], scores.suggested[first_rows])
        predictor = _Learners(ensemble.only(judge.sources), keys, of_keys)
    return ErrorModel(encoder, predictor, judge, is_learnt, measure_quick_score(judge, held_out, y))


def learnt_classes(held_out: Predictions, y: np.ndarray) -> np.ndarray:
    """Whether some learner scores each class clearly higher on its own rows than on all: (classes,)."""
    clarity = []
    for predicted in held_out.values():
        classes = predicted.shape[1]
        counts = np.bincount(y, minlength=classes)
        excess = np.bincount(y, predicted[np.arange(len(y)), y], classes) - counts * predicted.mean(axis=0)
        clarity.append(excess > _LEARNT_Z * np.sqrt(counts * (1 - counts / len(y))) * predicted.std(axis=0))
    return np.any(clarity, axis=0)


def _judge_rows(judge: Judge, predictions: Predictions, y: np.ndarray, is_learnt: np.ndarray) -> Scores:
    pieces = [
        judge.score({name: predicted[rows] for name, predicted in predictions.items()}, y[rows], is_learnt)
        for rows in _pieces(len(y))
    ]
    return Scores(*(np.concatenate(column) for column in zip(*pieces, strict=True)))


def _pieces(rows: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_A_TIME) for start in range(0, rows, _ROWS_AT_A_TIME)]
