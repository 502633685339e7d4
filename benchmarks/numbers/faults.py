"""Spoil the label of a real delivery, and see whether the decision names the label."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import roca
from benchmarks.numbers.sets import CODE, LABEL, Split, streams, tables
from roca.runtime.seeding import stream

_DELIVERIES = 5
_MOST_ROWS = 1000
# A smaller table cannot be cut into deliveries that hold a fault in 3% of their rows.
_FEWEST_ROWS = 500
_EARLIER = 8
_PERIODS_OF_A_STREAM = 3
_FEWEST_PERIOD_ROWS = 300

Fault = Callable[[pd.Series, np.random.Generator], pd.Series]


def _some(labels: pd.Series, share: float, rng: np.random.Generator) -> np.ndarray:
    return (rng.permutation(len(labels)) < round(share * len(labels))) & (labels != CODE)


def _times(labels: pd.Series, factor: float) -> pd.Series:
    return labels.mask(labels != CODE, labels * factor)


FAULTS: dict[str, Fault] = {
    "units": lambda labels, rng: _times(labels, rng.choice([0.001, 1000, 100, 0.01, 2.20462, 1 / 3.28084])),
    "a digit in 3% of rows": lambda labels, rng: labels.mask(_some(labels, 0.03, rng), labels * 10),
    "a code": lambda labels, rng: labels.mask(_some(labels, 0.05, rng), rng.choice([-999, -1, 9999])),
    "a cap": lambda labels, rng: labels.clip(upper=labels.quantile(0.85, interpolation="lower")),
    "shifted rows": lambda labels, rng: pd.Series(np.roll(labels, 1), labels.index),
}


def _series(data: Path, split: Split) -> Iterator[tuple[str, list[pd.DataFrame]]]:
    """Each is some earlier deliveries, and then a sound new one."""
    for name, table in tables(data, split):
        if len(table) >= _FEWEST_ROWS:
            for draw in range(2):
                rows = table.sample(min(len(table), _DELIVERIES * _MOST_ROWS), random_state=draw)
                yield f"{name} {draw}", [rows.iloc[start::_DELIVERIES] for start in range(_DELIVERIES)]
    for name, periods in streams(data, split):
        large = [place for place, rows in enumerate(periods) if place > 4 and len(rows) >= _FEWEST_PERIOD_ROWS]
        for place in np.array(large)[np.linspace(0, len(large) - 1, _PERIODS_OF_A_STREAM).astype(int)]:
            yield f"{name} {place}", periods[max(place - _EARLIER, 0) : place + 1]


def _decide(name: str, kind: str, deliveries: list[pd.DataFrame]) -> dict[str, object]:
    *earlier, new = deliveries
    if kind in FAULTS:
        new = new.assign(**{LABEL: FAULTS[kind](new[LABEL], stream(0, f"{name}: {kind}"))})
    with warnings.catch_warnings(action="ignore"):
        found = roca.compare(earlier, new, LABEL, "causal")
    faults = [problem for problem in found.problems if problem.decision != "accept" and problem.kind != "drift"]
    return {
        "set": name,
        "kind": kind,
        "not accepted": found.decision != "accept",
        "rejected": found.decision == "reject",
        "names the label": any(problem.names[:1] == [LABEL] for problem in faults),
        "names a feature": any(set(problem.faulty_columns) - {LABEL} for problem in faults),
        "says": " ".join(problem.sentence for problem in found.problems if problem.decision != "accept"),
    }


def measure_faults(data: Path, split: Split) -> pd.DataFrame:
    cases = [(name, kind, deliveries) for name, deliveries in _series(data, split) for kind in ("none", *FAULTS)]
    return pd.DataFrame(Parallel(n_jobs=-1)(delayed(_decide)(*case) for case in cases))


def measure_periods(data: Path, split: Split) -> pd.DataFrame:
    """Every real period as it came, against the eight before it."""
    cases = [
        (f"{name} {place}", name, periods[max(place - _EARLIER, 0) : place + 1])
        for name, periods in streams(data, split)
        for place in range(4, len(periods))
    ]
    return pd.DataFrame(Parallel(n_jobs=-1)(delayed(_decide)(*case) for case in cases))
