"""python -m benchmarks.label_errors DATA SPLIT PART...

DATA holds the folders `tabular`, `mixed` and `images/cifar10n`. SPLIT is `tuning` or `held_out`. A PART is `tables`,
`cifar` or `leaks`. CIFAR's vectors are cached in the store that ROCA_STORE names.
"""

import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import roca
from benchmarks.label_errors import peer
from benchmarks.label_errors.cases import Case, Split, cifar_cases, table_cases, tables
from benchmarks.label_errors.leaks import report_leaks
from benchmarks.timing import timed
from data_catalog.catalog.file import Catalog
from data_catalog.catalog.jobs import store_url

_CIFAR_COLUMNS = {"tuning": ("label", "random2", "random3"), "held_out": ("aggre", "random1", "worst")}
# Cleanlab is credited with the best of these, by hindsight.
_INVERSE_PENALTIES = (1, 3, 10)


@dataclass(frozen=True)
class Outcome:
    kind: str
    true_rate: float
    # NaN where none is given, as the next two are.
    rate: float
    rate_error: float
    covered: float
    given: bool
    suspects: float
    peer_flagged: float
    # NaN where no label is wrong.
    precision: float
    # The better of cleanlab's scores in this case.
    peer_precision: float
    cpu_seconds: float
    peer_cpu_seconds: float


def measure(case: Case, run_peer: Callable[[], Sequence[peer.Flags]]) -> Outcome:
    ours = timed(lambda: roca.find_label_errors(case.features, case.labels, case="keep"))
    theirs = timed(run_peer)
    found = ours.result
    interval = found.narrow_interval
    true_rate = case.is_wrong.mean()
    rate = np.nan if found.rate is None else found.rate

    def average_precision(ranking: np.ndarray) -> float:
        return average_precision_score(case.is_wrong, ranking) if true_rate else np.nan

    return Outcome(
        kind=case.kind,
        true_rate=true_rate,
        rate=rate,
        rate_error=abs(rate - true_rate),
        covered=float(interval[0] <= true_rate <= interval[1]) if interval else np.nan,
        given=found.rate is not None,
        suspects=found.rows["suspect"].mean(),
        peer_flagged=min(flags.is_flagged.mean() for flags in theirs.result),
        precision=average_precision(found.rows["error_probability"].fillna(0)),
        peer_precision=max(average_precision(ranking) for flags in theirs.result for ranking in flags.rankings),
        cpu_seconds=ours.cpu_seconds,
        peer_cpu_seconds=theirs.cpu_seconds / len(theirs.result),
    )


def measure_table(case: Case) -> Outcome:
    return measure(case, lambda: [peer.on_table(case.features, case.labels)])


def measure_images(case: Case) -> Outcome:
    vectors = np.stack(case.features["image"])
    return measure(case, lambda: [peer.on_embeddings(vectors, case.labels, c) for c in _INVERSE_PENALTIES])


def print_means(outcomes: Sequence[Outcome]) -> None:
    frame = pd.DataFrame([asdict(outcome) for outcome in outcomes])
    means = frame.groupby("kind", sort=False).mean()
    means.loc["all"] = frame.drop(columns="kind").mean()
    print(means.round(4).to_string(), flush=True)


def main(folder: str, split: Split, *parts: str) -> None:
    warnings.simplefilter("ignore")
    data = Path(folder)
    if "tables" in parts:
        paths = tables(data, split)
        print(f"{len(paths)} tables")
        print_means([measure_table(case) for path in paths for case in table_cases(path)])
    if "cifar" in parts:
        store = Path(store_url(None, Catalog()))
        print_means([measure_images(case) for case in cifar_cases(data, store, _CIFAR_COLUMNS[split])])
    if "leaks" in parts:
        report_leaks(data, split)


if __name__ == "__main__":
    main(*sys.argv[1:])
