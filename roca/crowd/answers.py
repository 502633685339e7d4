"""Who gave which item which class."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

# The code of an answer that names no labeller.
NOBODY = -1


@dataclass(frozen=True)
class Answers:
    """Each array has one code for each answer. Every item has an answer."""

    item: np.ndarray
    labeller: np.ndarray
    y: np.ndarray
    items: int
    labellers: int
    classes: int

    @cached_property
    def votes(self) -> np.ndarray:
        """How often each item was given each class: (items, classes)."""
        counts = np.bincount(self.item * self.classes + self.y, minlength=self.items * self.classes)
        return counts.reshape(self.items, self.classes)

    @cached_property
    def by_labeller(self) -> np.ndarray:
        return np.bincount(self.labeller[self.labeller != NOBODY], minlength=self.labellers)

    @cached_property
    def has_rival(self) -> np.ndarray:
        """Whether someone else answered each answer's item too."""
        return np.bincount(self.item, self.weights)[self.item] > 1.5

    @cached_property
    def weights(self) -> np.ndarray:
        """Someone who answers an item twice has one say in it."""
        _, voice, repeats = np.unique(self._voices, return_inverse=True, return_counts=True)
        return 1 / repeats[voice]

    @property
    def first_of_each_voice(self) -> np.ndarray:
        """Where each labeller's first answer for an item stands."""
        return np.unique(self._voices, return_index=True)[1]

    def without_repeats(self) -> Self:
        first = self.first_of_each_voice
        return replace(self, item=self.item[first], labeller=self.labeller[first], y=self.y[first])

    @property
    def _voices(self) -> np.ndarray:
        """Equal for the answers of one labeller for one item."""
        return np.where(
            self.labeller == NOBODY, -1 - np.arange(len(self.y)), self.item * self.labellers + self.labeller
        )
