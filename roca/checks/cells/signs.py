"""The signs that make a cell implausible. Each marks cells, in a sample as in the scan, and says what was expected."""

import abc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roca.table.arrays import column_values
from roca.table.flag_list import Texts
from roca.table.ranges import Limits
from roca.table.values import as_categories, column_kind, parse_numbers
from roca.text import readable

# A float32 that was widened lies this far from its decimal, as a share of its size.
_FLOAT32_ERROR = 2e-7
_LEAST_ERROR = 1e-6
_SHOWN_DIGITS = 4


@dataclass(frozen=True)
class Cells:
    """Some rows, whose columns are turned into arrays only when a sign asks for them."""

    table: pa.Table
    _made: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)

    def numbers(self, name: str) -> np.ndarray:
        return self.remembered(name, "numeric", lambda: column_values(self.table, name, "numeric"))

    def categories(self, name: str) -> np.ndarray:
        return self.remembered(name, "categorical", lambda: column_values(self.table, name, "categorical"))

    def values(self, name: str, is_numeric: bool) -> np.ndarray:
        return self.numbers(name) if is_numeric else self.categories(name)

    def remembered(self, name: str, form: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        if (name, form) not in self._made:
            self._made[name, form] = make()
        return self._made[name, form]


@dataclass(frozen=True)
class Sign(abc.ABC):
    column: str
    reason: ClassVar[str]

    @abc.abstractmethod
    def marks(self, cells: Cells) -> np.ndarray:
        """A mask of the rows whose cell has this sign."""

    @abc.abstractmethod
    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        """What the cells of these rows should have held."""


@dataclass(frozen=True)
class Empty(Sign):
    reason = "empty"

    def marks(self, cells: Cells) -> np.ndarray:
        if column_kind(cells.table, self.column) == "number":
            return np.isnan(cells.numbers(self.column))
        return as_categories(cells.table, self.column).is_null().to_numpy(zero_copy_only=False)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return "a value"


@dataclass(frozen=True)
class NoNumber(Sign):
    reason = "not a number"

    def marks(self, cells: Cells) -> np.ndarray:
        words = pc.utf8_trim_whitespace(parse_numbers(cells.table, self.column).non_numbers)
        return pc.is_in(as_categories(cells.table, self.column), words).to_numpy(zero_copy_only=False)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return "a number"


@dataclass(frozen=True)
class Far(Sign):
    limits: Limits
    reason = "far outside the usual range"

    def marks(self, cells: Cells) -> np.ndarray:
        return self.limits.are_far(cells.numbers(self.column))

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return self.limits.text


@dataclass(frozen=True)
class Piled(Sign):
    value: float | str
    reason = "far more common than usual"

    def marks(self, cells: Cells) -> np.ndarray:
        return cells.values(self.column, not isinstance(self.value, str)) == self.value

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return "a real value"


@dataclass(frozen=True)
class OffGrid(Sign):
    step: float
    reason = "more digits than usual"

    def marks(self, cells: Cells) -> np.ndarray:
        numbers = cells.numbers(self.column)
        return ~are_on_grid(numbers, self.step) & ~np.isnan(numbers)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return "a whole number" if self.step == 1 else f"a multiple of {readable(self.step)}"


@dataclass(frozen=True)
class OffLevel(Sign):
    # Rising.
    levels: np.ndarray
    reason = "between the usual values"

    def marks(self, cells: Cells) -> np.ndarray:
        return are_between_levels(cells.numbers(self.column), self.levels)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return f"one of the {len(self.levels):,} usual values"


@dataclass(frozen=True)
class Rounded(Sign):
    step: float
    reason = "rounded"

    def marks(self, cells: Cells) -> np.ndarray:
        return are_on_grid(cells.numbers(self.column), self.step)

    def expected(self, cells: Cells, chosen: np.ndarray) -> Texts:
        return "more digits"


def are_on_grid(numbers: np.ndarray, step: float) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        steps = numbers / step
        return np.abs(steps - np.rint(steps)) <= _LEAST_ERROR + _FLOAT32_ERROR * np.abs(steps)


def are_between_levels(numbers: np.ndarray, levels: np.ndarray) -> np.ndarray:
    above = np.clip(np.searchsorted(levels, numbers), 1, len(levels) - 1)
    nearest = np.minimum(numbers - levels[above - 1], levels[above] - numbers)
    return nearest > _FLOAT32_ERROR * np.abs(numbers)


def about(numbers: np.ndarray, digits: int = _SHOWN_DIGITS) -> pa.Array:
    """The numbers as text, to so many digits."""
    return pa.array(np.char.mod(f"%.{digits}g", numbers).astype(float)).cast(pa.string())


def roughly(numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise("about", about(numbers), " ")
