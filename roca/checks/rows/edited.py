"""Rows that an earlier delivery held too, but for rounding, small edits or one column.

A row has a twin in a delivery if its nearest row there is far nearer than its second nearest (Lowe 2004). That needs no
tolerance for any column. The columns are left out in turns, so that one of them may have changed altogether.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
import scipy

from roca.findings.problem import Problem
from roca.runtime.seeding import stream
from roca.study.baseline import MIN_ROWS
from roca.study.stack import Stack
from roca.study.study import NotChecked, Study
from roca.study.usual import excess_share, spread
from roca.table.arrays import is_categorical, is_vector, level_codes
from roca.table.conditioning import robust_standardise
from roca.table.sample import sample_positions
from roca.text import listed, percent

_PROBES = 200
_MAX_COLUMNS = 24
_MAX_LEVELS = 200
_TURNS = 4
_MOST_REPEATED = 0.5
# The ratio of the two distances. By chance, it is this small for its power of the number of columns.
_TWIN_RATIO = 0.25
# Shares of the rows, above the usual highest.
_SUSPECT = 0.15
_CLEAR = 0.5
_RARELY = 0.05
# In deviations.
_CHANGED = 0.5


def edited_rows(study: Study) -> Problem | None:
    try:
        stack = study.compared_stack
    except NotChecked:
        return None
    names, x = _scaled_columns(stack, study.clocks)
    earlier = {
        place: np.flatnonzero(stack.delivery == place)
        for place, batch in enumerate(study.earlier)
        if batch.name != study.baseline.itself and batch.sample.num_rows >= MIN_ROWS
    }
    if len(names) < 2 or not earlier:
        return None
    turns = (
        [np.arange(len(names)) % _TURNS != turn for turn in range(min(_TURNS, len(names)))] if len(names) > 2 else []
    )
    views = [np.ones(len(names), bool), *turns]
    # Among coarse rows, chance makes twins.
    views = [view for view in views if pd.DataFrame(x[stack.is_new][:, view]).duplicated().mean() <= _MOST_REPEATED]
    if not views:
        return None
    probes = _probes(np.flatnonzero(stack.is_new), study.seed)
    shares = {
        (place, view): _twins(x[:, views[view]], probes, rows)[0].mean()
        for place, rows in earlier.items()
        for view in range(len(views))
    }
    place, view = max(shares, key=lambda key: (round(shares[key], 1), -key[1], key[0]))
    if shares[place, view] < _SUSPECT:
        return None

    seen = x[:, views[view]]
    usual = _usual_shares(seen, list(earlier.values()), study.seed)
    excess = excess_share(shares[place, view], len(probes), usual)
    if excess < max(_SUSPECT, spread(usual), max(usual)):
        return None
    batch = study.earlier[place]
    has_twin, nearest = _twins(seen, probes, earlier[place])
    # The stack may hold only a part of the earlier sample.
    share = min(1.0, shares[place, view] * batch.sample.num_rows / len(earlier[place]))
    sentence = (
        f"About {percent(share)} of the rows were in {batch.name} already, "
        f"{_edits(study, names, x, probes[has_twin], nearest[has_twin])}: were they sent twice?"
    )
    is_clear = excess >= _CLEAR and max(usual) < _RARELY and not study.baseline.is_snapshot
    problem = study.fault("resent", [], sentence, is_clear)
    return problem.model_copy(update={"rows": round(share * study.new.census.rows)})


def _scaled_columns(stack: Stack, clocks: set[str]) -> tuple[list[str], np.ndarray]:
    """The columns that tell rows apart best, on one scale: (rows, columns)."""
    plain = [name for name, values in stack.columns.items() if not is_vector(values) and name not in clocks]
    codes = {name: level_codes(stack.columns[name]) for name in plain[: 10 * _MAX_COLUMNS]}
    # The order of many categories is no distance.
    codes = {
        name: own for name, own in codes.items() if not is_categorical(stack.columns[name]) or own.max() < _MAX_LEVELS
    }
    names = sorted(codes, key=lambda name: -codes[name].max())[:_MAX_COLUMNS]
    scaled = [
        codes[name] / max(codes[name].std(), 1)
        if is_categorical(values := stack.columns[name])
        else _standardised(values)
        for name in names
    ]
    return names, np.array(scaled).reshape(len(names), len(stack.y)).T


def _standardised(numbers: np.ndarray) -> np.ndarray:
    is_filled = ~np.isnan(numbers)
    scaled = np.zeros(len(numbers))
    if is_filled.any():
        scaled[is_filled] = robust_standardise(numbers[is_filled])
    return scaled


def _probes(rows: np.ndarray, seed: int) -> np.ndarray:
    return rows[sample_positions(len(rows), _PROBES, stream(seed, "twins"))]


def _twins(x: np.ndarray, probes: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each probe has a twin among these rows, and its nearest one."""
    distances = scipy.spatial.distance.cdist(x[probes], x[rows], "sqeuclidean")
    nearest = distances.argmin(axis=1)
    first = distances[np.arange(len(probes)), nearest]
    distances[np.arange(len(probes)), nearest] = np.inf
    return first < _TWIN_RATIO**2 * distances.min(axis=1), rows[nearest]


def _usual_shares(x: np.ndarray, earlier: list[np.ndarray], seed: int) -> list[float]:
    """Each earlier delivery against the one before. A single one is held against its own other half."""
    if len(earlier) == 1:
        earlier = [earlier[0][::2], earlier[0][1::2]]
    return [float(_twins(x, _probes(rows, seed), before)[0].mean()) for before, rows in pairwise(earlier)]


def _edits(study: Study, names: list[str], x: np.ndarray, rows: np.ndarray, twins: np.ndarray) -> str:
    differences = np.abs(x[rows] - x[twins]).mean(axis=0)
    changed = [name for name, difference in zip(names, differences, strict=True) if difference > _CHANGED]
    changed += [name for name in study.new.features if name not in study.shared_features or name in study.clocks]
    return f"but for {listed(changed)}" if changed else "but for small differences, as of rounding"
