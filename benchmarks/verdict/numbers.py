"""Data sets whose label is an uncut number: real ones, controls made from real rows, and simulations."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from benchmarks.numbers.sets import CODE, LABEL
from benchmarks.pairs.simulated import draw_rising, draw_variable
from benchmarks.verdict import rules
from benchmarks.verdict.case import Case
from benchmarks.verdict.real import family_of
from roca.runtime.seeding import stream
from roca.settings import Direction
from roca.simulate.families import Simulated
from roca.simulate.features import Features, draw_features, standardise, to_frame
from roca.simulate.mechanisms import Mechanism, apply_random_mechanism

# The directions are model-labelled. Gas makes a sensor respond, and the voters' mind makes a poll's result.
_STREAMS: dict[str, Direction] = {
    "beijing_pm25": "causal",
    "melbourne_price": "causal",
    "air_quality_co": "anticausal",
    "election_polls": "anticausal",
}
_MOST_ROWS = 2500
_ROWS = (300, 500, 1000, 2500)
_COLUMNS = (3, 4, 6, 10, 15, 30)
_SIMULATIONS = 60


def _real(features: Path, labels: Path, column: str) -> Simulated:
    x = pd.read_parquet(features).drop(columns=[LABEL, "period"], errors="ignore").replace(CODE, np.nan)
    y = pd.read_parquet(labels)[column].astype(float).replace(CODE, np.nan).dropna()
    y = y.sample(min(len(y), _MOST_ROWS), random_state=0)
    return x.loc[y.index].reset_index(drop=True), y.to_numpy()


def _mechanism(causes: np.ndarray, outputs: int, rng: np.random.Generator) -> np.ndarray:
    return standardise(apply_random_mechanism(causes, outputs, rng.choice(get_args(Mechanism)), rng))


def _effect_of(x: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    """The noise has any shape and may widen, and the number may be stretched afterwards."""
    causes = rules.some_columns(rules.as_numbers(x, rng), rng)
    function, widening = _mechanism(causes, 2, rng).T
    spread = rng.uniform(0.2, 1.2) * np.exp(rng.choice([0, 0.3]) * np.clip(widening, -3, 3))
    y = standardise((function + spread * draw_variable(len(x), rng))[:, None])[:, 0]
    return x, draw_rising(y, rng) if rng.random() < 0.5 else y


def _effects_of(y: np.ndarray, rng: np.random.Generator) -> Simulated:
    columns = rng.choice(_COLUMNS)
    noise = standardise(draw_features(rng.choice(["independent", "correlated", "heavy_tailed"]), len(y), columns, rng))
    cause = np.clip(standardise(y[:, None]), -4, 4)
    spread = np.exp(rng.choice([0, 0.2]) * cause * rng.normal(size=columns))
    x = _mechanism(cause, columns, rng) * rng.uniform(0.2, 1.5, columns) + spread * noise
    return to_frame(x, "independent"), y


def _control(real: Case, truth: Direction) -> Simulated:
    """It keeps the real rows or the real labels as the cause, and simulates the effect."""
    x, y = real.draw()
    rng = stream(0, f"number control: {real.name}, {truth}")
    return _effect_of(x, rng) if truth == "causal" else _effects_of(y, rng)


def _simulated(name: str, truth: Direction) -> Simulated:
    rng = stream(0, f"fitting: {name}")
    rows = rng.choice(_ROWS)
    if truth == "anticausal":
        return _effects_of(draw_variable(rows, rng), rng)
    features = rng.choice(get_args(Features))
    return _effect_of(to_frame(draw_features(features, rows, rng.choice(_COLUMNS), rng), features), rng)


def _real_cases(data: Path) -> Iterator[Case]:
    directions = pd.read_csv(data / "tabular" / "manifest.csv", index_col="name")["direction"]
    for path in sorted((data / "outcomes").glob("*.parquet")):
        draw = partial(_real, data / "tabular" / path.name, path, "y")
        yield Case(family_of(path.stem), path.stem, "number, real", directions[path.stem], draw)
    for name, truth in _STREAMS.items():
        path = data / "untidy_streams" / f"{name}.parquet"
        yield Case(name, name, "number, real", truth, partial(_real, path, path, LABEL))


def number_cases(data: Path) -> Iterator[Case]:
    for real in _real_cases(data):
        yield real
        for truth in get_args(Direction):
            yield Case(real.family, f"{real.name}, {truth}", "number, control", truth, partial(_control, real, truth))
    for truth in get_args(Direction):
        for number in range(_SIMULATIONS):
            name = f"number, {truth} {number}"
            yield Case(name, name, "number, simulated", truth, partial(_simulated, name, truth))
