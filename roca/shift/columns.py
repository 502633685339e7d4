"""Compare column by column: which no longer match, which moved most, and which categories came or went."""

import numpy as np

from roca.shift.batch import Batch
from roca.shift.pooled import Pooled, is_categorical, is_vector
from roca.shift.result import Moved
from roca.table.roles import UNINFORMATIVE
from roca.table.sample import values_per_row
from roca.text import readable

_COLUMNS_SHOWN = 8
_CATEGORIES_SHOWN = 20

# The Kolmogorov-Smirnov distance exceeds this many standard errors by chance about 3 times in 1,000.
_KOLMOGOROV_LIMIT = 1.8

# Missing values describe a column's move better than quartiles do if their share changed by this much,
# or if a side has hardly any other values.
_NOTABLE_MISSING_CHANGE = 0.05
_NEARLY_ALL_MISSING = 0.99
_QUARTILES = (0.25, 0.5, 0.75)

# A value seen fewer times may be absent from the other sample by chance.
_MIN_EXPECTED_COUNT = 7


def lost_columns(reference: Batch, new: Batch) -> list[str]:
    """Describe each feature that is gone, or no longer of the same kind."""
    differences = (_column_difference(name, reference, new) for name in reference.features)
    return [difference for difference in differences if difference]


def added_columns(reference: Batch, new: Batch) -> list[str]:
    return [f"{name!r} is new" for name in new.features if name not in reference.summary.columns]


def _column_difference(name: str, reference: Batch, new: Batch) -> str | None:
    if name not in new.summary.columns:
        return f"{name!r} is gone"

    why_left_out = new.summary.left_out.columns.get(name)
    if why_left_out in UNINFORMATIVE:
        # A column that became constant or empty can still be compared.
        return None
    if why_left_out:
        return f"{name!r} is now left out ({why_left_out})"

    old_role = reference.summary.columns[name]
    new_role = new.summary.columns[name]
    if new_role != old_role:
        return f"{name!r} was {old_role} and is now {new_role}"

    old_length = values_per_row(reference.sample, name)
    new_length = values_per_row(new.sample, name)
    if new_length != old_length:
        return f"{name!r} had {old_length} values per row and now has {new_length}"
    return None


def moved_columns(pooled: Pooled, old_weights: np.ndarray) -> list[Moved]:
    """The columns that differ beyond chance, largest first. `old_weights` has a weight for each reference row."""
    is_new = pooled.is_new
    weights = old_weights / old_weights.sum()
    # Summed over any set of rows, this is that set's share of the new batch less its share of the reference.
    signed_weights = np.empty(len(is_new))
    signed_weights[is_new] = 1 / is_new.sum()
    signed_weights[~is_new] = -weights
    standard_error = np.sqrt(signed_weights @ signed_weights)

    moved = []
    for name, values in pooled.columns.items():
        if is_vector(values):
            continue
        levels, codes = np.unique(values, return_inverse=True)
        share_gains = np.bincount(codes, signed_weights)
        if is_categorical(values):
            # The total variation distance, which chance makes larger the more categories there are.
            distance = np.abs(share_gains).sum() / 2
            chance_limit = standard_error * (1 + 0.5 * np.sqrt(len(levels)))
            most_moved = np.abs(share_gains).argmax()
            detail = f"{levels[most_moved]!r}: {100 * share_gains[most_moved]:+.0f} points"
        else:
            # The Kolmogorov-Smirnov distance.
            distance = np.abs(share_gains.cumsum()).max()
            chance_limit = _KOLMOGOROV_LIMIT * standard_error
            detail = _describe_numeric_move(values[~is_new], weights, values[is_new])
        if distance > chance_limit:
            moved.append(Moved(name=name, size=distance, detail=detail))

    moved.sort(key=lambda column: column.size, reverse=True)
    return moved[:_COLUMNS_SHOWN]


def _describe_numeric_move(old: np.ndarray, old_weights: np.ndarray, new: np.ndarray) -> str:
    old_missing = old_weights @ np.isnan(old)
    new_missing = np.isnan(new).mean()
    if abs(new_missing - old_missing) > _NOTABLE_MISSING_CHANGE or max(old_missing, new_missing) > _NEARLY_ALL_MISSING:
        return f"missing: {old_missing:.0%} → {new_missing:.0%}"

    is_present = ~np.isnan(old)
    before = np.quantile(old[is_present], _QUARTILES, weights=old_weights[is_present], method="inverted_cdf")
    after = np.nanquantile(new, _QUARTILES, method="inverted_cdf")
    return f"quartiles {_listed(before)} → {_listed(after)}"


def _listed(numbers: np.ndarray) -> str:
    return " / ".join(readable(number) for number in numbers)


def new_categories(pooled: Pooled) -> dict[str, list[str]]:
    """For each column, the categories that only the new rows have."""
    return _categories_only_in(pooled, pooled.is_new, report_rare=True)


def vanished_categories(pooled: Pooled) -> dict[str, list[str]]:
    """For each column, the categories that only the reference's rows have."""
    return _categories_only_in(pooled, ~pooled.is_new, report_rare=False)


def _categories_only_in(pooled: Pooled, side: np.ndarray, report_rare: bool) -> dict[str, list[str]]:
    """The categories of the rows in the mask `side` that the other rows lack, and not by chance."""
    found = {}
    for name, values in pooled.columns.items():
        if not is_categorical(values):
            continue
        categories, counts = np.unique(values[side], return_counts=True)
        other_categories, other_counts = np.unique(values[~side], return_counts=True)
        is_reported = ~np.isin(categories, other_categories)

        # Where no value is rare, the other side has shown all that it has, and a single stranger is news.
        other_side_is_complete = other_counts.min() >= _MIN_EXPECTED_COUNT
        if not (report_rare and other_side_is_complete):
            expected_counts = counts * (~side).sum() / side.sum()
            is_reported &= expected_counts >= _MIN_EXPECTED_COUNT
        if is_reported.any():
            found[name] = categories[is_reported][:_CATEGORIES_SHOWN].tolist()
    return found
