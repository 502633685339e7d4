"""The cases that the scorecard runs."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, get_args

import numpy as np
import pandas as pd

from roca import simulate
from roca.seeding import stream
from roca.settings import Direction, Frozen
from roca.simulate.families import Features, Mechanism, Simulated
from roca.simulate.label_errors import ErrorKind

DIRECTIONS: tuple[Direction, ...] = ("causal", "anticausal")
CLEAN, NOISY, RESEEDED = "Real sets, clean", "Real sets, 30% symmetric errors", "Real sets, clean, another seed"
PAPER, BASELINES = "The paper's sets, all label errors", "Baselines"
ERRORS = [(None, 0.0), *product(get_args(ErrorKind), (0.1, 0.2, 0.3))]
# No rule or threshold was chosen on draws from this seed.
_DESIGN_SEED = 2027


class RealSet(Frozen):
    name: str
    direction: Direction
    group: str = ""


class Case(Frozen):
    """One audit. Cases that differ only in `group` are computed once."""

    group: str
    name: str
    truth: Direction
    # The simulator's arguments, or None for a real set.
    simulation: dict[str, Any] | None = None
    # A way of spoiling simulated data: a key of SPOILERS.
    spoiler: str | None = None
    errors: ErrorKind | None = None
    rate: float = 0.0
    seed: int = 0
    baselines: bool = False

    def data(self, real: pd.DataFrame | None) -> Simulated:
        if real is not None:
            x, y = real.drop(columns="label"), real["label"].to_numpy()
        else:
            x, y = getattr(simulate, self.truth)(**(self.simulation or {}))
        if self.spoiler:
            x, y = SPOILERS[self.spoiler](x, y, stream(len(y), self.name))
        return x, simulate.add_label_errors(x, y, kind=self.errors, rate=self.rate) if self.errors else y


def _outliers(x: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Simulated:
    return x.mask(rng.random(x.shape) < 0.003, 1e4 * rng.normal(size=x.shape)), y


def _copies(x: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> Simulated:
    rows = rng.integers(len(y) // 5, size=len(y))
    return x.iloc[rows], y[rows]


SPOILERS = {
    "outliers": _outliers,
    "copies": _copies,
    "log-normal": lambda x, y, rng: (np.exp(2 * x), y),
    "cauchy": lambda x, y, rng: (np.tan(np.pi * (x.rank() / (len(x) + 1) - 0.5)), y),
    "label copy": lambda x, y, rng: (x.assign(copy=y), y),
}


def suite(real: Sequence[RealSet], quick: bool, baselines: bool) -> list[Case]:
    sets = [Case(group=CLEAN, name=entry.name, truth=entry.direction) for entry in real]
    cases = sets + _varied(sets, group=NOISY, errors="symmetric", rate=0.3)
    cases += _simulated("500 rows", rows=500, draws=1 if quick else 3)
    papers = [case for case, entry in zip(sets, real, strict=True) if entry.group == "paper"]
    synthetic = {"rows": 20_000, "mechanism": "polynomial"}
    papers += [Case(group=PAPER, name=f"syn{way.title()}", truth=way, simulation=synthetic) for way in DIRECTIONS]
    if not quick:
        cases += _simulated("5,000 rows", rows=5000, draws=2)
        cases += _simulated("6 to 50 classes", rows=2500, classes=(6, 10, 20, 50))
        cases += _simulated("faint classes", rows=1000, ways=("anticausal",), separation=1.7)
        cases += list(_simulated("500,000 rows", rows=500_000, ways=("causal",), columns=(4, 10)))[::2][:10]
        cases += _weak_spots()
        cases += _varied(sets, group=RESEEDED, seed=1)
        cases += [case for kind, rate in ERRORS for case in _varied(papers, group=PAPER, errors=kind, rate=rate)]
    if baselines:
        cases += _varied(papers, group=BASELINES, baselines=True)
        cases += _varied(papers, group=BASELINES, baselines=True, errors="symmetric", rate=0.3)
    return cases


def _varied(cases: Sequence[Case], **changes: Any) -> list[Case]:
    return [case.model_copy(update=changes) for case in cases]


def _simulated(
    title: str,
    rows: int,
    draws: int = 1,
    ways: Sequence[Direction] = DIRECTIONS,
    classes: Sequence[int] = (2, 2, 3, 5),
    columns: Sequence[int] = (4, 10, 30),
    **more: Any,
) -> Iterator[Case]:
    """Every kind of feature under every mechanism. Of the four mechanisms, the surrogates know only the linear one."""
    for way in ways:
        rng = stream(_DESIGN_SEED, f"{title} {way}")
        for _, features, mechanism in product(range(draws), get_args(Features), get_args(Mechanism)):
            simulation = {
                "rows": rows,
                "columns": int(rng.choice(columns)),
                "classes": int(rng.choice(classes)),
                "features": features,
                "mechanism": mechanism,
                "imbalance": int(rng.choice((1, 1, 4))),
                "seed": int(rng.integers(2**31)),
            }
            name = f"{features}, {mechanism}"
            yield Case(group=f"Simulated {way}, {title}", name=name, truth=way, simulation=simulation | more)


def _weak_spots() -> Iterator[Case]:
    spots: list[tuple[str, Direction, str | None, dict[str, Any]]] = [
        ("strongly log-normal", "anticausal", "log-normal", {}),
        ("Cauchy features", "causal", "cauchy", {}),
        ("extreme outliers", "anticausal", "outliers", {}),
        ("more columns than rows", "anticausal", None, {"rows": 100, "columns": 400}),
        ("rows copied five times", "causal", "copies", {}),
        ("a column that copies the label", "causal", "label copy", {}),
        ("few rows and 30% errors", "anticausal", None, {"rows": 150}),
    ]
    for (title, truth, spoiler, changes), draw in product(spots, range(10)):
        yield Case(
            group=f"Weak spot: {title} ({truth})",
            name=f"draw {draw}",
            truth=truth,
            simulation={"rows": 1000, "columns": 10, "classes": 2 + draw % 2, "seed": _DESIGN_SEED + draw} | changes,
            spoiler=spoiler,
            errors="symmetric" if "errors" in title else None,
            rate=0.3 * ("errors" in title),
        )
