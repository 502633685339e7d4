"""Run one case, and say for how long its result stands."""

import functools
import hashlib
import importlib.metadata
import json
from pathlib import Path

import pandas as pd
from pydantic import Field

import roca
from roca.scorecard.baselines import run_baselines
from roca.scorecard.cases import Case
from roca.settings import Frozen

# The libraries whose versions can change a result, by the names under which they are installed.
_NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "pyarrow")
_BASELINE_LIBRARIES = ("causal-learn", "gies", "cdt", "torch", "networkx")
_KEY_CHARACTERS = 32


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
    """Name a result by all that can affect it: its case, its data, RoCA's code and the libraries' versions."""
    libraries = list(_NUMERICAL_LIBRARIES)
    if case.baselines:
        libraries += _BASELINE_LIBRARIES
    inputs = {
        "case": case.model_dump(mode="json", exclude={"group"}),
        # The only way in which the group affects a result.
        "measures_gain": measures_gain(case),
        "data": data_stamp,
        "code": _package_digest(),
        "libraries": {library: _installed_version(library) for library in libraries},
    }
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:_KEY_CHARACTERS]


@functools.cache
def _package_digest() -> str:
    """Digest every Python file of the package, with its relative path. Where it is installed does not matter."""
    package = Path(roca.__file__).parent
    file_digests = {
        file.relative_to(package).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in package.rglob("*.py")
    }
    return hashlib.sha256(json.dumps(file_digests, sort_keys=True).encode()).hexdigest()


@functools.cache
def _installed_version(library: str) -> str | None:
    """Look up a library's version without importing it. None if it is not installed, as a baseline's may not be."""
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return None
