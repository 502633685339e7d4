"""Keep copied rows from deciding the calibrated test."""

import numpy as np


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
