"""Keep copied rows from deciding the calibrated test."""

import numpy as np

# With a smaller share of repeated rows, it does not matter where they came from.
_NEGLIGIBLE_REPEATS = 0.05
# With a larger share, the user is told even of repeats that may be natural.
_NOTABLE_REPEATS = 0.3
# Dropping the copies must leave enough rows to test.
_MIN_DISTINCT_ROWS = 20
# Counting values takes a sort per column, so only this many columns are looked at.
_MAX_COLUMNS = 200
# A continuous column has more distinct values than this, and more than half as many as there are distinct rows.
_MAX_DISCRETE_VALUES = 20
# Values are sparse if a row expects fewer chance twins than this.
_MAX_CHANCE_TWINS = 0.1
# Nearly all rows are repeated if less than this share of them occur once.
_MAX_SINGLE_ROWS = 0.1


def without_copies(x: np.ndarray, y: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, str | None]:
    """The positions of the rows to use, and what to tell the user about repeated ones.

    Copies make any labelling look learnable. But among few distinct values rows repeat by nature, and how often they
    do is P(X) itself. So repeats count once only where chance cannot have made them.

    `x` is (rows, encoded columns), and `sources` gives the source column of each encoded one.
    """
    rows = len(y)
    distinct, occurrences = _distinct_rows(x, y)
    repeated = 1 - len(distinct) / rows
    if repeated < _NEGLIGIBLE_REPEATS:
        return np.arange(rows), None
    if len(distinct) >= _MIN_DISTINCT_ROWS and _are_copies(x, sources, distinct, occurrences):
        note = f"{repeated:.0%} of the sampled rows are copies. The calibrated test counts each once."
        return np.sort(distinct), note
    if repeated > _NOTABLE_REPEATS:
        note = (
            f"{repeated:.0%} of the sampled rows repeat another row. With so few distinct values that can be natural, "
            "so they all count. If they are copies, remove them: copies make arbitrary labels look learnable."
        )
        return np.arange(rows), note
    return np.arange(rows), None


def _distinct_rows(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row, label included, first occurs, and how often it occurs."""
    # Rows are compared as bytes. Adding zero turns -0.0 into 0.0.
    row_bytes = np.ascontiguousarray(x + 0.0).view(f"V{x.shape[1] * x.itemsize}").ravel()
    _, feature_codes = np.unique(row_bytes, return_inverse=True)
    row_codes = feature_codes * (y.max() + 1) + y
    _, first, occurrences = np.unique(row_codes, return_index=True, return_counts=True)
    return first, occurrences


def _are_copies(x: np.ndarray, sources: np.ndarray, distinct: np.ndarray, occurrences: np.ndarray) -> bool:
    """Whether the columns take too many values for the repeats to be chance."""
    value_counts = []
    for source in np.unique(sources)[:_MAX_COLUMNS]:
        _, counts = np.unique(x[:, sources == source][distinct], axis=0, return_counts=True)
        value_counts.append(counts)

    most_values = max(len(counts) for counts in value_counts)
    has_continuous_column = most_values > max(len(distinct) / 2, _MAX_DISCRETE_VALUES)
    if has_continuous_column and len(value_counts) > 1:
        return True

    # The log of the chance that two rows agree in every column, were the columns independent.
    log_collision = sum(np.log(((counts / len(distinct)) ** 2).sum()) for counts in value_counts)
    is_sparse = np.log(len(distinct)) + log_collision < np.log(_MAX_CHANCE_TWINS)
    nearly_all_repeat = (occurrences == 1).sum() < _MAX_SINGLE_ROWS * len(x)
    return bool(is_sparse and nearly_all_repeat)
