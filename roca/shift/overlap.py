"""A snapshot may repeat the reference's rows. Then the two are not independent samples."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from roca.shift.pooled import Pooled

MIN_ROWS = 30


@dataclass(frozen=True)
class Overlap:
    # Choices of pooled rows that each make two independent samples. Empty where hardly a row differs.
    views: list[np.ndarray]
    repeated: int = 0
    # The share of repeated rows whose label is not what it was.
    relabelled: float = 0.0
    note: str | None = None


def find_overlap(pooled: Pooled, rng: np.random.Generator) -> Overlap:
    keys = _row_keys(pooled)
    old, new = np.flatnonzero(~pooled.is_new), np.flatnonzero(pooled.is_new)
    # Among few distinct values rows repeat by chance, as often within a delivery as across the two.
    by_chance = max(pd.Series(keys[side]).duplicated(keep=False).mean() for side in (old, new))
    margin = 4 * np.sqrt(by_chance * (1 - by_chance) * (2 / len(old) + 2 / len(new)))
    is_same = np.array_equal(np.sort(keys[old]), np.sort(keys[new])) and len(np.unique(keys)) > MIN_ROWS
    if not is_same and np.isin(keys[new], keys[old]).mean() <= by_chance + margin:
        return Overlap([np.arange(len(keys))])

    twins = _pair_off(keys, pooled.y, old, new)
    were, are = pooled.y[list(twins.values())], pooled.y[list(twins)]
    # Twins by chance are different rows, and may well have different labels.
    are_real = (is_same or by_chance < 0.05) and (are >= 0).any()
    fresh, gone = np.setdiff1d(new, list(twins)), np.setdiff1d(old, list(twins.values()))
    views = [np.concatenate([old, fresh])] if len(fresh) >= MIN_ROWS else []
    if len(gone) >= MIN_ROWS:
        # This shows what removing rows did. Each row goes to one side, so each side is a fair sample of its delivery.
        to_new = rng.random(len(keys)) < 0.5
        to_new[list(twins)] = to_new[list(twins.values())]
        views.append(np.flatnonzero(to_new == pooled.is_new))
    note = f"{len(twins):,} of the {len(new):,} sampled rows repeat rows of the reference. "
    note += "No test counts a row on both sides." if views else "Too few rows are new or gone to test."
    return Overlap(views, len(twins), float((were != are)[are >= 0].mean()) if are_real else 0.0, note)


def _row_keys(pooled: Pooled) -> np.ndarray:
    # Vectors are rounded, because an encoder's last digits depend on the batch that a row was in.
    parts = [
        pd.DataFrame(np.round(values[:, :24], 2) + 0.0) if values.ndim == 2 else pd.Series(values)
        for values in pooled.columns.values()
    ]
    return pd.util.hash_pandas_object(pd.concat(parts, axis=1), index=False).to_numpy()


def _pair_off(keys: np.ndarray, y: np.ndarray, old: np.ndarray, new: np.ndarray) -> dict[int, int]:
    """Each new row's twin in the reference: first those with the same label too."""
    twins: dict[int, int] = {}
    for identity in (list(zip(keys.tolist(), y.tolist(), strict=True)), keys.tolist()):
        free = defaultdict(list)
        for row in np.setdiff1d(old, list(twins.values())).tolist():
            free[identity[row]].append(row)
        for row in new.tolist():
            if row not in twins and free[identity[row]]:
                twins[row] = free[identity[row]].pop()
    return twins
