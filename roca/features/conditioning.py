"""Keep skew and outliers in a numeric column from deciding a test."""

import numpy as np

_FENCE = 4.0
_LOG_OFFSETS = (10, 3, 1, 0.3, 0.1, 0.03, 0.01)


def robust_standardise(values: np.ndarray) -> np.ndarray:
    """Standardise a numeric column, after pulling in a long tail and any extreme outliers. It never sees the labels."""
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    if high > low:
        reach = 50 * (high - low)
        values = (np.clip(values, middle - reach, middle + reach) - middle) / (high - low)
    values = _symmetrised(_standard(values))
    # Repeated, because outliers inflate the deviation that they are measured in.
    for _ in range(8):
        values = _standard(values)
        if np.abs(values).max() <= _FENCE:
            break
        values = np.clip(values, -_FENCE, _FENCE)
    return values


def _standard(values: np.ndarray) -> np.ndarray:
    spread = np.ptp(values)
    scaled = (values - values.min()) / spread if spread else np.zeros(len(values))
    return (scaled - scaled.mean()) / (scaled.std() or 1)


def _symmetrised(values: np.ndarray) -> np.ndarray:
    """A shifted logarithm where one tail is long. Two long tails stay: squeezing both would carve out clusters."""
    bulk = np.quantile(values, np.linspace(0.02, 0.98, 97))
    skew = _skew(bulk)
    if abs(skew) < 0.8 or len(np.unique(values)) < 10:
        return values
    side = np.sign(skew)
    floor = (side * bulk).min()
    lifted = side * bulk - floor
    scale = np.median(lifted[lifted > 0])
    offset = scale * min(_LOG_OFFSETS, key=lambda share: abs(_skew(np.log(lifted + share * scale))))
    return side * np.log(np.maximum(side * values - floor, -offset / 2) + offset)


def _skew(values: np.ndarray) -> float:
    return float((_standard(values) ** 3).mean())
