"""The cases that the scorecard runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple, get_args

import pandas as pd

from roca import simulate
from roca.runtime.seeding import stream
from roca.scorecard.spoilers import SPOILERS
from roca.settings import Direction, Frozen
from roca.simulate.families import Features, Mechanism, Simulated
from roca.simulate.label_errors import ErrorKind

# Keyword arguments of `simulate.causal` or `simulate.anticausal`.
SimulatorArguments = dict[str, int | float | str]

DIRECTIONS: tuple[Direction, ...] = ("causal", "anticausal")

# The groups that have tables of their own.
CLEAN = "Real sets, clean"
NOISY = "Real sets, 30% symmetric errors"
RESEEDED = "Real sets, clean, another seed"
PAPER = "The paper's sets, all label errors"
BASELINES = "Baselines"

# No rule or threshold was chosen on draws from this seed.
_DESIGN_SEED = 2027
# The rate of label errors wherever a title says 30%.
_NOISY_RATE = 0.3
# Two in three simulated sets have balanced classes.
_IMBALANCES = (1, 1, 4)
# Sets of 500,000 rows are slow, so only a few are run.
_LARGE_SETS = 10
_DRAWS_PER_WEAK_SPOT = 10


class AddedErrors(NamedTuple):
    # None for clean labels.
    kind: ErrorKind | None
    rate: float


# The columns of the paper's tables.
PAPER_LABEL_ERRORS = [
    AddedErrors(kind=None, rate=0.0),
    *(AddedErrors(kind, rate) for kind, rate in product(get_args(ErrorKind), (0.1, 0.2, 0.3))),
]


class RealSet(Frozen):
    """A real data set whose direction is known: one row of the manifest."""

    name: str
    direction: Direction
    # "paper" for a set that the paper uses.
    group: str = ""


class Case(Frozen):
    """One audit. Cases that differ only in `group` are computed once, if both or neither measure the gain."""

    group: str
    name: str
    truth: Direction
    # None for a real set.
    simulation: SimulatorArguments | None = None
    # A way of spoiling simulated data: a key of SPOILERS.
    spoiler: str | None = None
    # The label errors to add, and their rate.
    errors: ErrorKind | None = None
    rate: float = 0.0
    # The audit's seed. The simulator has its own.
    seed: int = 0
    # Whether to run the baselines in place of the audit.
    baselines: bool = False

    @property
    def is_real(self) -> bool:
        return self.simulation is None

    def data(self, real: pd.DataFrame | None) -> Simulated:
        """Make the features (rows, columns) and the labels (rows,), from `real` if the case is of a real set."""
        if real is not None:
            x = real.drop(columns="label")
            y = real["label"].to_numpy()
        else:
            simulator = getattr(simulate, self.truth)
            x, y = simulator(**(self.simulation or {}))
        if self.spoiler:
            spoil = SPOILERS[self.spoiler]
            x, y = spoil(x, y, stream(len(y), self.name))
        if self.errors:
            y = simulate.add_label_errors(x, y, kind=self.errors, rate=self.rate)
        return x, y


def suite(real: Sequence[RealSet], quick: bool, baselines: bool) -> list[Case]:
    """List the cases in the order of the tables. `quick` keeps only those that are useful for tuning."""
    clean = [_real_case(real_set) for real_set in real]
    paper_sets = _paper_sets(real)

    cases = clean + _varied(clean, group=NOISY, errors="symmetric", rate=_NOISY_RATE)
    cases += _simulated("500 rows", rows=500, draws=1 if quick else 3)
    if not quick:
        cases += _simulated("5,000 rows", rows=5000, draws=2)
        cases += _simulated("6 to 50 classes", rows=2500, classes=(6, 10, 20, 50))
        cases += _simulated("faint classes", rows=1000, directions=("anticausal",), separation=1.7)
        large_sets = _simulated("500,000 rows", rows=500_000, directions=("causal",), columns=(4, 10))
        # Every other one, so that the few span more kinds of feature.
        cases += large_sets[::2][:_LARGE_SETS]
        cases += _weak_spot_cases()
        cases += _varied(clean, group=RESEEDED, seed=1)
        for errors in PAPER_LABEL_ERRORS:
            cases += _varied(paper_sets, group=PAPER, errors=errors.kind, rate=errors.rate)
    if baselines:
        cases += _varied(paper_sets, group=BASELINES, baselines=True)
        cases += _varied(paper_sets, group=BASELINES, baselines=True, errors="symmetric", rate=_NOISY_RATE)
    return cases


def _real_case(real_set: RealSet) -> Case:
    return Case(group=CLEAN, name=real_set.name, truth=real_set.direction)


def _paper_sets(real: Sequence[RealSet]) -> list[Case]:
    """The paper's real sets, and its two synthetic ones."""
    cases = [_real_case(real_set) for real_set in real if real_set.group == "paper"]
    simulation: SimulatorArguments = {"rows": 20_000, "mechanism": "polynomial"}
    for direction in DIRECTIONS:
        cases.append(Case(group=PAPER, name=f"syn{direction.title()}", truth=direction, simulation=simulation))
    return cases


def _varied(cases: Sequence[Case], **changes: object) -> list[Case]:
    """Copy the cases with some fields changed."""
    return [case.model_copy(update=changes) for case in cases]


def _simulated(
    title: str,
    rows: int,
    draws: int = 1,
    directions: Sequence[Direction] = DIRECTIONS,
    classes: Sequence[int] = (2, 2, 3, 5),
    columns: Sequence[int] = (4, 10, 30),
    **simulator_arguments: float,
) -> list[Case]:
    """Make `draws` cases of every kind of feature under every mechanism, in each direction.

    Each case draws its size from `classes` and `columns`. Of the four mechanisms, the surrogates know only the
    linear one.
    """
    cases = []
    for direction in directions:
        rng = stream(_DESIGN_SEED, f"{title} {direction}")
        for _, features, mechanism in product(range(draws), get_args(Features), get_args(Mechanism)):
            simulation: SimulatorArguments = {
                "rows": rows,
                "columns": int(rng.choice(columns)),
                "classes": int(rng.choice(classes)),
                "features": features,
                "mechanism": mechanism,
                "imbalance": int(rng.choice(_IMBALANCES)),
                "seed": int(rng.integers(2**31)),
                **simulator_arguments,
            }
            case = Case(
                group=f"Simulated {direction}, {title}",
                name=f"{features}, {mechanism}",
                truth=direction,
                simulation=simulation,
            )
            cases.append(case)
    return cases


@dataclass(frozen=True)
class _WeakSpot:
    """A kind of data that is hard for the tests."""

    title: str
    truth: Direction
    spoiler: str | None = None
    # Where it differs from the other weak spots' simulation.
    simulation: SimulatorArguments = field(default_factory=dict)
    errors: ErrorKind | None = None
    rate: float = 0.0


_WEAK_SPOTS = (
    _WeakSpot("strongly log-normal", "anticausal", spoiler="log-normal"),
    _WeakSpot("Cauchy features", "causal", spoiler="cauchy"),
    _WeakSpot("extreme outliers", "anticausal", spoiler="outliers"),
    _WeakSpot("more columns than rows", "anticausal", simulation={"rows": 100, "columns": 400}),
    _WeakSpot("rows copied five times", "causal", spoiler="copies"),
    _WeakSpot("a column that copies the label", "causal", spoiler="label copy"),
    _WeakSpot("few rows and 30% errors", "anticausal", simulation={"rows": 150}, errors="symmetric", rate=_NOISY_RATE),
)


def _weak_spot_cases() -> list[Case]:
    cases = []
    for spot, draw in product(_WEAK_SPOTS, range(_DRAWS_PER_WEAK_SPOT)):
        simulation: SimulatorArguments = {
            "rows": 1000,
            "columns": 10,
            "classes": 2 if draw % 2 == 0 else 3,
            "seed": _DESIGN_SEED + draw,
        }
        case = Case(
            group=f"Weak spot: {spot.title} ({spot.truth})",
            name=f"draw {draw}",
            truth=spot.truth,
            simulation=simulation | spot.simulation,
            spoiler=spot.spoiler,
            errors=spot.errors,
            rate=spot.rate,
        )
        cases.append(case)
    return cases
