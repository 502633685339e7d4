"""Measure each case's figures, just as an audit does. The table of them holds no row of any data set."""

import warnings
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.verdict.case import Case
from benchmarks.verdict.real import graph_cases, mixed_cases, table_cases
from benchmarks.verdict.simulated import simulated_cases
from roca.api.functions import labelled_table
from roca.checks.calibrated.check import measure_for_the_model
from roca.checks.calibrated.figures import measure_figures
from roca.checks.subject import Subject
from roca.runtime.executor import in_process
from roca.settings import AuditSettings, ColumnSettings
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader

TABLE = Path(__file__).with_name("measured.csv")
_DECIMALS = 3


def measure_all(data: Path) -> None:
    cases = [*table_cases(data), *mixed_cases(data), *graph_cases(data), *simulated_cases()]
    rows = Parallel(n_jobs=-1, verbose=1)(delayed(measure)(case) for case in cases)
    pd.DataFrame(rows).round(_DECIMALS).to_csv(TABLE, index=False)


def measure(case: Case) -> dict[str, object]:
    settings = AuditSettings()
    with in_process() as executor, warnings.catch_warnings(action="ignore"):
        table, label = labelled_table(*case.draw())
        dataset = DatasetReader(ColumnSettings(case="keep"), settings).for_audit([MemoryPart(table)], label)
        evidence, null = measure_for_the_model(executor, Subject(dataset, settings))
    identity = {"family": case.family, "name": case.name, "kind": case.kind, "truth": case.truth}
    return identity | asdict(evidence.reach) | measure_figures(evidence, null)
