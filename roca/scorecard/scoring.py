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
    # By test or baseline.
    verdicts: dict[str, str]
    p_values: dict[str, float] = Field(default_factory=dict)
    borderline: bool = False
    warned: bool = False
    gain: float | None = None
    helps: bool | None = None


def score(case: Case, real: pd.DataFrame | None) -> Score:
    x, y = case.data(real)
    if case.baselines:
        return Score(verdicts=run_baselines(x, y))
    result = roca.audit(x, y, seed=case.seed, semi_supervised=wants_gain(case))
    check = result.semi_supervised
    return Score(
        verdicts={"paper": result.paper.verdict, "calibrated": result.calibrated.verdict},
        p_values={"paper": result.paper.p_value, "calibrated": result.calibrated.p_value},
        borderline=result.calibrated.borderline,
        warned=bool(result.warnings),
        gain=check.gain,
        helps=None if check.gain is None else check.outcome == "helps",
    )


def wants_gain(case: Case) -> bool:
    is_clean_real_set = case.simulation is None and (case.errors, case.seed) == (None, 0)
    return is_clean_real_set or case.group.endswith(" 5,000 rows")


def cache_key(case: Case, data_stamp: str) -> str:
    """A result stands for as long as its case, its data and the code that computed it do."""
    code = _code_digest(("scorecard/baselines",) if case.baselines else _NUMERICAL_CODE)
    return hashlib.sha256((case.model_dump_json(exclude={"group"}) + data_stamp + code).encode()).hexdigest()[:32]


@functools.cache
def _code_digest(patterns: tuple[str, ...]) -> str:
    files = sorted(file for pattern in patterns for file in Path(roca.__file__).parent.glob(f"{pattern}.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
