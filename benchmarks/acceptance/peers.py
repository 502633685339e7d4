"""Evidently's and NannyML's default checks on the same deliveries: python -m benchmarks.acceptance.peers DATA SPLIT

Run it in an environment of its own, with: pip install evidently nannyml "pandas<3" pyarrow
Both get the label as one more column. An error counts as an alarm.
"""

import importlib.metadata
import logging
import os
import sys
import warnings
from pathlib import Path

import pandas as pd

from benchmarks.acceptance.cases import Case, Split, cases
from benchmarks.acceptance.faults import LABELLER

MONTH = "delivered"


def prepared(frame: pd.DataFrame) -> pd.DataFrame:
    """Without the column that is no feature, and with plain objects for text, which both tools expect."""
    frame = frame.drop(columns=LABELLER, errors="ignore").reset_index(drop=True)
    text = frame.columns.difference(frame.select_dtypes("number").columns)
    return frame.astype(dict.fromkeys(text, object))


def evidently_drift(case: Case) -> bool:
    """Whether the drift preset's test of the whole data set fails: half of the columns have drifted."""
    from evidently import Report
    from evidently.metrics import DriftedColumnsCount

    return _evidently_fails(Report([DriftedColumnsCount()], include_tests=True), pd.concat(case.earlier), case.new)


def evidently_quality(case: Case) -> bool:
    """Whether any default test of the data set's statistics fails: rows, columns, empty cells and duplicates."""
    from evidently import Report
    from evidently.presets import DatasetStats

    # Against all earlier deliveries together, its test of the number of rows would always fail.
    return _evidently_fails(Report([DatasetStats()], include_tests=True), case.earlier[-1], case.new)


def _evidently_fails(report: object, reference: pd.DataFrame, new: pd.DataFrame) -> bool:
    snapshot = report.run(prepared(new), prepared(reference))
    return any(test.status.value in ("FAIL", "ERROR") for test in snapshot.tests_results)


def nannyml_alerts(case: Case) -> bool:
    """Whether the univariate drift, missing values or unseen values calculator alerts, with a chunk per delivery."""
    import nannyml

    months = pd.date_range("2020-01-01", periods=len(case.earlier) + 1, freq="MS")
    frames = [*case.earlier, case.new]
    *earlier, new = (prepared(frame).assign(**{MONTH: month}) for frame, month in zip(frames, months, strict=True))
    reference = pd.concat(earlier, ignore_index=True)
    names = [name for name in reference.columns if name != MONTH]
    categorical = [name for name in names if reference[name].dtype == object]
    chunks = {"timestamp_column_name": MONTH, "chunk_period": "M"}
    calculators = [
        nannyml.MissingValuesCalculator(column_names=names, **chunks),
        nannyml.UnseenValuesCalculator(column_names=categorical, **chunks),
        nannyml.UnivariateDriftCalculator(column_names=names, **chunks),
    ]
    for calculator in calculators:
        results = calculator.fit(reference).calculate(new).filter(period="analysis").to_df()
        alerts = [column for column in results.columns if column[-1] == "alert"]
        if results[alerts].eq(True).any(axis=None):
            return True
    return False


def main(data: str, split: Split) -> None:
    os.environ |= {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1"}
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    records = []
    for case in cases(Path(data), split):
        if case.origin == "change":
            continue
        for check in (evidently_drift, evidently_quality, nannyml_alerts):
            error = None
            try:
                alarm = check(case)
            except Exception as raised:
                alarm = True
                error = type(raised).__name__
            group = "faults" if case.kind else f"ordinary {case.origin}s"
            records.append({"check": check.__name__, "group": group, "kind": case.kind, "alarm": alarm, "error": error})
    table = pd.DataFrame(records)
    print({name: importlib.metadata.version(name) for name in ("evidently", "nannyml")})
    summary = table.groupby(["check", "group"]).agg(
        alarms=("alarm", "sum"), of=("alarm", "size"), share=("alarm", "mean"), errors=("error", "count")
    )
    print(summary.round(3).to_string())
    print(table.pivot_table("alarm", "kind", "check").round(2).to_string())
    print(table.dropna(subset="error").groupby(["check", "kind", "error"], dropna=False).size().to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
