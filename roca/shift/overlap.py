"""A snapshot may repeat the reference's rows. Then the two are not independent samples."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from roca.shift.batches import Pooled

MIN_ROWS = 30


@dataclass(frozen=True)
class Overlap:
    # The pooled rows that make two independent samples. None where the deliveries are all but the same rows.
    independent: np.ndarray | None
    repeated: int = 0
    # The share of repeated rows whose label is not what it was.
    relabelled: float = 0.0
    note: str | None = None


def find_overlap(pooled: Pooled, rng: np.random.Generator) -> Overlap:
    keys = _row_keys(pooled)
    old, new = np.flatnonzero(~pooled.is_new), np.flatnonzero(pooled.is_new)
    times = Counter(keys[old].tolist())
    # Among few distinct values rows repeat by chance, as often within the reference as across deliveries.
    by_chance, across = np.mean([times[key] > 1 for key in keys[old].tolist()]), np.isin(keys[new], keys[old]).mean()
    is_same = Counter(keys[new].tolist()) == times and len(times) > MIN_ROWS
    if not is_same and across <= by_chance + 4 * np.sqrt(by_chance * (1 - by_chance) * (2 / len(old) + 2 / len(new))):
        return Overlap(np.arange(len(keys)))

    twins = _pair_off(keys, pooled.y, old, new)
    were, are = pooled.y[list(twins.values())], pooled.y[list(twins)]
    relabelled = float((were != are)[are >= 0].mean()) if (are >= 0).any() else 0.0
    fresh, gone = np.setdiff1d(new, list(twins)), np.setdiff1d(old, list(twins.values()))
    note = f"{len(twins):,} of the {len(new):,} sampled rows repeat rows of the reference. "
    if len(fresh) >= MIN_ROWS:
        rows, note = np.concatenate([old, fresh]), note + f"The tests use the other {len(fresh):,}."
    elif len(gone) >= MIN_ROWS:
        # Rows were only removed. Give each row to one side, so that each side stays a fair sample of its delivery.
        to_new = rng.random(len(keys)) < 0.5
        to_new[list(twins)] = to_new[list(twins.values())]
        rows, note = np.flatnonzero(to_new == pooled.is_new), note + "Each was counted on one side only."
    else:
        rows, note = None, note + "Too few rows are new or gone to test."
    return Overlap(rows, len(twins), relabelled, note)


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
