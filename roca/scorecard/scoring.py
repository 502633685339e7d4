"""Run one case, and say for how long its result stands."""

import functools
import hashlib
import importlib.metadata
import json
from pathlib import Path

import pandas as pd
from pydantic import Field

import roca
from roca.api.functions import labelled_table
from roca.checks.calibrated.check import CALIBRATED
from roca.checks.paper.check import PAPER
from roca.checks.subject import Subject
from roca.checks.unlabelled.check import UNLABELLED
from roca.pipeline import run_checks
from roca.runtime.executor import in_process
from roca.scorecard.baselines import run_baselines
from roca.scorecard.cases import Case
from roca.scorecard.folds import model_without
from roca.settings import AuditSettings, ColumnSettings, Frozen
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader

# The libraries whose versions can change a result, by the names under which they are installed.
_NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "pyarrow")
_BASELINE_LIBRARIES = ("causal-learn", "gies", "cdt", "torch", "networkx")
_KEY_CHARACTERS = 32


class Score(Frozen):
    """What one case gave. The baselines give only verdicts."""

    # By test or baseline.
    verdicts: dict[str, str]
    p_values: dict[str, float] = Field(default_factory=dict)
    anticausal_probability: float | None = None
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
    settings = AuditSettings(seed=case.seed, semi_supervised=measures_gain(case))
    table, label = labelled_table(x, y)
    with in_process() as executor:
        # A curated set may tell its classes apart by case alone, as the vowels `hid` and `hId` do.
        dataset = DatasetReader(ColumnSettings(case="keep"), settings).for_audit([MemoryPart(table)], label)
        subject = Subject(dataset, settings, direction_model=model_without(case.name) if case.is_real else None)
        findings = run_checks(executor, subject, [PAPER, CALIBRATED, UNLABELLED])
    paper = findings.result_of(PAPER)
    calibrated = findings.result_of(CALIBRATED)
    trial = findings.result_of(UNLABELLED)
    return Score(
        verdicts={"paper": paper.verdict, "calibrated": calibrated.verdict},
        p_values={"paper": paper.p_value, "calibrated": calibrated.p_value},
        anticausal_probability=calibrated.anticausal_probability,
        borderline=calibrated.borderline,
        warned=bool(findings.warnings),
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
    """Digest every file of code or fitted numbers, with its relative path. Where it is installed does not matter."""
    package = Path(roca.__file__).parent
    file_digests = {
        file.relative_to(package).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in (*package.rglob("*.py"), *package.rglob("*.json"))
    }
    return hashlib.sha256(json.dumps(file_digests, sort_keys=True).encode()).hexdigest()


@functools.cache
def _installed_version(library: str) -> str | None:
    """Look up a library's version without importing it. None if it is not installed, as a baseline's may not be."""
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return None
