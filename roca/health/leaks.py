"""Find columns that give the label away, from one delivery alone.

A strong column is not yet a leak: where classes are easy, as iris's are, many columns are strong. A leak is all but
perfect, or it is strong where the other columns together are weak.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy

from roca.health.result import ColumnHealth, Leak
from roca.shift.pooled import column_values, is_missing
from roca.table.association import MIN_ROWS_OF_A_CLASS, binned, gaps_by_class, uncertainty_coefficient
from roca.table.roles import COPIES_LABEL
from roca.table.summary import DataSummary
from roca.table.values import as_categories
from roca.text import listed, named, percent

# These are shares of an entropy that is explained.
_NEAR_PERFECT = 0.97
_STRONG = 0.8
# The other columns are weak if they explain at most this share of what the strong ones do.
_WEAK_SHARE = 0.5
# More strong columns than this, or than half of all, mean easy classes.
_MOST_LEAKS = 3
_MIN_ROWS = 30

# A column is filled for one class only if so many of its filled rows have that class, and they are so much of it.
_PURE = 0.98
_LEAST_SHARE_OF_CLASS = 0.25
_CHANCE = 1e-9
_QUESTION = "filled in after the label was known?"


@dataclass(frozen=True)
class LabelledSample:
    table: pa.Table
    # Codes into `classes`, each of which occurs.
    y: np.ndarray
    classes: Sequence[str]
    summary: DataSummary


def copy_of_label(name: str) -> Leak:
    sentence = f"{named(name)} is a copy of the label, so no model should be trained on it."
    return Leak(kind="copy", names=[name], sentence=sentence)


def find_leaks(
    sample: LabelledSample, columns: Sequence[ColumnHealth], explained_without: Callable[[Collection[str]], float]
) -> list[Leak]:
    """`explained_without` fits a model on all but the named columns, and tells how much of the label that explains."""
    leaks = _copies(sample)
    if len(sample.y) < _MIN_ROWS or len(sample.y) - np.bincount(sample.y).max() < MIN_ROWS_OF_A_CLASS:
        return leaks
    leaks += _leaks_by_gaps(sample)
    known = {name for leak in leaks for name in leak.names}
    remaining = [column for column in columns if column.name not in known]

    def others_are_weak(names: Collection[str], strength: float) -> bool:
        return explained_without({*known, *names}) <= _WEAK_SHARE * strength

    by_values = _leaks_by_values(remaining, others_are_weak)
    known |= {name for leak in by_values for name in leak.names}
    remaining = [column for column in columns if column.name not in known]
    return leaks + by_values + _leaks_together(sample, remaining, others_are_weak)


def _copies(sample: LabelledSample) -> list[Leak]:
    """They were left out as the data was read. Beside over two classes, a column of two values is one-hot."""
    names = [name for name, reason in sample.summary.left_out.columns.items() if reason == COPIES_LABEL]
    one_hot = [name for name in names if len(sample.table.column(name).unique()) == 2 < len(sample.classes)]
    whole = [copy_of_label(name) for name in names if name not in one_hot]
    return [*whole, _together(one_hot)] if one_hot else whole


def _together(names: list[str]) -> Leak:
    sentence = f"{listed(names)} together spell out the label: were they made from it?"
    return Leak(kind="together", names=names, sentence=sentence)


def _leaks_by_gaps(sample: LabelledSample) -> list[Leak]:
    """Columns that were left out count too: the date of leaving is no feature, but it must not be used."""
    summary = sample.summary
    leaks = []
    for name in sample.table.column_names:
        role = summary.columns[name]
        if role not in ("numeric", "categorical", "ignored") or summary.left_out.columns.get(name) == COPIES_LABEL:
            continue
        column = sample.table.column(name)
        if pa.types.is_string(column.type):
            column = as_categories(sample.table, name)
        if 0 < column.null_count < len(column):
            sentence = _what_gaps_tell(sample, name, column.is_null().to_numpy(zero_copy_only=False))
            if sentence:
                leaks.append(Leak(kind="gaps", names=[name], sentence=sentence))
    return leaks


def _what_gaps_tell(sample: LabelledSample, name: str, is_empty: np.ndarray) -> str | None:
    counts = np.bincount(sample.y)
    filled = np.bincount(sample.y[~is_empty], minlength=len(counts))
    code = int(filled.argmax())
    is_pure = filled[code] >= max(MIN_ROWS_OF_A_CLASS, _PURE * filled.sum(), _LEAST_SHARE_OF_CLASS * counts[code])
    # The chance of so few filled rows in the other classes, were the gaps spread at random.
    chance = scipy.stats.hypergeom.sf(filled[code] - 1, counts.sum(), counts[code], filled.sum()) if is_pure else 1
    if chance < _CHANCE:
        return f"{named(name)} is filled only where the label is {named(sample.classes[code])}: was it {_QUESTION}"
    by_class = gaps_by_class(is_empty, sample.y)
    if by_class.max() >= _NEAR_PERFECT:
        given_away = sample.classes[int(by_class.argmax())]
        return f"Whether {named(name)} is empty gives away whether the label is {named(given_away)}."
    return None


def _leaks_by_values(
    columns: Sequence[ColumnHealth], others_are_weak: Callable[[Collection[str], float], bool]
) -> list[Leak]:
    strengths = {column.name: column.explains or 0.0 for column in columns}
    strong = [name for name, strength in strengths.items() if strength >= _STRONG]
    found = [name for name in strong if strengths[name] >= _NEAR_PERFECT]
    if found != strong and _are_few(strong, columns) and others_are_weak(strong, max(strengths.values())):
        found = strong
    if not _are_few(found, columns):
        return []
    return [
        Leak(
            kind="values",
            names=[name],
            sentence=f"{named(name)} gives away {percent(strengths[name])} of the label on its own: was it {_QUESTION}",
        )
        for name in found
    ]


def _are_few(names: Sequence[str], columns: Sequence[ColumnHealth]) -> bool:
    return len(names) <= min(_MOST_LEAKS, len(columns) / 2)


def _leaks_together(
    sample: LabelledSample, columns: Sequence[ColumnHealth], others_are_weak: Callable[[Collection[str], float], bool]
) -> list[Leak]:
    """Columns that each follow from the label, and that spell it out between them, as one-hot copies do."""
    followers = []
    joint = np.zeros(len(sample.y), int)
    for column in columns:
        if column.distinct is None or column.distinct >= len(sample.classes):
            continue
        values = column_values(sample.table, column.name, column.role, length=1)
        levels = binned(values, is_missing(values), sample.y)
        if uncertainty_coefficient(sample.y, levels) >= _STRONG:
            followers.append(column.name)
            joint, _ = pd.factorize(joint * (levels.max() + 1) + levels)
    if not 2 <= len(followers) <= len(sample.classes) or len(followers) == len(columns):
        return []
    strength = uncertainty_coefficient(joint, sample.y)
    if strength >= _NEAR_PERFECT or (strength >= _STRONG and others_are_weak(followers, strength)):
        return [_together(followers)]
    return []
