"""Find the rows that a snapshot repeats from the reference, because with them the samples are not independent.

A new row and the reference row that it repeats are called twins.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from roca.shift.findings import MIN_ROWS
from roca.study.stack import Stack, column_hashes
from roca.table.target import NO_LABEL

# Repeats across the deliveries must exceed chance by this many standard errors.
_STANDARD_ERRORS = 4
# Where a smaller share of rows than this repeats by chance, twins are taken to be the same record.
_RARE_REPEATS = 0.05
# The share of new rows that must match but for one column.
_MANY_EDITED = 0.25


@dataclass(frozen=True)
class Overlap:
    """What the new sample repeats of the reference, and which rows can still be tested."""

    # Each is a mask of rows that make two independent samples. There are none where hardly a row differs.
    views: list[np.ndarray]
    repeated_rows: int = 0
    # The share of repeated rows whose label is not what it was.
    relabelled_share: float = 0.0
    note: str | None = None


@dataclass(frozen=True)
class _Twins:
    """Positions among the stacked rows: `new_rows[i]` repeats `old_rows[i]`."""

    old_rows: np.ndarray
    new_rows: np.ndarray


def find_overlap(pair: Stack, rng: np.random.Generator) -> Overlap:
    """Find repeated rows, though one column of them may have been edited. If there are none, the one view holds all."""
    keys = pair.hashes
    edited = _edited_column(pair)
    if edited is not None:
        keys = keys - column_hashes(edited, pair.columns[edited])
    elif not _repeats_beyond_chance(keys, pair.is_new):
        return Overlap(views=[np.ones(len(keys), bool)])

    twins = _find_twins(keys, pair)
    views = _independent_views(pair.is_new, twins, rng, twins_differ=edited is not None)

    # Twins by chance are different rows, and may well have different labels.
    twins_are_real = _is_copy(keys, pair.is_new) or _chance_share(keys, pair.is_new) < _RARE_REPEATS
    relabelled_share = _relabelled_share(pair.y, twins) if twins_are_real else 0.0

    repeated_rows = len(twins.new_rows)
    note = f"{repeated_rows:,} of the {pair.is_new.sum():,} sampled rows repeat rows of the reference"
    note += f", but for the column {edited!r}. " if edited else ". "
    note += "No test counts a row on both sides." if views else "Too few rows are new or gone to test."
    return Overlap(views=views, repeated_rows=repeated_rows, relabelled_share=relabelled_share, note=note)


def _repeats_beyond_chance(keys: np.ndarray, is_new: np.ndarray) -> bool:
    chance_share = _chance_share(keys, is_new)
    standard_error = np.sqrt(chance_share * (1 - chance_share) * (2 / is_new.sum() + 2 / (~is_new).sum()))
    return bool(_repeated_share(keys, is_new) > chance_share + _STANDARD_ERRORS * standard_error) or _is_copy(
        keys, is_new
    )


def _edited_column(pair: Stack) -> str | None:
    """A column without which the others still tell rows apart, and find many more new rows in the reference."""
    enough = _repeated_share(pair.hashes, pair.is_new) + _MANY_EDITED
    for name, values in pair.columns.items():
        keys = pair.hashes - column_hashes(name, values)
        if _repeated_share(keys, pair.is_new) > enough and _chance_share(keys, pair.is_new) < _RARE_REPEATS:
            return name
    return None


def _repeated_share(keys: np.ndarray, is_new: np.ndarray) -> float:
    return pd.Series(keys[is_new]).isin(keys[~is_new]).mean()


def _chance_share(keys: np.ndarray, is_new: np.ndarray) -> float:
    """Among few distinct values rows repeat by chance, as often within a delivery as across the two."""
    return max(_duplicated_share(keys[~is_new]), _duplicated_share(keys[is_new]))


def _is_copy(keys: np.ndarray, is_new: np.ndarray) -> bool:
    return np.array_equal(np.sort(keys[~is_new]), np.sort(keys[is_new])) and len(np.unique(keys)) > MIN_ROWS


def _duplicated_share(keys: np.ndarray) -> float:
    return pd.Series(keys).duplicated(keep=False).mean()


def _find_twins(keys: np.ndarray, pair: Stack) -> _Twins:
    """Pair new rows with equal reference rows, each at most once. Rows with the same label too are paired first."""
    old_rows = np.flatnonzero(~pair.is_new)
    new_rows = np.flatnonzero(pair.is_new)
    by_features = keys.tolist()
    by_features_and_label = list(zip(by_features, pair.y.tolist(), strict=True))

    twin_of: dict[int, int] = {}
    for identities in (by_features_and_label, by_features):
        unpaired = defaultdict(list)
        for row in np.setdiff1d(old_rows, list(twin_of.values())).tolist():
            unpaired[identities[row]].append(row)
        for row in new_rows.tolist():
            candidates = unpaired[identities[row]]
            if row not in twin_of and candidates:
                twin_of[row] = candidates.pop()
    return _Twins(old_rows=np.array(list(twin_of.values()), int), new_rows=np.array(list(twin_of), int))


def _independent_views(
    is_new: np.ndarray, twins: _Twins, rng: np.random.Generator, twins_differ: bool
) -> list[np.ndarray]:
    """One view for what adding rows did and one for what removing or editing rows did, if there are enough of them."""
    old_rows = np.flatnonzero(~is_new)
    added_rows = np.setdiff1d(np.flatnonzero(is_new), twins.new_rows)
    removed_rows = np.setdiff1d(old_rows, twins.old_rows)

    views = []
    if len(added_rows) >= MIN_ROWS:
        views.append(~np.isin(np.arange(len(is_new)), twins.new_rows))
    if len(removed_rows) >= MIN_ROWS or twins_differ:
        # Each row goes to one side, and twins to the same one, so each side is a fair sample of its delivery.
        goes_to_new = rng.random(len(is_new)) < 0.5
        goes_to_new[twins.new_rows] = goes_to_new[twins.old_rows]
        views.append(goes_to_new == is_new)
    return views


def _relabelled_share(y: np.ndarray, twins: _Twins) -> float:
    """The share of labelled new twins whose label differs from the reference's."""
    old_labels = y[twins.old_rows]
    new_labels = y[twins.new_rows]
    is_labelled = new_labels != NO_LABEL
    if not is_labelled.any():
        return 0.0
    return float((old_labels != new_labels)[is_labelled].mean())
