"""The mean, deviation and range of numbers, in a form that merges across parts and cannot overflow."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Moments:
    """A summary of some numbers. Adding two gives the summary of all their numbers. The default stands for none."""

    count: int = 0
    mean: float = 0.0
    # The population standard deviation.
    deviation: float = 0.0
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Moments":
        """Summarise the numbers that are not NaN."""
        absent = np.isnan(numbers)
        present = numbers[~absent] if absent.any() else numbers
        if not len(present):
            return cls()
        low = float(present.min())
        high = float(present.max())
        unit = _unit(low, high)
        scaled = present / unit
        mean = scaled.mean()
        scaled -= mean
        deviation = math.sqrt(scaled @ scaled / len(present))
        return cls(count=len(present), mean=mean * unit, deviation=deviation * unit, low=low, high=high)

    def __add__(self, other: "Moments") -> "Moments":
        if not self.count:
            return other
        if not other.count:
            return self
        count = self.count + other.count
        low = min(self.low, other.low)
        high = max(self.high, other.high)
        unit = _unit(low, high)
        other_share = other.count / count
        own_share = 1 - other_share
        mean_difference = other.mean / unit - self.mean / unit
        mean = self.mean / unit + other_share * mean_difference
        # The law of total variance.
        within = own_share * (self.deviation / unit) ** 2 + other_share * (other.deviation / unit) ** 2
        between = other_share * own_share * mean_difference**2
        deviation = math.sqrt(within + between)
        return Moments(count=count, mean=mean * unit, deviation=deviation * unit, low=low, high=high)

    @property
    def unit(self) -> float:
        """A power of two that keeps the numbers' magnitudes under 2 when they are divided by it."""
        return _unit(self.low, self.high)


def _unit(low: float, high: float) -> float:
    """A power of two near the largest magnitude. Dividing by it is exact, and keeps squares from overflowing."""
    _, exponent = math.frexp(max(abs(low), abs(high)))
    return math.ldexp(1.0, exponent - 1)
