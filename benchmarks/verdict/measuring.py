"""Measure each case's figures, just as an audit does. The table of them holds no row of any data set."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.verdict.case import Case
from benchmarks.verdict.numbers import number_cases
from benchmarks.verdict.real import graph_cases, mixed_cases, table_cases
from benchmarks.verdict.simulated import simulated_cases
from benchmarks.verdict.texts import text_cases
from roca.api.functions import labelled_table
from roca.checks.base import Context
from roca.checks.calibrated.check import find_probability, measure_for_the_model
from roca.checks.calibrated.figures import measure_figures
from roca.checks.calibrated.result import CalibratedResult
from roca.checks.subject import Subject
from roca.learning.direction_model import DirectionModel
from roca.runtime.executor import in_process
from roca.settings import AuditSettings, ColumnSettings
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader

TABLE = Path(__file__).with_name("measured.csv")
_DECIMALS = 3


def all_cases(data: Path) -> list[Case]:
    makers = (table_cases, mixed_cases, graph_cases, text_cases, number_cases)
    return [*(case for make in makers for case in make(data)), *simulated_cases()]


def measure_all(cases: Sequence[Case]) -> None:
    rows = Parallel(n_jobs=-1, verbose=1)(delayed(measure)(case) for case in cases)
    pd.DataFrame(rows).round(_DECIMALS).to_csv(TABLE, index=False)


def measure(case: Case) -> dict[str, object]:
    """The figures of one draw."""
    with in_process() as executor, warnings.catch_warnings(action="ignore"):
        evidence, null = measure_for_the_model(Context(executor, _subject(case, seed=0)))
    identity = {"family": case.family, "name": case.name, "kind": case.kind, "truth": case.truth}
    return identity | asdict(evidence.reach) | measure_figures(evidence, null)


def audit(case: Case, model: DirectionModel, seed: int) -> CalibratedResult:
    """With as many draws as an audit makes."""
    with in_process() as executor, warnings.catch_warnings(action="ignore"):
        return find_probability(executor, replace(_subject(case, seed), direction_model=model))


def _subject(case: Case, seed: int) -> Subject:
    settings = AuditSettings(seed=seed)
    table, label = labelled_table(*case.draw())
    roles = {label: "numeric"} if case.kind.startswith("number") else {}
    reader = DatasetReader(ColumnSettings(case="keep", roles=roles), settings)
    return Subject(reader.for_audit([MemoryPart(table)], label), settings)
