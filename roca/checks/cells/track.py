"""One column through the earlier deliveries and the new one."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from roca.study.movement import STEADY_DISTANCE, distance_under
from roca.study.order import are_scattered, serial_correlation
from roca.study.stack import StackedColumns
from roca.study.usual import Excess
from roca.table.arrays import is_categorical, is_missing, level_codes

# With fewer filled cells, a delivery says nothing of the column.
MIN_CELLS = 15
# In standard errors.
_BY_CHANCE = 1.3
_CHANCE_DISTANCE = 0.9
_SERIAL = 0.5
_SERIAL_CATEGORIES = 0.3
_LAST_GROUPS = 3
_MOSTLY_LABELLED = 0.5

# It learns from earlier values, and gives a function that marks values.
Learner = Callable[[np.ndarray], Callable[[np.ndarray], np.ndarray]]


@dataclass(frozen=True)
class Track:
    """Only filled cells count, so a column that starts to be filled has no history to break with."""

    name: str
    # Those of all stacked rows.
    values: np.ndarray
    # These are indices into `values`, for each earlier group and for the new delivery.
    earlier: list[np.ndarray]
    new: np.ndarray
    # They give the earlier rows the new delivery's class shares.
    weights: np.ndarray
    # Whether the new sample skips more rows than the earlier ones, so that its neighbours differ more.
    is_sparser: bool = False

    @classmethod
    def of(
        cls, name: str, values: np.ndarray, stack: StackedColumns, weights: np.ndarray, suspected: Collection[int]
    ) -> Self:
        """The deliveries at the `suspected` places have no say in what is usual."""
        counts = ~is_missing(values)
        # Earlier samples hold only labelled rows, which may differ from the others.
        if stack.is_labelled[stack.is_new].mean() >= _MOSTLY_LABELLED:
            counts &= stack.is_labelled
        if suspected:
            counts &= ~np.isin(stack.delivery, list(suspected))
        *earlier, new = (np.flatnonzero(group & counts) for group in stack.groups)
        return cls(name, values, [rows for rows in earlier if len(rows) >= MIN_CELLS], new, weights)

    @property
    def is_numeric(self) -> bool:
        return not is_categorical(self.values)

    @cached_property
    def old(self) -> np.ndarray:
        return np.concatenate(self.earlier)

    @cached_property
    def old_values(self) -> np.ndarray:
        return self.values[self.old]

    @cached_property
    def new_values(self) -> np.ndarray:
        return self.values[self.new]

    @cached_property
    def usual_serial_correlation(self) -> float:
        return float(np.median([serial_correlation(self.values[rows]) for rows in self.earlier[-_LAST_GROUPS:]]))

    @property
    def is_serial(self) -> bool:
        return self.usual_serial_correlation >= (_SERIAL if self.is_numeric else _SERIAL_CATEGORIES)

    @cached_property
    def _distances(self) -> np.ndarray:
        """How far each earlier group lies from the others, by Kolmogorov and Smirnov."""
        if len(self.earlier) < 2:
            return np.zeros(1)
        codes = level_codes(self.old_values)
        group = np.repeat(np.arange(len(self.earlier)), [len(rows) for rows in self.earlier])
        contrasts = (
            np.where(group == number, 1 / len(rows), -1 / (len(codes) - len(rows)))
            for number, rows in enumerate(self.earlier)
        )
        return np.array([distance_under(codes, contrast) for contrast in contrasts])

    @property
    def usual_distance(self) -> float:
        return float(self._distances.max())

    @property
    def is_steady(self) -> bool:
        """Whether the earlier deliveries were much alike in it. If not, a move of its bulk says little."""
        return self.usual_distance <= STEADY_DISTANCE

    @cached_property
    def restlessness(self) -> float:
        """Those distances, as a multiple of what chance gives. It is about 1 for random cuts of one table."""
        rows = np.array([len(each) for each in self.earlier])
        chance = _CHANCE_DISTANCE * np.sqrt(1 / rows + 1 / np.maximum(rows.sum() - rows, 1))
        return float(np.sqrt(np.mean(np.square(self._distances / chance))))

    @cached_property
    def is_settled(self) -> bool:
        """Whether the earlier deliveries show its values. One that mostly held a single value is only starting."""
        varied = [np.count_nonzero(own != _middle(own)) for own in (self.values[rows] for rows in self.earlier)]
        return bool(sum(varied) >= 2 * MIN_CELLS and np.count_nonzero(varied) > len(varied) / 2)

    @property
    def old_at_new_classes(self) -> np.ndarray:
        """Earlier rows, each as often as gives them the new delivery's class shares."""
        ends = np.cumsum(self.weights[self.old])
        return self.old[np.searchsorted(ends, np.linspace(0, ends[-1], len(ends)))] if ends[-1] else self.old

    def could_be_an_episode(self, marks: np.ndarray) -> bool:
        """Whether the marked new cells come in runs, in a column where the world does too."""
        return not are_scattered(marks[self.new]) and self.is_serial

    def without(self, is_left_out: np.ndarray) -> Self:
        earlier = [rows[~is_left_out[rows]] for rows in self.earlier]
        return replace(self, earlier=[rows for rows in earlier if len(rows)], new=self.new[~is_left_out[self.new]])

    def rests(self) -> list[np.ndarray]:
        """For each earlier group, the indices of the others. A single group stands for its own rest."""
        groups = self.earlier
        return [np.concatenate(groups[:place] + groups[place + 1 :] or groups) for place in range(len(groups))]

    def held_out_marks(self, learn: Learner, values: np.ndarray | None = None) -> np.ndarray:
        """Mark each group by what the other earlier ones teach. `values` may stand in for the column's own."""
        values = self.values if values is None else values
        marks = np.zeros(len(values), bool)
        for rows, rest in zip([*self.earlier, self.new], [*self.rests(), self.old], strict=True):
            marks[rows] = learn(values[rest])(values[rows])
        return marks

    def excess(self, marks: np.ndarray) -> Excess:
        """`marks` has one for each stacked row. What new class shares explain counts as usual."""
        mean = marks[self.old].mean()
        # The highest of several shares is partly chance, which the test of the new one allows for already.
        usual = max(mean, *(marks[rows].mean() - _BY_CHANCE * np.sqrt(mean / len(rows)) for rows in self.earlier))
        weights = self.weights[self.old]
        if weights.any():
            usual = max(usual, np.average(marks[self.old], weights=weights))
        return Excess(int(marks[self.new].sum()), len(self.new), float(usual), len(self.old))


def _middle(values: np.ndarray) -> object:
    return np.sort(values)[len(values) // 2]
