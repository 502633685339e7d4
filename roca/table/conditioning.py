"""Keep skew and outliers in a numeric column from deciding a test."""

import numpy as np
from numpy.typing import ArrayLike

# Values are first clipped to this many times the bulk's range, so that a wild one cannot flatten all the rest.
_WILDEST_RANGES = 50
# In the end, values are clipped to this many standard deviations.
_FENCE = 4.0
_MAX_CLIPPING_ROUNDS = 8
# The percentiles 2 to 98. Skew is measured on them, so that a few outliers do not count as a tail.
_BULK_QUANTILES = np.linspace(0.02, 0.98, 97)
# A column is left without a logarithm if it is less skewed than this, or has too few values to have a tail.
_MIN_SKEW = 0.8
_MIN_DISTINCT_VALUES = 10
# The offsets tried in log(value + offset), as multiples of the median value. Smaller ones bend more.
_LOG_OFFSETS = (10, 3, 1, 0.3, 0.1, 0.03, 0.01)


def quantiles(values: np.ndarray, levels: ArrayLike) -> np.ndarray:
    """As `np.quantile`, which takes ten times as long on a column of a sample."""
    ordered = np.sort(values)
    places = np.asarray(levels) * (len(ordered) - 1)
    below = places.astype(int)
    above = np.minimum(below + 1, len(ordered) - 1)
    return ordered[below] + (places - below) * (ordered[above] - ordered[below])


def robust_standardise(values: np.ndarray) -> np.ndarray:
    """Standardise a numeric column, after pulling in a long tail and any extreme outliers. It never sees the labels."""
    values = _clip_wild_values(values)
    values = _log_if_skewed(_standardise(values))
    # Repeated, because outliers inflate the deviation that they are measured in.
    for _ in range(_MAX_CLIPPING_ROUNDS):
        values = _standardise(values)
        if np.abs(values).max() <= _FENCE:
            break
        values = np.clip(values, -_FENCE, _FENCE)
    return values


def _clip_wild_values(values: np.ndarray) -> np.ndarray:
    """Clip what lies far outside the middle 80% of the values, and rescale to the range of that bulk."""
    low, median, high = quantiles(values, [0.1, 0.5, 0.9])
    if high > low:
        bulk_range = high - low
        reach = _WILDEST_RANGES * bulk_range
        return (np.clip(values, median - reach, median + reach) - median) / bulk_range
    return values


def _standardise(values: np.ndarray) -> np.ndarray:
    """Shift and scale to mean 0 and deviation 1. A constant column becomes zeros."""
    value_range = np.ptp(values)
    if value_range == 0:
        return np.zeros(len(values))
    # Between 0 and 1, the squares cannot overflow.
    scaled = (values - values.min()) / value_range
    return (scaled - scaled.mean()) / scaled.std()


def _log_if_skewed(values: np.ndarray) -> np.ndarray:
    """Take a shifted logarithm where one tail is long.

    Two long tails stay: squeezing both would carve out clusters.
    """
    bulk = quantiles(values, _BULK_QUANTILES)
    skew = _skew(bulk)
    if abs(skew) < _MIN_SKEW or len(np.unique(values)) < _MIN_DISTINCT_VALUES:
        return values
    # Multiplying by the sign mirrors a long left tail to the right, and afterwards back again.
    sign = np.sign(skew)
    floor = (sign * bulk).min()
    offset = _least_skewed_offset(sign * bulk - floor)
    # The few values under the bulk's floor must stay inside the logarithm's domain.
    above_floor = np.maximum(sign * values - floor, -offset / 2)
    return sign * np.log(above_floor + offset)


def _least_skewed_offset(values: np.ndarray) -> float:
    """The offset that makes log(values + offset) most symmetric, for values that start at zero."""
    median = np.median(values[values > 0])
    offsets = [multiple * median for multiple in _LOG_OFFSETS]
    return min(offsets, key=lambda offset: abs(_skew(np.log(values + offset))))


def _skew(values: np.ndarray) -> float:
    """The third standardised moment. Unlike scipy's, it is 0 for constant values."""
    return float((_standardise(values) ** 3).mean())
