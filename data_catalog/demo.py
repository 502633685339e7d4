"""The data sets of `roca demo`."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from sklearn.datasets import load_breast_cancer

from data_catalog.catalog.entry import Overrides
from data_catalog.storage.locations import Location
from data_catalog.store.parquet import parquet_bytes
from data_catalog.store.root import Store
from roca.simulate import orchard, syn_causal
from roca.table.from_python import to_table

ORCHARD = "demo-orchard"
_RULE_ROWS = 3000


@dataclass(frozen=True)
class DemoSet:
    name: str
    source: str
    overrides: Overrides
    introduction: str
    # What happened, by the delivery's name.
    stories: Mapping[str, str]


def write_demo_data(store: Store) -> list[DemoSet]:
    """Write them into the store, so that the commands in their reports can be run again."""
    folder = store.root / "demo"
    # Wisconsin Diagnostic Breast Cancer (Wolberg, Street and Mangasarian).
    tumours = load_breast_cancer(as_frame=True)
    features, labels = syn_causal(_RULE_ROWS)
    return [
        _orchard(folder),
        _single(
            folder,
            "demo-rule",
            features.assign(label=labels),
            "For contrast, simulated rows whose label a rule computes from the columns.",
        ),
        _single(
            folder,
            "demo-tumours",
            tumours.data.assign(label=tumours.target_names[tumours.target]),
            "Real measurements of cells, which the kind of tumour shapes.",
        ),
    ]


def write_redelivery(store: Store) -> None:
    month = orchard.redelivery()
    for file, table in month.files().items():
        (store.root / "demo" / ORCHARD / month.name / file).write(parquet_bytes(to_table(table)))


def _orchard(folder: Location) -> DemoSet:
    name = ORCHARD
    months = orchard.months()
    for month in months:
        for file, table in month.files().items():
            _write_once(folder / name / month.name / file, table)
    keys = {"label": orchard.LABEL, "columns": {"roles": orchard.ROLES}, "delivery": {"kind": "partition"}}
    # Two of the months are meant to be rejected, which is no failure of the demo.
    keys["gates"] = {"fail_on": "never"}
    introduction = (
        "Each month, an orchard sends simulated measurements of apples, pears and quinces, with their labels."
    )
    stories = {month.name: month.story for month in months}
    return DemoSet(name, str(folder / name), Overrides.of(keys), introduction, stories)


def _single(folder: Location, name: str, table: pd.DataFrame, introduction: str) -> DemoSet:
    file = folder / f"{name}.parquet"
    _write_once(file, table)
    return DemoSet(name, str(file), Overrides(label="label"), introduction, stories={})


def _write_once(file: Location, table: pd.DataFrame) -> None:
    """A file that was written again would count as a new delivery."""
    if not file.exists():
        file.write(parquet_bytes(to_table(table)))
