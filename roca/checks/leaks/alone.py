"""Find columns that give the label away, from one delivery alone.

A strong column is not yet a leak: where classes are easy, as iris's are, many columns are strong. A leak is all but
perfect, or it is strong where the other columns together are weak.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy

from roca.checks.leaks.association import (
    MIN_ROWS_OF_A_CLASS,
    Association,
    LabelledSample,
    binned,
    gaps_by_class,
    uncertainty_coefficient,
)
from roca.checks.leaks.result import Leak
from roca.table.arrays import column_values, is_missing
from roca.table.roles import COPIES_LABEL
from roca.table.values import as_categories
from roca.text import listed, named, percent

# These are shares of an entropy that is explained.
_NEAR_PERFECT = 0.97
_STRONG = 0.8
# The other columns are weak if they explain at most this share of what the strong ones do.
_WEAK_SHARE = 0.5
# More strong columns than this, or than half of all, mean easy classes.
_MOST_LEAKS = 3

# A column is filled for one class only if so many of its filled rows have that class, and they are so much of it.
_PURE = 0.98
_LEAST_SHARE_OF_CLASS = 0.25
_CHANCE = 1e-9
_QUESTION = "filled in after the label was known?"


def copy_of_label(name: str) -> Leak:
    sentence = f"{named(name)} is a copy of the label, so no model should be trained on it."
    return Leak(kind="copy", names=[name], sentence=sentence)


def find_leaks(
    sample: LabelledSample,
    associations: Mapping[str, Association],
    explained_without: Callable[[Collection[str]], float],
) -> list[Leak]:
    """`explained_without` fits a model on all but the named columns, and tells how much of the label that explains."""
    leaks = _copies(sample)
    if not sample.can_show_leaks:
        return leaks
    leaks += _leaks_by_gaps(sample)
    known = {name for leak in leaks for name in leak.names}
    strengths = {name: associations[name].values if name in associations else 0.0 for name in sample.summary.features}

    def remaining() -> dict[str, float]:
        """The features that are not named yet, with their strengths, strongest first."""
        return {name: strengths[name] for name in sorted(strengths, key=lambda n: -strengths[n]) if name not in known}

    def others_are_weak(names: Collection[str], strength: float) -> bool:
        return explained_without({*known, *names}) <= _WEAK_SHARE * strength

    by_values = _leaks_by_values(remaining(), others_are_weak)
    known |= {name for leak in by_values for name in leak.names}
    return leaks + by_values + _leaks_together(sample, list(remaining()), others_are_weak)


def _copies(sample: LabelledSample) -> list[Leak]:
    """Copies were left out as the data was read. Beside over two classes, one with two values is one-hot."""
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
    strengths: Mapping[str, float], others_are_weak: Callable[[Collection[str], float], bool]
) -> list[Leak]:
    strong = [name for name, strength in strengths.items() if strength >= _STRONG]
    found = [name for name in strong if strengths[name] >= _NEAR_PERFECT]
    if found != strong and _are_few(strong, strengths) and others_are_weak(strong, max(strengths.values())):
        found = strong
    if not _are_few(found, strengths):
        return []
    return [
        Leak(
            kind="values",
            names=[name],
            sentence=f"{named(name)} gives away {percent(strengths[name])} of the label on its own: was it {_QUESTION}",
        )
        for name in found
    ]


def _are_few(names: Sequence[str], columns: Collection[str]) -> bool:
    return len(names) <= min(_MOST_LEAKS, len(columns) / 2)


def _leaks_together(
    sample: LabelledSample, columns: Collection[str], others_are_weak: Callable[[Collection[str], float], bool]
) -> list[Leak]:
    """Columns that each follow from the label, and that spell it out between them, as one-hot copies do."""
    followers = []
    joint = np.zeros(len(sample.y), int)
    for name in columns:
        role = sample.summary.columns[name]
        if role not in ("numeric", "categorical"):
            continue
        values = column_values(sample.table, name, role)
        is_empty = is_missing(values)
        if len(pd.unique(values[~is_empty])) >= len(sample.classes):
            continue
        levels = binned(values, is_empty, sample.y)
        if uncertainty_coefficient(sample.y, levels) >= _STRONG:
            followers.append(name)
            joint, _ = pd.factorize(joint * (levels.max() + 1) + levels)
    if not 2 <= len(followers) <= len(sample.classes) or len(followers) == len(columns):
        return []
    strength = uncertainty_coefficient(joint, sample.y)
    if strength >= _NEAR_PERFECT or (strength >= _STRONG and others_are_weak(followers, strength)):
        return [_together(followers)]
    return []
