"""Which rows are checked, in which order.

All that is drawn is fixed before the first answer: the strata, the order of every row, and the sizes at which the
sample may be judged. The ranking only decides how many rows each stratum gives, so a bad one costs width, never truth.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roca.errors import InputError

_MIN_ROWS = 20
_MAX_STRATA = 8
_ROWS_PER_STRATUM = 10
# This share of the sample is spread evenly, whatever the ranking says.
_EVENLY = 0.5
# Any row may be wrong in a way that no model sees.
_UNSEEN_ERRORS = 0.03
# The chance that the first interval misses, and that any later one does. Each later round has a share of what is left.
_FIRST_RISK = 0.04
_LATER_RISK = 0.01
_SHARE_OF_RISK_LEFT = 0.4


@dataclass(frozen=True)
class Design:
    # The stratum of each row of the pool, in the order in which they are checked.
    strata: np.ndarray
    first_rows: int
    # The rows of the delivery, of which the pool is a uniform sample or all.
    population: int

    @classmethod
    def draw(
        cls, error_probability: np.ndarray, rows: int, population: int, rng: np.random.Generator
    ) -> tuple[Self, np.ndarray]:
        """Also gives the order, as indices into the pool. A row without a probability counts as likely wrong."""
        check_size(rows)
        pool = len(error_probability)
        rows = min(rows, pool)
        shuffled = rng.permutation(pool)
        probability = np.clip(np.nan_to_num(error_probability[shuffled], nan=0.5), 0, 1)
        count = int(np.clip(rows // _ROWS_PER_STRATUM, 1, _MAX_STRATA))
        strata = np.empty(pool, int)
        strata[np.argsort(probability, kind="stable")] = np.arange(pool) * count // pool
        # Each stratum gives rows at its own pace, so that the first so many hold the right number of each.
        turns = np.empty(pool)
        for stratum, share in enumerate(_shares(probability, strata)):
            # The first shuffle has settled ties between strata, so it is no longer random within one.
            turns[strata == stratum] = (rng.permutation(np.count_nonzero(strata == stratum)) + 0.5) / share
        rounds = np.split(np.argsort(turns, kind="stable"), _sizes(rows, pool)[:-1])
        order = np.concatenate([rng.permutation(own) for own in rounds])
        return cls(strata[order], rows, population), shuffled[order]

    @property
    def sizes(self) -> list[int]:
        """The rows that have been checked by the end of each round."""
        return _sizes(self.first_rows, len(self.strata))

    def risk(self, size: int) -> float:
        """The chance that the interval at this size misses. Those of all sizes add up to at most 5%."""
        number = self.sizes.index(size)
        return _LATER_RISK * _SHARE_OF_RISK_LEFT * (1 - _SHARE_OF_RISK_LEFT) ** (number - 1) if number else _FIRST_RISK

    def size_covering(self, rows: int) -> int:
        """The end of the first round by which so many rows are checked, or of the last."""
        return next((size for size in self.sizes if size >= rows), len(self.strata))


def check_size(rows: int) -> None:
    if rows < _MIN_ROWS:
        raise InputError(f"A re-check needs at least {_MIN_ROWS} rows, not {rows}.")


def _sizes(first: int, pool: int) -> list[int]:
    sizes = [first]
    while sizes[-1] < pool:
        sizes.append(min(2 * sizes[-1], pool))
    return sizes


def _shares(probability: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Neyman's rule gives a stratum rows in proportion to the spread of its outcomes."""
    rates = np.bincount(strata, probability) / np.bincount(strata)
    rates = _UNSEEN_ERRORS + (1 - 2 * _UNSEEN_ERRORS) * rates
    spreads = np.sqrt(rates * (1 - rates))
    return _EVENLY / len(rates) + (1 - _EVENLY) * spreads / spreads.sum()
