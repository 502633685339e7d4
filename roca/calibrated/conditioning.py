"""Keep skew, outliers and copied rows from deciding the calibrated test."""

import numpy as np

_FENCE = 4.0
_LOG_OFFSETS = (10, 3, 1, 0.3, 0.1, 0.03, 0.01)


def tame(values: np.ndarray) -> np.ndarray:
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


def without_copies(x: np.ndarray, y: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, str | None]:
    """The rows to use, and what to tell the user about repeated ones.

    Copies make any labelling look learnable. But among few distinct values rows repeat by nature, and how often they
    do is P(X) itself. So repeats count once only where chance cannot have made them.
    """
    rows = len(y)
    keys = np.unique(np.ascontiguousarray(x + 0.0).view(f"V{x.shape[1] * x.itemsize}").ravel(), return_inverse=True)[1]
    _, first, repeats = np.unique(keys * (y.max() + 1) + y, return_index=True, return_counts=True)
    repeated = 1 - len(first) / rows
    if repeated < 0.05:
        return np.arange(rows), None
    values = [
        np.unique(x[:, sources == source][first], axis=0, return_counts=True)[1] for source in np.unique(sources)[:200]
    ]
    continuous = max(map(len, values)) > max(len(first) / 2, 20) and len(values) > 1
    log_collision = sum(np.log(((counts / len(first)) ** 2).sum()) for counts in values)
    sparse_and_all_repeated = np.log(len(first)) + log_collision < np.log(0.1) and (repeats == 1).sum() < 0.1 * rows
    if (continuous or sparse_and_all_repeated) and len(first) >= 20:
        return np.sort(first), f"{repeated:.0%} of the sampled rows are copies. The calibrated test counts each once."
    note = (
        f"{repeated:.0%} of the sampled rows repeat another row. With so few distinct values that can be natural, so "
        "they all count. If they are copies, remove them: copies make arbitrary labels look learnable."
    )
    return np.arange(rows), note if repeated > 0.3 else None
