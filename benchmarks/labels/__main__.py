"""python -m benchmarks.labels DATA SPLIT PART...

DATA holds the folders `raters` and `images/cifar10n`. SPLIT is `tuning` or `held_out`. A PART is `rates`, for the
model's interval and the re-check, or `consensus`, which needs: pip install crowd-kit
Vectors are cached in the store that ROCA_STORE names.
"""

import multiprocessing
import sys
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import roca
from benchmarks.label_errors.cases import Case, Split
from benchmarks.labels.cases import SEVERAL_ANSWERS, deliveries, read_crowd
from benchmarks.labels.rechecks import draw_many
from data_catalog.catalog.file import Catalog
from data_catalog.catalog.jobs import store_url

_DRAWS = 1000
_ROUNDS = 4


def measure(case: Case) -> list[dict[str, object]]:
    with threadpool_limits(1):
        errors = roca.find_label_errors(case.features, case.labels, case="keep")
    rate = case.is_wrong.mean()
    low, high = errors.interval or (np.nan, np.nan)
    model = {
        "name": case.name,
        "size": case.kind,
        "true rate": rate,
        "model covers": float(low <= rate <= high) if errors.interval else np.nan,
        "model's width": high - low,
    }
    probability = errors.rows["error_probability"].to_numpy()
    useless = np.random.default_rng(0).permutation(probability)
    rankings = {"model": probability, "useless": useless, "reversed": _reversed(probability)}
    return [
        model | {"ranking": name} | asdict(draw_many(ranking, case.is_wrong, _DRAWS, _ROUNDS))
        for name, ranking in rankings.items()
    ]


def _reversed(probability: np.ndarray) -> np.ndarray:
    """The safest row gets the probability of the most doubtful."""
    return np.sort(probability)[::-1][np.argsort(np.argsort(probability))]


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
