"""Which columns moved most, and which categories came or went."""

import numpy as np

from roca.shift.pooled import Pooled
from roca.shift.result import Moved

_SHOWN = 8
# A value seen fewer times may be absent from the other sample by chance.
_EXPECTED = 7


def moved_columns(pooled: Pooled, old_weights: np.ndarray) -> list[Moved]:
    """The columns that differ beyond chance, with the reference's rows weighted as given."""
    is_new, weights = pooled.is_new, old_weights / old_weights.sum()
    # Summed over any set of rows, this is that set's share of the new batch less its share of the reference.
    signed = np.empty(len(is_new))
    signed[is_new], signed[~is_new] = 1 / is_new.sum(), -weights
    noise = np.sqrt(signed @ signed)
    moved = []
    for name, values in pooled.columns.items():
        if values.ndim == 2:
            continue
        levels, codes = np.unique(values, return_inverse=True)
        gains = np.bincount(codes, signed)
        if values.dtype == object:
            size, chance = np.abs(gains).sum() / 2, noise * (1 + 0.5 * np.sqrt(len(levels)))
            detail = f"{levels[np.abs(gains).argmax()]!r}: {100 * gains[np.abs(gains).argmax()]:+.0f} points"
        else:
            size, chance = np.abs(gains.cumsum()).max(), 1.8 * noise
            detail = _numeric_detail(values[~is_new], weights, values[is_new])
        if size > chance:
            moved.append(Moved(name=name, size=size, detail=detail))
    return sorted(moved, key=lambda column: -column.size)[:_SHOWN]


def _numeric_detail(old: np.ndarray, weights: np.ndarray, new: np.ndarray) -> str:
    was, now = weights @ np.isnan(old), np.isnan(new).mean()
    if abs(now - was) > 0.05 or max(was, now) > 0.99:
        return f"missing: {was:.0%} → {now:.0%}"
    quartiles, present = (0.25, 0.5, 0.75), ~np.isnan(old)
    before = np.quantile(old[present], quartiles, weights=weights[present], method="inverted_cdf")
    after = np.nanquantile(new, quartiles, method="inverted_cdf")
    return "quartiles " + " → ".join(", ".join(f"{value:.3g}" for value in side) for side in (before, after))


def categories_only_in(pooled: Pooled, side: np.ndarray) -> dict[str, list[str]]:
    found = {}
    for name, values in pooled.columns.items():
        if values.dtype == object:
            levels, counts = np.unique(values[side], return_counts=True)
            # Where no value is rare, the other side has shown all that it has, and a single stranger is news.
            is_closed = np.unique(values[~side], return_counts=True)[1].min() >= _EXPECTED
            expected = counts * (~side).sum() / side.sum()
            only = ~np.isin(levels, values[~side]) & ((expected >= _EXPECTED) | (is_closed and pooled.is_new[side][0]))
            if only.any():
                found[name] = levels[only][:20].tolist()
    return found
