"""A share and its interval, from a stratified sample that was drawn without replacement.

The interval is a binomial one at the sample's effective size (Korn and Graubard 1998).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from roca.settings import Interval

RISK = 0.05
# A stratum in which no wrong label was found may hold some, so each is given this many of either outcome.
_PRIOR_ROWS = 0.25
# With fewer events than this, Jeffreys' interval is too short (Brown, Cai and DasGupta 2001).
_FEW_EVENTS = 3.0
# Beyond this share of errors, a stratum varies no more.
_MOST_HIDDEN = 0.5
_TINY = 1e-9


@dataclass(frozen=True)
class Counts:
    """Each array has one entry for each stratum."""

    rows: np.ndarray
    checked: np.ndarray
    wrong: np.ndarray
    # If it is larger than the strata together, those are a uniform sample of it.
    population: int

    @classmethod
    def uniform(cls, wrong: int, checked: int, population: int) -> Self:
        return cls(np.array([population]), np.array([checked]), np.array([wrong]), population)

    @property
    def rate(self) -> float:
        return float(self.rows @ (self.wrong / self.checked) / self.rows.sum())

    def interval(self, risk: float) -> Interval:
        # What was seen is certain, and once all rows are checked nothing else is left.
        least = float(self.wrong.sum() / self.population)
        most = float(1 - (self.checked - self.wrong).sum() / self.population)
        if self.checked.sum() == self.population:
            return least, least
        rates = (self.wrong + _PRIOR_ROWS) / (self.checked + 2 * _PRIOR_ROWS)
        low, high = binomial_interval(self.rate, self._effective_size(rates), risk)
        # Were the rate at the upper end, the further errors could lie in the strata that seem clean and gave few rows.
        hidden = min((high - self.rate) / max(1 - self.rate, _TINY), _MOST_HIDDEN)
        size = self._effective_size(rates + hidden * (1 - rates))
        high = max(high, binomial_interval(self.rate, size, risk)[1])
        return max(low, least), min(high, most)

    def _effective_size(self, rates: np.ndarray) -> float:
        pool = self.rows.sum()
        weights = self.rows / pool
        spread = (weights @ rates) * (1 - weights @ rates)
        unchecked = 1 - self.checked / self.rows
        variance = np.square(weights) @ (unchecked * rates * (1 - rates) / np.maximum(self.checked - 1, 1))
        return float(spread / (variance + spread * (1 / pool - 1 / self.population)))


def binomial_interval(rate: float, size: float, risk: float = RISK) -> Interval:
    wrong = min(rate, 1) * size
    return _lower_bound(wrong, size, risk), 1 - _lower_bound(size - wrong, size, risk)


def _lower_bound(events: float, size: float, risk: float) -> float:
    """Jeffreys' bound, which passes into Clopper and Pearson's where either outcome is rare."""
    prior = 0.5 * min(events, size - events, _FEW_EVENTS) / _FEW_EVENTS
    return float(scipy.special.betaincinv(events + prior, size - events + 1 - prior, risk / 2)) if events > 0 else 0.0
