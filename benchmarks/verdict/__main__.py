"""python -m benchmarks.verdict [DATA]

Fits the shipped model and the scorecard's, prints the cross-validated figures, and draws docs/calibration.svg. With
DATA, which holds the folders `tabular`, `outcomes`, `mixed`, `graphs`, `raters` and `untidy_streams`, it first measures
one draw of every case again, and afterwards audits the real sets and the controls in full.
"""

import sys
from pathlib import Path

import pandas as pd

from benchmarks.verdict.audits import audit_all, print_audits
from benchmarks.verdict.fitting import fit, folds, probabilities
from benchmarks.verdict.measuring import TABLE, all_cases, measure_all
from benchmarks.verdict.reporting import calibration_plot, is_set_aside, tallies
from roca.scorecard.folds import Fold, Folds

_ROOT = Path(__file__).parents[2]


def main(data: str | None = None) -> None:
    all_of_them = all_cases(Path(data)) if data else []
    if data:
        measure_all(all_of_them)
    table = pd.read_csv(TABLE)
    (_ROOT / "roca/learning/direction_model.json").write_text(fit(table).model_dump_json(indent=1) + "\n")

    fitted = list(folds(table))
    shipped = [Fold(held_out=list(cases.query("kind == 'real'")["name"]), model=model) for cases, model in fitted]
    (_ROOT / "roca/scorecard/folds.json").write_text(Folds(folds=shipped).model_dump_json() + "\n")

    table["probability"] = pd.concat([probabilities(cases, model) for cases, model in fitted])
    (_ROOT / "docs/calibration.svg").write_text(calibration_plot(table))
    print("All families, cross-validated", tallies(table).to_string(), sep="\n")
    aside = table[table["family"].map(is_set_aside)]
    print("\nOnly those that no choice was made on", tallies(aside).to_string(), sep="\n")
    if data:
        print_audits(audit_all(all_of_them, pd.read_csv(TABLE)))


if __name__ == "__main__":
    main(*sys.argv[1:])
