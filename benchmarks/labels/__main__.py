"""python -m benchmarks.labels DATA SPLIT PART...

DATA holds the folders `raters` and `images/cifar10n`. SPLIT is `tuning` or `held_out`. A PART is `rates`, for the
model's interval and the re-check, or `consensus`, which needs: pip install crowd-kit
Vectors are cached in the store that ROCA_STORE names.
"""

import multiprocessing
import sys
import warnings
from pathlib import Path

import pandas as pd

from benchmarks.label_errors.cases import Split
from benchmarks.labels.cases import SEVERAL_ANSWERS, deliveries, read_crowd
from benchmarks.labels.rechecks import measure
from data_catalog.catalog.file import Catalog
from data_catalog.catalog.jobs import store_url


def report_rates(data: Path, store: Path, split: Split) -> None:
    cases = list(deliveries(data, store, split))
    with multiprocessing.get_context("spawn").Pool() as pool:
        table = pd.DataFrame([line for lines in pool.imap(measure, cases) for line in lines])
    table["put right"] = table["name"].str.endswith("put right")
    ours = table[table["ranking"] == "model"]
    shown = ["true rate", "model covers", "model's width", "covered", "width", "width_in_population"]
    print(ours.groupby(["name", "size"], sort=False)[shown].mean().round(3).to_string())
    print(ours.groupby(["put right", "size"])[shown].mean().round(3).to_string())
    print(ours.groupby("put right")["model covers"].agg(["sum", "count", "size"]).to_string())
    drawn = ["covered", "covered_at_end", "breached", "wrongly_met", "width"]
    print(table.groupby(["put right", "ranking"])[drawn].agg(["mean", "min", "max"]).round(3).to_string())


def report_consensus(data: Path, store: Path) -> None:
    from benchmarks.labels.consensus import shares_right

    table = pd.DataFrame({name: shares_right(read_crowd(data, store, name)) for name in SEVERAL_ANSWERS})
    print(table.assign(mean=table.mean(axis=1)).round(3).to_string())


def main(folder: str, split: Split, *parts: str) -> None:
    warnings.simplefilter("ignore")
    store = Path(store_url(None, Catalog()))
    if "rates" in parts:
        report_rates(Path(folder), store, split)
    if "consensus" in parts:
        report_consensus(Path(folder), store)


if __name__ == "__main__":
    main(*sys.argv[1:])
