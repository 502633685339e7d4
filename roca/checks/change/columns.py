"""Say which columns and categories differ from the reference's. The measures are those of the other checks."""

import numpy as np

from roca.checks.change.result import Moved
from roca.checks.columns.presence import type_change
from roca.checks.values.categories import notable_strangers
from roca.study.batch import Batch
from roca.study.movement import chance_distance, distance_under
from roca.study.stack import Stack, shared_features
from roca.table.arrays import is_categorical, is_vector, level_codes
from roca.table.census import KEPT_CATEGORIES
from roca.text import readable

_COLUMNS_SHOWN = 8
_CATEGORIES_SHOWN = 20

# Missing values describe a column's move better than quartiles do if their share changed by this much,
# or if a side has hardly any other values.
_NOTABLE_MISSING_CHANGE = 0.05
_NEARLY_ALL_MISSING = 0.99
_QUARTILES = (0.25, 0.5, 0.75)

# A value seen fewer times may be absent from the other sample by chance.
_MIN_EXPECTED_COUNT = 7


def lost_columns(reference: Batch, new: Batch) -> list[str]:
    """Describe each feature of the reference that cannot be compared."""
    shared = shared_features([reference], new)
    return [_why_lost(name, reference, new) for name in reference.features if name not in shared]


def _why_lost(name: str, reference: Batch, new: Batch) -> str:
    if name not in new.summary.columns:
        return f"{name!r} is gone"
    return (type_change(name, reference, new) or f"{name!r} has another role now").removesuffix(".")


def added_columns(reference: Batch, new: Batch) -> list[str]:
    return [f"{name!r} is new" for name in new.features if name not in reference.summary.columns]


def moved_columns(pair: Stack, old_weights: np.ndarray) -> list[Moved]:
    """The columns that differ beyond chance, furthest first. `old_weights` has a weight for each reference row."""
    weights = old_weights / old_weights.sum()
    contrast = pair.is_new / pair.is_new.sum()
    contrast[~pair.is_new] = -weights
    plain = {name: values for name, values in pair.columns.items() if not is_vector(values)}
    distances = {name: distance_under(level_codes(values), contrast) for name, values in plain.items()}
    limit = chance_distance(contrast @ contrast, columns=1)
    moved = []
    for name in sorted(distances, key=lambda name: -distances[name])[:_COLUMNS_SHOWN]:
        if distances[name] > limit:
            values = plain[name]
            if is_categorical(values):
                detail = _describe_category_move(values, contrast)
            else:
                detail = _describe_numeric_move(values[~pair.is_new], weights, values[pair.is_new])
            moved.append(Moved(name=name, size=distances[name], detail=detail))
    return moved


def _describe_category_move(values: np.ndarray, contrast: np.ndarray) -> str:
    categories, codes = np.unique(values, return_inverse=True)
    gains = np.bincount(codes, contrast)
    most_moved = np.abs(gains).argmax()
    return f"{categories[most_moved]!r}: {100 * gains[most_moved]:+.0f} points"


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


def new_categories(reference: Batch, new: Batch) -> dict[str, list[str]]:
    found = {name: notable_strangers([reference], new, name) for name in _categorical_columns(reference, new)}
    return {name: strangers.names[:_CATEGORIES_SHOWN] for name, strangers in found.items() if strangers}


def vanished_categories(reference: Batch, new: Batch) -> dict[str, list[str]]:
    """For each column, the reference's categories that the new rows lack, and not by chance."""
    least_rows = _MIN_EXPECTED_COUNT * reference.census.rows / new.census.rows
    found = {}
    for name in _categorical_columns(reference, new):
        before, now = (batch.census.columns[name].categories for batch in (reference, new))
        gone = [category for category, rows in before.items() if rows >= least_rows and category not in now]
        if gone and len(now) < KEPT_CATEGORIES:
            found[name] = gone[:_CATEGORIES_SHOWN]
    return found


def _categorical_columns(reference: Batch, new: Batch) -> list[str]:
    return [name for name, role in shared_features([reference], new).items() if role == "categorical"]
