"""Fit on the sample, and then score any row without a model that saw its label."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from roca.label_errors.given import GivenProbabilities, match_classes
from roca.label_errors.inputs import InputEncoder, Inputs
from roca.label_errors.judge import Judge, Scores, fit_judge
from roca.label_errors.quick_score import measure_quick_score
from roca.label_errors.result import QuickScore
from roca.learning.ensemble import Ensemble, Predictions, fit_ensemble
from roca.learning.training import Training, group_copies
from roca.runtime.seeding import stream
from roca.table.dataset import Dataset
from roca.table.row_hashes import with_labels

# Rows are scored so many at a time, which keeps a thousand classes or landmarks within a few megabytes.
_ROWS_AT_A_TIME = 2048
# In standard errors.
_LEARNT_Z = 3.5


@dataclass(frozen=True)
class Sample:
    """What fitting needs of a data set."""

    table: pa.Table
    y: np.ndarray
    classes: int
    encoder: InputEncoder
    given: GivenProbabilities | None
    has_more_rows: bool

    @classmethod
    def of(cls, dataset: Dataset, hidden: Collection[str] = ()) -> "Sample":
        """The learners do not get to see the `hidden` columns."""
        table = dataset.training_sample
        classes = dataset.labelling.classes
        return cls(
            table=table,
            y=dataset.labelling.codes(table),
            classes=len(classes),
            encoder=InputEncoder.fit(dataset.encoder.columns, table, dataset.embedded_column, hidden),
            given=match_classes(dataset.summary.columns_with("probability"), classes),
            has_more_rows=dataset.summary.rows > table.num_rows,
        )


@dataclass(frozen=True)
class _Learnt:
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
    encoder: InputEncoder
    predictor: _Learnt | GivenProbabilities
    judge: Judge
    # Whether the features show each class at all: (classes,).
    is_learnt: np.ndarray
    quick_score: QuickScore

    @property
    def uses_given(self) -> bool:
        return isinstance(self.predictor, GivenProbabilities)

    def score(self, table: pa.Table, inputs: Inputs, y: np.ndarray) -> Scores:
        """`inputs` is the table as `encoder` gives it."""
        predictor = self.predictor
        if isinstance(predictor, GivenProbabilities):
            return _judge_rows(self.judge, {"given": predictor.read(table)}, y, self.is_learnt)

        was_seen, found = predictor.find(with_labels(inputs.hashes, y))
        scores = Scores(np.empty(len(y)), np.empty(len(y), int))
        for rows in _pieces(len(y)):
            if not was_seen[rows].all():
                predictions = predictor.ensemble.predict(inputs.x[rows])
                piece = self.judge.score(predictions, y[rows], self.is_learnt)
                scores.error_probability[rows] = piece.error_probability
                scores.suggested[rows] = piece.suggested
        scores.error_probability[was_seen] = predictor.scores.error_probability[found]
        scores.suggested[was_seen] = predictor.scores.suggested[found]
        return scores


def fit_model(sample: Sample, seed: int) -> ErrorModel:
    rng = stream(seed, "label error model")
    y = sample.y
    predictor: _Learnt | GivenProbabilities
    if sample.given:
        predictor = sample.given
        held_out: Predictions = {"given": sample.given.read(sample.table)}
        judge = fit_judge(held_out, y, rng, sample.has_more_rows)
        is_learnt = _learnt_classes(held_out, y)
    else:
        inputs = sample.encoder.encode(sample.table)
        ensemble, held_out = fit_ensemble(Training(inputs.x, y, sample.classes, group_copies(inputs.hashes)), rng)
        judge = fit_judge(held_out, y, rng, sample.has_more_rows)
        is_learnt = _learnt_classes(held_out, y)
        keys, first_rows = np.unique(with_labels(inputs.hashes, y), return_index=True)
        scores = _judge_rows(judge, held_out, y, is_learnt)
        of_keys = Scores(scores.error_probability[first_rows], scores.suggested[first_rows])
        predictor = _Learnt(ensemble.only(judge.sources), keys, of_keys)
    quick_score = measure_quick_score(judge, held_out, y)
    return ErrorModel(sample.encoder, predictor, judge, is_learnt, quick_score)


def _learnt_classes(held_out: Predictions, y: np.ndarray) -> np.ndarray:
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
