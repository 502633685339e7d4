"""Run one case."""

import functools
import hashlib
from pathlib import Path

import pandas as pd
from pydantic import Field

import roca
from roca.scorecard.baselines import run_baselines
from roca.scorecard.cases import Case
from roca.settings import Frozen

_NUMERICAL_CODE = (
    "blocks/*",
    "checks/*/*",
    "clustering/*",
    "features/*",
    "simulate/*",
    "in_memory",
    "linear_algebra",
)


class Score(Frozen):
    """What one case gave. The baselines give only verdicts."""

    # By test or baseline.
    verdicts: dict[str, str]
    p_values: dict[str, float] = Field(default_factory=dict)
    # Whether the calibrated verdict was borderline.
    borderline: bool = False
    # Whether the audit gave any warning.
    warned: bool = False
    # The gain from unlabelled data, and whether it is a clear one. None where it was not measured.
    gain: float | None = None
    helps: bool | None = None


def score(case: Case, real: pd.DataFrame | None) -> Score:
    """Audit the case's data, or run the baselines on it. `real` is its real set, or None for a simulated case."""
    x, y = case.data(real)
    if case.baselines:
        return Score(verdicts=run_baselines(x, y))
    result = roca.audit(x, y, seed=case.seed, semi_supervised=measures_gain(case))
    trial = result.semi_supervised
    return Score(
        verdicts={"paper": result.paper.verdict, "calibrated": result.calibrated.verdict},
        p_values={"paper": result.paper.p_value, "calibrated": result.calibrated.p_value},
        borderline=result.calibrated.borderline,
        warned=bool(result.warnings),
        gain=trial.gain,
        helps=None if trial.gain is None else trial.outcome == "helps",
    )


def measures_gain(case: Case) -> bool:
    """Whether the case's audit includes the trial of unlabelled data."""
    is_clean_real_set = case.is_real and case.errors is None and case.seed == 0
    return is_clean_real_set or case.group.endswith(" 5,000 rows")


def cache_key(case: Case, data_stamp: str) -> str:
    """A result stands for as long as its case, its data and the code that computed it do."""
    code = _code_digest(("scorecard/baselines",) if case.baselines else _NUMERICAL_CODE)
    return hashlib.sha256((case.model_dump_json(exclude={"group"}) + data_stamp + code).encode()).hexdigest()[:32]


@functools.cache
def _code_digest(patterns: tuple[str, ...]) -> str:
    files = sorted(file for pattern in patterns for file in Path(roca.__file__).parent.glob(f"{pattern}.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
