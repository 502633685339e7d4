"""python -m benchmarks.numbers DATA tuning|held_out [faults|periods|ranking|changes|corrections|ratings ...]

DATA holds the folders `outcomes`, `tabular`, `untidy_streams` and `raters`. Run `held_out` only to publish its figures.
"""

import sys
from pathlib import Path

import pandas as pd

from benchmarks.numbers.changes import measure_changes, measure_corrections
from benchmarks.numbers.faults import measure_faults, measure_periods
from benchmarks.numbers.ranking import measure_ranking
from benchmarks.numbers.ratings import measure_ratings
from benchmarks.numbers.sets import Split


def _print(cases: pd.DataFrame, by: list[str]) -> None:
    groups = cases.groupby(by)
    print(groups.mean(numeric_only=True).round(3).assign(cases=groups.size()).to_string())


def main(data: str, split: Split, *parts: str) -> None:
    folder = Path(data)
    measures = {
        "faults": (lambda: measure_faults(folder, split), ["kind"]),
        "periods": (lambda: measure_periods(folder, split), ["kind"]),
        "ranking": (lambda: measure_ranking(folder, split), ["kind"]),
        "changes": (lambda: measure_changes(split), ["direction", "change"]),
        "corrections": (lambda: measure_corrections(split), ["corrected"]),
        "ratings": (lambda: measure_ratings(folder), ["set", "by"]),
    }
    for part in parts or measures:
        measure, by = measures[part]
        print(f"\n{part.capitalize()}")
        _print(measure(), by)


if __name__ == "__main__":
    main(*sys.argv[1:])
