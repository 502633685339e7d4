"""Score the labels of a table in memory, and give the answer in the caller's own terms."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.errors import InputError, quote_names
from roca.label_errors.found import LabelErrors
from roca.label_errors.tally import ScoreTally, Scoring
from roca.table.canonical import spelling_key
from roca.table.dataset import Dataset
from roca.table.from_python import to_column, value_text
from roca.table.places import PartReader
from roca.table.values import as_text

# How far a row's probabilities may be from summing to 1, as after rounding.
_SUM_TOLERANCE = 0.05


def score_labels(dataset: Dataset, scoring: Scoring, labels: pd.Series) -> LabelErrors:
    """The data set has one part, whose rows have these labels."""
    model = scoring.model
    tally = ScoreTally(scoring)

    error_probability = np.full(len(labels), np.nan)
    is_suspect = np.zeros(len(labels), bool)
    suggested = np.full(len(labels), -1)
    a_row_of_class = np.zeros(len(scoring.classes), int)
    [part] = dataset.parts
    # In the first part, a row's place is its number.
    for rows in PartReader(part, number=0, first_position=0).rows(dataset.labelling):
        scores = model.score(rows.table, model.encoder.encode(rows.table), rows.y)
        tally.add(scoring, rows, scores)
        error_probability[rows.places] = scores.error_probability
        is_suspect[rows.places] = scoring.is_suspect(scores)
        suggested[rows.places] = scores.suggested
        a_row_of_class[rows.y] = rows.places

    # An unscored row has its own label suggested, which keeps the column's type.
    suggested_rows = np.where(suggested < 0, np.arange(len(labels)), a_row_of_class[suggested])
    columns = {
        "label": labels.array,
        "suggested": labels.array.take(suggested_rows),
        "error_probability": error_probability,
        "suspect": is_suspect,
    }
    return LabelErrors(**dict(tally.summary(scoring)), rows=pd.DataFrame(columns, index=labels.index))


def probabilities_by_class(probabilities: Any, labels: pd.Series) -> dict[str, np.ndarray]:
    """Each class's column, by the class's name. `labels` has a gap for each row without one."""
    try:
        matrix = np.asarray(probabilities, float)
    except (TypeError, ValueError):
        raise InputError("probabilities must hold numbers, with a row for each label.") from None
    classes = _sorted_classes(labels)
    if matrix.ndim == 1 and len(classes) == 2:
        matrix = np.column_stack([1 - matrix, matrix])
    names = _named_classes(probabilities, classes) or classes
    if matrix.shape != (len(labels), len(names)):
        raise InputError(
            f"probabilities has shape {matrix.shape}, but there are {len(labels):,} rows and {len(names):,} classes."
        )
    labelled = matrix[labels.notna().to_numpy()]
    if not ((labelled >= -_SUM_TOLERANCE).all() and (np.abs(labelled.sum(axis=1) - 1) <= _SUM_TOLERANCE).all()):
        raise InputError("probabilities must lie between 0 and 1, and sum to 1 in each row that has a label.")
    return dict(zip(names, matrix.T, strict=True))


def _sorted_classes(labels: pd.Series) -> list[str]:
    """The classes' names in the order of scikit-learn's `classes_`."""
    distinct = labels.dropna().drop_duplicates()
    try:
        order = np.argsort(distinct.to_numpy(object))
    except TypeError:
        raise InputError("The labels are of several types, so probabilities has no order to follow.") from None
    names = as_text(pa.table({"label": to_column(distinct.iloc[order])}), "label")
    return names.drop_null().to_pylist()


def _named_classes(probabilities: Any, classes: list[str]) -> list[str] | None:
    """The classes that a DataFrame's columns name. Columns that count from 0 name none, unless those are classes."""
    if not isinstance(probabilities, pd.DataFrame):
        return None
    names = [value_text(name) for name in probabilities.columns]
    if names == [str(number) for number in range(len(names))] and not set(classes) <= set(names):
        return None
    keys = set(map(spelling_key, names))
    missing = [name for name in classes if spelling_key(name) not in keys]
    if missing:
        raise InputError(f"probabilities has no column for the class {quote_names(missing)}.")
    return names
