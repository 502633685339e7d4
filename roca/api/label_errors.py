"""Score the labels of a table in memory, and give the answer in the caller's own terms."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import ConfigDict, Field, PrivateAttr

from roca.api.showable import Showable, Summary
from roca.checks.base import Line
from roca.checks.labels.result import LabelErrorSummary
from roca.checks.labels.scorers import fit_scorer
from roca.checks.labels.section import label_lines
from roca.checks.labels.wording import suspect_number
from roca.checks.leaks.survey import survey_columns
from roca.errors import InputError, quote_names
from roca.report.templating import render
from roca.settings import AuditSettings
from roca.table.canonical import spelling_key
from roca.table.dataset import Dataset
from roca.table.from_python import to_column, value_text
from roca.table.row_list import label_of_each, labeller_of_each
from roca.table.scan import PartReader
from roca.table.values import as_text
from roca.text import listed

# How far a row's probabilities may be from summing to 1, as after rounding.
_SUM_TOLERANCE = 0.05
_ROWS_ON_THE_PAGE = 50
_ROWS_IN_THE_SUMMARY = 5


class LabelErrors(Showable, LabelErrorSummary):
    """What `roca.find_label_errors` found. It is frozen, and `model_dump_json()` gives all but the rows as JSON.

    `print` and a notebook show a summary, and `save(path)` writes a page.

    Attributes
    ----------
    rate : float or None
        The estimated share of wrong labels. It is None where the features leave too much in doubt to tell a wrong
        label from a surprising one. Then no row is suspect.
    interval : (float, float) or None
        It is wide, since a model cannot see the errors that follow the features. `roca.plan_recheck` narrows it.
    rows : DataFrame
        In the input's order and with its index: `label`, `suggested`, `error_probability` and `suspect`. Without a
        rate, the probabilities assume one of 5%, and only rank the rows. A row without a label, or in a class of
        under three rows, has no probability. With the role "item", only one row of each item has one. Where the label
        is a number, `suggested` is the number that the row's features imply.
    number
        Where the label is a number, its usual noise and any slipped digit. The rate is then the share of the labels
        that lie too far off for that noise, and has no interval.
    suspects, surprising : int
        How many rows are suspect, and how many have another label than the suggested one.
    mistakes
        Which classes are mistaken for which, commonest first.
    gold
        The rate and each labeller's by the rows whose true label is known, if a column has the role "gold".
    labellers
        Each one's rate, its interval and whether it stands out, if a column has the role "labeller".
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    rows: pd.DataFrame = Field(exclude=True)
    # Who labelled each row, and its class as RoCA spells it. A row that does not count has None for a class.
    _labellers: list[str | None] = PrivateAttr(default_factory=list)
    _classes: list[str | None] = PrivateAttr(default_factory=list)
    _tolerance: str | None = PrivateAttr(None)

    def __repr__(self) -> str:
        rate = "None" if self.rate is None else f"{self.rate:.3f}"
        return f"LabelErrors(rate={rate}, suspects={self.suspects}, scored={self.scored})"

    def _summary(self) -> Summary:
        lead, *lines = label_lines(self)
        worst = [str(index) for index in self._worst_rows(_ROWS_IN_THE_SUMMARY).index]
        if worst:
            title = "Most surprising" if self.rate is None else "Worst rows"
            lines.append(Line(title, f"{listed(worst, _ROWS_IN_THE_SUMMARY)}, by their index in .rows"))
        if worst and self.number:
            lines.append(Line("The worst", suspect_number(*self._worst_rows(1)[["label", "suggested"]].iloc[0])))
        return Summary(lead.text, lines)

    def _page(self) -> str:
        return render("label_errors.html", errors=self, worst=list(self._worst_rows(_ROWS_ON_THE_PAGE).itertuples()))

    def _worst_rows(self, count: int) -> pd.DataFrame:
        """The suspects or, without a rate, the rows whose label is not the suggested one."""
        rows = self.rows[self.rows["error_probability"].notna().to_numpy()]
        is_listed = rows["label"] != rows["suggested"] if self.rate is None else rows["suspect"]
        return rows[is_listed.to_numpy(bool)].nlargest(count, "error_probability")


def score_labels(dataset: Dataset, labels: pd.Series, settings: AuditSettings) -> LabelErrors:
    """The data set has one part, whose rows have these labels."""
    scorer: Any = fit_scorer(dataset, survey_columns(dataset, settings.seed), settings)
    is_number = dataset.target.kind == "number"
    numbers, expected = np.full((2, len(labels)), np.nan)
    tally = scorer.start()
    error_probability = np.full(len(labels), np.nan)
    is_suspect = np.zeros(len(labels), bool)
    suggested = np.full(len(labels), -1)
    a_row_of_class = np.zeros(len(scorer.classes), int)
    classes = np.full(len(labels), None)
    labellers = np.full(len(labels), None)
    [part] = dataset.parts
    # In the first part, a row's place is its number.
    reader = PartReader(part, number=0, first_position=0)
    for all_rows in reader.rows(dataset.target, dataset.summary, dataset.column_settings.missing_values):
        classes[all_rows.places] = label_of_each(all_rows).to_pylist()
        labellers[all_rows.places] = labeller_of_each(all_rows).to_pylist()
        if is_number:
            numbers[all_rows.places] = dataset.target.numbers(all_rows.table)
        rows = all_rows.that_count()
        if not len(rows.y):
            continue
        scores = scorer.score(rows.table, rows.hashes, rows.y)
        scorer.add_scores(tally, rows, scores)
        error_probability[rows.places] = scores.error_probability
        is_suspect[rows.places] = scorer.is_suspect(scores)
        if is_number:
            expected[rows.places] = scorer.model.mixture.warp.rounded(scores.expected)
        else:
            suggested[rows.places] = scores.suggested
            a_row_of_class[rows.y] = rows.places

    # An unscored row has its own label suggested, which keeps the column's type.
    suggested_rows = np.where(suggested < 0, np.arange(len(labels)), a_row_of_class[suggested])
    columns = {
        "label": numbers if is_number else labels.array,
        "suggested": expected if is_number else labels.array.take(suggested_rows),
        "error_probability": error_probability,
        "suspect": is_suspect,
    }
    summary, problems = scorer.summary(tally, dataset)
    for problem in problems:
        warnings.warn(problem, stacklevel=4)
    errors = LabelErrors(**dict(summary), rows=pd.DataFrame(columns, index=labels.index))
    errors._classes = classes.tolist()
    errors._labellers = labellers.tolist()
    errors._tolerance = settings.label_tolerance
    return errors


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
