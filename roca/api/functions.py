"""The public functions: the pipeline on tables in memory, with no server and no store."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from roca.api.audit_result import AuditResult, ForThePage
from roca.api.comparison import Comparison, run_comparison
from roca.api.frames import read_frames
from roca.api.label_errors import LabelErrors, probabilities_by_class, score_labels
from roca.checks.labels.section import SHOWN_ROWS
from roca.checks.subject import Earlier, Subject
from roca.errors import InputError
from roca.findings.flags import FLAGS
from roca.pipeline import Findings, run_checks
from roca.rules import RuleBook, RuleSettings
from roca.runtime.executor import in_process
from roca.settings import AuditSettings, Case, ColumnSettings, Direction
from roca.spelling import python_spelling
from roca.table.dataset import Dataset
from roca.table.from_python import check_same_index, to_column, to_series, to_table, value_text
from roca.table.parts import MemoryPart, find_column
from roca.table.reader import DatasetReader
from roca.table.values import as_text, codes_of

_DEFAULT_SAMPLE_ROWS = AuditSettings.model_fields["sample_rows"].default


@python_spelling()
def audit(
    X: Any,
    y: Any = None,
    seed: int = 0,
    *,
    label: str | None = None,
    direction: Direction | None = None,
    rules: Mapping[str, Any] | None = None,
    roles: Mapping[str, str] | None = None,
    missing_labels: Sequence[object] = (),
    missing_values: Sequence[object] = (),
    case: Case | None = None,
    **settings: Any,
) -> AuditResult:
    """Tell whether the features produce the labels (causal), or the labels the features (anticausal).

    Parameters
    ----------
    X : DataFrame, Arrow table or array of shape (rows, columns)
        The features.
    y : array-like of shape (rows,)
        One label per row, in the same order: a class, or a number such as a price.
    seed : int
        Seeds every random draw.
    label : str, optional
        In place of `y`, the name of the column of X that holds the labels.
    direction : {"causal", "anticausal"}, optional
        The direction, if you know it. The result records it beside the measured one, in `data_set_direction`.
    rules : mapping, optional
        By column, what all its cells must be, such as ``{"price": {"above": 0}}``. The keys are "required", "unique",
        "min", "max", "above", "below", "one_of" and "pattern", and "tolerance" for the share of rows that may differ.
    roles : mapping, optional
        Gives named columns the role "numeric", "categorical", "vector" or "ignored", or one of the roles that are
        never features: "id", "time", "labeller", "item", "gold", "prediction" and "probability".
    missing_labels : sequence
        Label values that mean "no label", such as -1. Their rows are left out.
    missing_values : sequence
        Values that mean "missing" in numeric columns, such as -999.
    case : {"keep", "ignore"}, optional
        Whether values that differ only in case are different. It is needed only where both spellings are common.
    **settings
        Fields of `AuditSettings`, such as ``method="paper"``.

    Returns
    -------
    AuditResult

    Raises
    ------
    InputError
        If the data or the settings cannot be audited.

    Examples
    --------
    >>> import roca
    >>> X, y = roca.simulate.anticausal(300, columns=8)
    >>> roca.audit(X, y).verdict
    'anticausal'
    """
    _check_direction(direction)
    test = AuditSettings.checked({"seed": seed} | settings)
    columns = _column_settings(roles, missing_labels, missing_values, case)
    book = _rule_book(rules)
    table, label_column = labelled_table(*_features_and_labels(X, y, label))
    with in_process() as executor:
        dataset = executor.step("stage", DatasetReader(columns, test).for_audit, [MemoryPart(table)], label_column)
        findings = run_checks(executor, _subject(dataset, test, Earlier(declared=direction), book))
    result = AuditResult.model_validate(findings.fields() | {"settings": test})

    given = {"label": label, "direction": direction, "rules": rules} | columns.model_dump(exclude_defaults=True)
    result._for_the_page = _for_the_page(findings, given | {"seed": seed} | settings)
    return result


def _subject(dataset: Dataset, settings: AuditSettings, earlier: Earlier, rules: RuleBook) -> Subject:
    """The table is in memory anyway, so all its flags are listed."""
    return Subject(dataset, settings, earlier=earlier, keeps_rows=True, most_flags=None, rules=rules)


def _rule_book(rules: Mapping[str, Any] | None) -> RuleBook:
    return RuleBook(RuleSettings.checked({"rules": {} if rules is None else rules}).rules)


def _for_the_page(findings: Findings, arguments: Mapping[str, object]) -> ForThePage:
    words = ["X, y" if arguments["label"] is None else "X"]
    words += [f"{name}={value!r}" for name, value in arguments.items() if value is not None]
    rows = {name: table if name == FLAGS else table[:SHOWN_ROWS] for name, table in findings.rows.items()}
    return ForThePage(f"roca.audit({', '.join(words)})", rows)


@python_spelling()
def compare(
    reference: Any,
    new: Any,
    label: str,
    direction: Direction | None = None,
    *,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    roles: Mapping[str, str] | None = None,
    missing_labels: Sequence[object] = (),
    missing_values: Sequence[object] = (),
    case: Case | None = None,
    sample_rows: int = _DEFAULT_SAMPLE_ROWS,
) -> Comparison:
    """Accept, review or reject a new table, name what changed since earlier ones, and say what to do about it.

    Parameters
    ----------
    reference : DataFrame or Arrow table, or a list of them
        The labelled data that the model was trained on. A list holds earlier deliveries, oldest first. From three
        on, they tell how much this data usually varies, and so let a fault be told from drift.
    new : DataFrame or Arrow table
        The new data. It need not have the label column.
    label : str
        The name of the label column.
    direction : {"causal", "anticausal"}, optional
        By default, the last three earlier deliveries decide it together. If they cannot, the result has both readings.
    seed, rules, roles, missing_labels, missing_values, case
        As for `roca.audit`. Only the new table is held to the rules.
    sample_rows : int
        The most rows that are sampled from each table.

    Returns
    -------
    Comparison
        Its `decision` and `problems` rest on all the earlier deliveries, and its `change` on the last one.

    Examples
    --------
    >>> import roca
    >>> X, y = roca.simulate.anticausal(1200)
    >>> table = X.assign(y=y)
    >>> mostly_one_class = table[600:].query("y == 0 or index % 4 == 0")
    >>> roca.compare(table[:600], mostly_one_class, label="y", direction="anticausal").change
    'cause'
    >>> months = [table[start : start + 300] for start in (0, 300, 600)]
    >>> found = roca.compare(months, table[900:].drop(columns="x1"), label="y", direction="anticausal")
    >>> found.decision, found.problems[0].sentence
    ('reject', '`x1` is missing.')
    """
    _check_direction(direction)
    settings = AuditSettings.checked({"seed": seed, "sample_rows": sample_rows})
    columns = _column_settings(roles, missing_labels, missing_values, case)
    book = _rule_book(rules)
    is_list = _is_list_of_tables(reference)
    earlier = [to_table(table) for table in reference] if is_list else [to_table(reference)]
    with in_process() as executor:
        dataset, before, tested = read_frames(earlier, to_table(new), str(label), columns, settings, executor.map)
        found = run_comparison(executor, _subject(dataset, settings, replace(before, declared=direction), book), tested)
    if len(earlier) > 1 and found.score and found.reference_shares:
        # The model was trained on them all, so `correct` must start from the class shares of them all.
        return found.model_copy(update={"reference_shares": found.score.baseline_shares})
    return found


@python_spelling()
def find_label_errors(
    X: Any,
    y: Any = None,
    probabilities: Any = None,
    *,
    label: str | None = None,
    tolerance: float | str | None = None,
    seed: int = 0,
    roles: Mapping[str, str] | None = None,
    missing_labels: Sequence[object] = (),
    missing_values: Sequence[object] = (),
    case: Case | None = None,
) -> LabelErrors:
    """Estimate the share of wrong labels, and give each row's probability of having one.

    Parameters
    ----------
    X : DataFrame, Arrow table or array of shape (rows, columns)
        The features. It may be None where `probabilities` are given.
    y : array-like of shape (rows,)
        One label per row, in the same order: a class, or a number such as a price.
    probabilities : array or DataFrame of shape (rows, classes), optional
        Your own model's, to replace the built-in learners. They must be out of sample, as those of scikit-learn's
        `cross_val_predict` are. An array's columns follow the sorted classes, and a DataFrame's are named by them.
    tolerance : float or str, optional
        How far a label that is a number may lie from its gold one and still be right, such as 0.5 or "5%".
    label, seed, roles, missing_labels, missing_values, case
        As for `roca.audit`. A column with the role "labeller" gives each labeller's rate, and one with the role
        "gold" the rate among the rows whose true label it holds.

    Returns
    -------
    LabelErrors

    Raises
    ------
    InputError
        If the data cannot be audited, or the probabilities do not fit it.

    Examples
    --------
    >>> import roca
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> y[[0, 1, 2]] = 2
    >>> errors = roca.find_label_errors(X, y)
    >>> errors.rows.query("suspect")[["label", "suggested"]]
       label  suggested
    0      2          0
    1      2          0
    2      2          0
    """
    settings = AuditSettings.checked({"seed": seed, "label_tolerance": tolerance})
    columns = _column_settings(roles, missing_labels, missing_values, case)
    X, y = _features_and_labels(X, y, label)
    if X is None and probabilities is not None:
        # Something must stand for the features, though no learner will read it.
        table, label = labelled_table(pd.DataFrame({"row": np.arange(len(y))}), y)
        columns = columns.model_copy(update={"roles": {"row": "numeric"}})
    else:
        table, label = labelled_table(X, y)
    labels = to_series(y)
    if isinstance(X, pd.DataFrame) and not isinstance(y, pd.Series):
        labels = labels.set_axis(X.index)
    if probabilities is not None:
        if not _is_numbered(getattr(probabilities, "index", None)) and isinstance(y, pd.Series):
            check_same_index(y, probabilities, ("y", "probabilities"))
        is_missing = codes_of(as_text(table, label), [None, *columns.missing_labels]) >= 0
        by_class = probabilities_by_class(probabilities, labels.astype(object).mask(is_missing))
        table, columns = _with_probabilities(table, columns, by_class)
    with in_process():
        dataset = DatasetReader(columns, settings).for_audit([MemoryPart(table)], label)
        if dataset.summary.label_cut and probabilities is not None:
            raise InputError("y looks like a number, and only classes have probabilities. Leave them out.")
        return score_labels(dataset, labels, settings)


def _features_and_labels(X: Any, y: Any, label: str | None) -> tuple[Any, Any]:
    if isinstance(y, str):
        raise InputError(f"y holds the labels themselves. To name their column, pass label={y!r}.")
    if (y is None) == (label is None):
        raise InputError("Give either y, with the labels, or label, with the name of their column in X.")
    if label is None:
        check_same_index(X, y)
        return X, y
    table = to_table(X)
    name = find_column(str(label), table.column_names)
    if isinstance(X, pd.DataFrame) and label in X.columns:
        # The labels keep their own type and index.
        return X.drop(columns=label), X[label]
    return table.drop_columns(name), table.column(name).to_pandas().rename(name)


def _is_numbered(index: object) -> bool:
    """An array that was wrapped in a DataFrame gets such an index, which says nothing of its rows."""
    return isinstance(index, pd.Index) and index.equals(pd.RangeIndex(len(index)))


def _check_direction(direction: object) -> None:
    if direction not in (None, *get_args(Direction)):
        raise InputError(f"direction must be 'causal' or 'anticausal', not {direction!r}.")


def _with_probabilities(
    table: pa.Table, columns: ColumnSettings, by_class: Mapping[str, np.ndarray]
) -> tuple[pa.Table, ColumnSettings]:
    """Add them as columns with the role `probability`, as a file would hold them."""
    prefix = "p_"
    while any(name.startswith(prefix) for name in table.column_names):
        prefix += "_"
    roles: dict[str, str] = {name: "ignored" if role == "probability" else role for name, role in columns.roles.items()}
    for name, values in by_class.items():
        table = table.append_column(prefix + name, pa.array(values))
        roles[prefix + name] = "probability"
    return table, columns.model_copy(update={"roles": roles})


def _is_list_of_tables(reference: object) -> bool:
    """A list of rows, as dicts or as lists, is one table."""
    if not isinstance(reference, list | tuple):
        return False
    return all(hasattr(item, "columns") or np.ndim(item) == 2 for item in reference)


def labelled_table(X: Any, y: Any) -> tuple[pa.Table, str]:
    """Join features and labels in one table. Also gives the label's name, which no feature has."""
    table = to_table(X)
    labels = to_column(y)
    if not table.num_columns:
        raise InputError("X has no columns.")
    if len(labels) != table.num_rows:
        raise InputError(f"X has {table.num_rows:,} rows, but y has {len(labels):,} labels.")
    name = str(getattr(y, "name", None) or "label")
    while name in table.column_names:
        name += "_"
    return table.append_column(name, labels), name


def _column_settings(
    roles: Mapping[str, str] | None,
    missing_labels: Sequence[object],
    missing_values: Sequence[object],
    case: Case | None,
) -> ColumnSettings:
    return ColumnSettings.checked(
        {
            "roles": {str(name): role for name, role in (roles or {}).items()},
            "missing_labels": _as_texts(missing_labels),
            "missing_values": _as_texts(missing_values),
            "case": case,
        }
    )


def _as_texts(values: Sequence[object]) -> list[str]:
    if np.isscalar(values):
        return [value_text(values)]
    return [value_text(value) for value in values]
