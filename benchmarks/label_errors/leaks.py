"""The leaks that are claimed in real tables, and how many of those that were planted in them are named."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.label_errors.cases import LABEL, Split, tables
from roca.checks.leaks.survey import survey_columns
from roca.settings import AuditSettings, ColumnSettings
from roca.table.from_python import to_table
from roca.table.parts import MemoryPart
from roca.table.reader import DatasetReader

_PLANTED_ROWS = 1500


def named_leaks(table: pd.DataFrame) -> list[str]:
    dataset = DatasetReader(ColumnSettings(case="keep"), AuditSettings()).for_audit(
        [MemoryPart(to_table(table))], LABEL
    )
    survey = survey_columns(dataset, seed=0)
    return [name for leak in survey.leaks for name in leak.names]


def _filled_for_one_class(labels: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    is_filled = labels == labels.value_counts().index[1]
    return pd.DataFrame({"planted": np.where(is_filled, rng.normal(size=len(labels)), np.nan)})


def _filled_for_half_of_one_class(labels: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    return _filled_for_one_class(labels, rng).where(pd.Series(rng.random(len(labels)) < 0.5), axis=0)


def _one_hot_copies(labels: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    return pd.get_dummies(labels, prefix="planted", dtype=int)


def _jittered_code(labels: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame({"planted": pd.factorize(labels)[0] + rng.normal(0, 0.1, len(labels))})


_PLANTS: dict[str, Callable[[pd.Series, np.random.Generator], pd.DataFrame]] = {
    "filled for one class": _filled_for_one_class,
    "filled for half of one class": _filled_for_half_of_one_class,
    "one-hot copies": _one_hot_copies,
    "the class's number, jittered": _jittered_code,
}


def report_leaks(data: Path, split: Split) -> None:
    paths = tables(data, split)
    if split == "held_out":
        paths += tables(data, "tuning")
    for group, files in {"mixed": sorted((data / "mixed").glob("*.parquet")), "tabular": paths}.items():
        claims = {path.stem: named_leaks(pd.read_parquet(path)) for path in files}
        claims = {name: columns for name, columns in claims.items() if columns}
        print(f"{group}: a leak is claimed in {len(claims)} of {len(files)}: {claims}")

    for title, plant in _PLANTS.items():
        missed = []
        for path in tables(data, split):
            table = pd.read_parquet(path)
            table = table.sample(min(_PLANTED_ROWS, len(table)), random_state=0, ignore_index=True)
            planted = plant(table[LABEL], np.random.default_rng(0))
            if planted.columns.intersection(named_leaks(table.join(planted))).empty:
                missed.append(path.stem)
        print(f"Planted, {title}: missed in {len(missed)} of {len(tables(data, split))}: {missed}")
