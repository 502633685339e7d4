"""Say where a changed rule gives other labels than it did."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roca.study.stack import Stack, plain_table
from roca.table.arrays import MISSING
from roca.table.conditioning import robust_standardise
from roca.table.encoding import CategoricalColumn, Column, Encoder, GapColumn
from roca.text import readable

_MAX_CONDITIONS = 2
# A region with a smaller share of the rows could stand out by chance.
_MIN_REGION_SHARE = 0.08


class _Origin(NamedTuple):
    """Where an encoded column came from."""

    column: str
    # The category that it marks with a 1, if it is an indicator.
    category: str | None


@dataclass(frozen=True)
class _Region:
    """The rows that meet every one of some conditions."""

    # In words, such as "age > 40".
    conditions: list[str]
    # (rows,)
    is_inside: np.ndarray


def where_labels_changed(pair: Stack, predicted: np.ndarray) -> str | None:
    """Describe the region, of one or two conditions, where the old model's errors rose most.

    Every row must have a label. `predicted` is the old model's class for each.
    """
    is_new = pair.is_new
    is_wrong = predicted != pair.y
    if not is_wrong[is_new].any():
        return None

    is_new_error = is_new & is_wrong
    errors = is_wrong.astype(float)
    region = _worst_region(pair, errors)
    if region is None or not (region.is_inside & is_new_error).any() or not (region.is_inside & ~is_new).any():
        return f"Most often, {_describe_commonest_change(pair, predicted, is_new_error)}."

    old_errors = errors[region.is_inside & ~is_new]
    new_errors = errors[region.is_inside & is_new]
    return (
        f"Where {' and '.join(region.conditions)}, "
        f"the old model's error went from {old_errors.mean():.0%} to {new_errors.mean():.0%}. "
        f"Most often there, {_describe_commonest_change(pair, predicted, is_new_error & region.is_inside)}."
    )


def _describe_commonest_change(pair: Stack, predicted: np.ndarray, is_new_error: np.ndarray) -> str:
    confusions = np.column_stack([predicted, pair.y])[is_new_error]
    distinct, counts = np.unique(confusions, axis=0, return_counts=True)
    expected, actual = distinct[counts.argmax()]
    return f"rows that would have been {pair.classes[expected]!r} are now {pair.classes[actual]!r}"


def _worst_region(pair: Stack, errors: np.ndarray) -> _Region | None:
    """The leaf of a small tree in which errors rose most. None if no column splits the rows."""
    from sklearn.tree import DecisionTreeRegressor

    # A condition on a vector's principal component would mean nothing to a reader.
    table = plain_table(pair.columns)
    if not table.num_columns:
        return None
    encoder = Encoder.of_sample(table)
    x = encoder.encode(table, robust_standardise)
    origins = [origin for column in encoder.columns for origin in _origins(column)]

    # Its mean over any region is the new error rate there less the old one.
    new_share = pair.is_new.mean()
    error_rise = (errors - errors.mean()) * np.where(pair.is_new, 1 / new_share, -1 / (1 - new_share))
    model = DecisionTreeRegressor(max_depth=_MAX_CONDITIONS, min_samples_leaf=_MIN_REGION_SHARE, random_state=0)
    tree = model.fit(x, error_rise).tree_
    leaves = model.apply(x)
    worst_leaf = max(np.unique(leaves), key=lambda leaf: tree.value[leaf].item())
    is_inside = leaves == worst_leaf

    # Any row of the leaf shows which way each split leads to it.
    example = is_inside.argmax()
    *splits, _leaf = model.decision_path(x[[example]]).indices
    conditions = []
    for node in splits:
        column = tree.feature[node]
        is_above = x[:, column] > tree.threshold[node]
        conditions.append(_describe_split(pair, origins[column], is_above, takes_upper_side=is_above[example]))
    return _Region(conditions, is_inside) if conditions else None


def _origins(column: Column) -> list[_Origin]:
    if isinstance(column, CategoricalColumn):
        return [_Origin(column.name, category) for category in column.categories]
    return [_Origin(column.name, MISSING if isinstance(column, GapColumn) else None)]


def _describe_split(pair: Stack, origin: _Origin, is_above: np.ndarray, takes_upper_side: bool) -> str:
    if origin.category is not None:
        relation = "is" if takes_upper_side else "is not"
        return f"{origin.column} {relation} {origin.category!r}"
    # The tree's threshold is in encoded units. The largest value below it is in the column's own.
    threshold = np.nanmax(pair.columns[origin.column][~is_above])
    relation = ">" if takes_upper_side else "≤"
    return f"{origin.column} {relation} {readable(threshold, digits=4)}"
