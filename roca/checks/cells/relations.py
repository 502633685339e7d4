"""Predict each cell from the rest of its row and the label.

Numbers become normal scores and categories indicators. One inverse covariance then gives every column's regression on
all the others.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from roca.checks.cells.scores import NormalScores
from roca.checks.cells.signs import Cells
from roca.checks.cells.track import Track
from roca.table.ranges import Limits

_MAX_LEVELS = 16
_MAX_SCORE = 4.5
# The ridge counts as so many rows, and as this share of all.
_RIDGE_ROWS = 2
_RIDGE_SHARE = 1e-5
_TINY = 1e-6


@dataclass(frozen=True)
class NumberTerm:
    name: str
    scores: NormalScores
    limits: Limits
    is_numeric = True
    width = 1

    def is_exempt(self, values: np.ndarray) -> np.ndarray:
        return np.isin(values, self.limits.codes)

    def is_usable(self, values: np.ndarray) -> np.ndarray:
        return ~np.isnan(values) & ~self.limits.are_far(values) & ~np.isin(values, self.limits.codes)

    def encode(self, values: np.ndarray) -> np.ndarray:
        scores = np.clip(self.scores.score(values), -_MAX_SCORE, _MAX_SCORE)
        return np.where(self.is_usable(values), scores, 0)[:, None].astype(np.float32)


@dataclass(frozen=True)
class CategoryTerm:
    name: str
    # All known values, commonest first. The rare ones share the last indicator.
    levels: pd.Index
    shares: np.ndarray
    is_numeric = False

    @classmethod
    def of(cls, track: Track) -> Self:
        counts = pd.Series(track.old_values, dtype=object).value_counts()
        shares = np.bincount(np.minimum(np.arange(len(counts)), _MAX_LEVELS), counts) / counts.sum()
        return cls(track.name, pd.Index(counts.index, dtype=object), shares)

    @property
    def width(self) -> int:
        return len(self.shares)

    def codes(self, values: np.ndarray) -> np.ndarray:
        """Each value's indicator, or -1 for a gap or a stranger."""
        return np.minimum(self.levels.get_indexer(values), _MAX_LEVELS)

    def is_exempt(self, values: np.ndarray) -> np.ndarray:
        return self.codes(values) < 0

    def is_usable(self, values: np.ndarray) -> np.ndarray:
        return self.codes(values) >= 0

    def encode(self, values: np.ndarray) -> np.ndarray:
        centred = np.vstack([np.eye(self.width) - self.shares, np.zeros(self.width)])
        return centred.astype(np.float32)[self.codes(values)]


Term = NumberTerm | CategoryTerm


@dataclass(frozen=True)
class Predictor:
    """One column's regression, as the scan applies it."""

    terms: Sequence[Term]
    # Each is (the term's width, the predicted column's width).
    weights: Sequence[np.ndarray]
    intercept: np.ndarray

    def predict(self, cells: Cells) -> np.ndarray:
        predicted = np.tile(self.intercept, (cells.table.num_rows, 1))
        for term, weights in zip(self.terms, self.weights, strict=True):
            predicted += _encoded(cells, term) @ weights
        return predicted


def _encoded(cells: Cells, term: Term) -> np.ndarray:
    return cells.remembered(term.name, "encoded", lambda: term.encode(cells.values(term.name, term.is_numeric)))


class Relations:
    """No earlier group is predicted by a model that has seen it, so its errors show what is usual."""

    def __init__(self, terms: Sequence[Term], tracks: Mapping[str, Track], groups: Sequence[np.ndarray]) -> None:
        self.terms = {term.name: term for term in terms}
        self._groups = [np.flatnonzero(group) for group in groups]
        pieces = [_encoded_track(term, tracks[term.name]) for term in terms]
        self._x = np.hstack([*pieces, np.ones((len(groups[0]), 1), np.float32)])
        starts = np.cumsum([0, *(term.width for term in terms)])
        self._columns = {
            term.name: np.arange(start, start + term.width) for term, start in zip(terms, starts, strict=False)
        }
        grams = [(self._x[rows].T @ self._x[rows]).astype(float) for rows in self._groups[:-1]]
        total = np.sum(grams, axis=0)
        # The last is that of all earlier rows, by which the new ones are predicted.
        self._grams = [*(total - gram for gram in grams), total]

    def encoded(self, name: str) -> np.ndarray:
        return self._x[:, self._columns[name]]

    def predict(self, names: Sequence[str], without: Collection[str]) -> dict[str, np.ndarray]:
        """Each of the named columns from all others but those to do `without`: (rows, its width)."""
        predicted = np.empty((len(self._x), sum(self.terms[name].width for name in names)), np.float32)
        for rows, gram in zip(self._groups, self._grams, strict=True):
            predicted[rows] = self._x[rows] @ self._weights(gram, names, without)
        ends = np.cumsum([self.terms[name].width for name in names])
        return dict(zip(names, np.split(predicted, ends[:-1], axis=1), strict=True))

    def predictor(self, name: str, without: Collection[str]) -> Predictor:
        weights = self._weights(self._grams[-1], [name], without)
        terms = [term for term in self.terms.values() if term.name != name and term.name not in without]
        return Predictor(terms, [weights[self._columns[term.name]] for term in terms], weights[-1])

    def _weights(self, gram: np.ndarray, names: Sequence[str], without: Collection[str]) -> np.ndarray:
        used = [columns for name, columns in self._columns.items() if name not in without]
        kept = np.concatenate([*used, [len(gram) - 1]])
        rows = max(gram[-1, -1], 1)
        ridge = (_RIDGE_ROWS + _RIDGE_SHARE * rows) * np.minimum(gram.diagonal() / rows, 1) + _TINY * rows
        precision = np.zeros_like(gram)
        precision[np.ix_(kept, kept)] = np.linalg.inv((gram + np.diag(ridge))[np.ix_(kept, kept)])
        blocks = []
        for name in names:
            own = self._columns[name]
            if name in without:
                weights = precision @ gram[:, own]
            else:
                weights = -precision[:, own] @ np.linalg.inv(precision[own[:, None], own])
                weights[own] = 0
            blocks.append(weights)
        return np.hstack(blocks).astype(np.float32)


def _encoded_track(term: Term, track: Track) -> np.ndarray:
    """Cells that do not count for the track are taken for gaps."""
    encoded = np.zeros((len(track.values), term.width), np.float32)
    rows = np.concatenate([track.old, track.new])
    encoded[rows] = term.encode(track.values[rows])
    return encoded
