"""The rows that the learners are fitted on, and what a learner gives back."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import scipy.sparse

# More rows alike than this repeat by nature, as in a table of a few yes-or-no columns, and are no copies of one row.
_MOST_COPIES = 5


@dataclass(frozen=True)
class Training:
    # float32: (rows, width).
    x: np.ndarray
    # Class codes, or floats: (rows,).
    y: np.ndarray
    # It is 1 for floats, so that a prediction is (rows, classes) either way.
    classes: int
    # Copies of a row share a group, and are held out together, since a copy repeats a wrong label too: (rows,).
    groups: np.ndarray

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def is_number(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def class_shares(self) -> np.ndarray:
        """For a number, its mean."""
        return self.y.mean(keepdims=True) if self.is_number else np.bincount(self.y, minlength=self.classes) / self.rows

    def outputs_by(self, groups: np.ndarray) -> scipy.sparse.csr_array:
        """Each group's sum of what a learner should predict: the classes' indicators, or the number."""
        values, columns = (self.y, np.zeros(self.rows, int)) if self.is_number else (np.ones(self.rows), self.y)
        return scipy.sparse.csr_array((values.astype(np.float32), (groups, columns)), (self.rows, self.classes))


class Learner(Protocol):
    def predict(self, x: np.ndarray) -> np.ndarray:
        """Rough class probabilities, which need not sum to 1, or a number: (rows, classes)."""


class Fitted(NamedTuple):
    learner: Learner
    # What `predict` would give for each training row, had its group been left out: (rows, classes).
    held_out: np.ndarray


def group_copies(hashes: np.ndarray) -> np.ndarray:
    """Number the groups in the order of their first rows, so that no draw depends on the columns' names."""
    _, first, distinct, copies = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    leader = np.where(copies[distinct] <= _MOST_COPIES, first[distinct], np.arange(len(hashes)))
    return np.unique(leader, return_inverse=True)[1]
