"""The rows that the learners are fitted on, and what a learner gives back."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

# More rows alike than this repeat by nature, as in a table of a few yes-or-no columns, and are no copies of one row.
_MOST_COPIES = 5


@dataclass(frozen=True)
class Training:
    # float32: (rows, width).
    x: np.ndarray
    # Class codes: (rows,).
    y: np.ndarray
    classes: int
    # Copies of a row share a group, and are held out together, since a copy repeats a wrong label too: (rows,).
    groups: np.ndarray

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def class_shares(self) -> np.ndarray:
        return np.bincount(self.y, minlength=self.classes) / self.rows


class Learner(Protocol):
    def predict(self, x: np.ndarray) -> np.ndarray:
        """Rough class probabilities, which need not sum to 1: (rows, classes)."""


class Fitted(NamedTuple):
    learner: Learner
    # What `predict` would give for each training row, had its group been left out: (rows, classes).
    held_out: np.ndarray


def group_copies(hashes: np.ndarray) -> np.ndarray:
    """Number the groups in the order of their first rows, so that no draw depends on the columns' names."""
    _, first, distinct, copies = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    leader = np.where(copies[distinct] <= _MOST_COPIES, first[distinct], np.arange(len(hashes)))
    return np.unique(leader, return_inverse=True)[1]
