"""One label for each item, from several answers."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from roca.api.functions import labelled_table
from roca.api.showable import Showable, Summary
from roca.checks.agreement.measuring import agreement_of, figures_of_labellers, labels_table
from roca.checks.agreement.result import Agreement
from roca.checks.agreement.section import agreement_sentence, labellers_pictures
from roca.checks.agreement.with_features import consensus_with_features
from roca.crowd import dawid_skene
from roca.crowd.ratings import Ratings
from roca.errors import InputError, Untestable, quote_names
from roca.report.templating import render
from roca.runtime.executor import in_process
from roca.settings import AuditSettings, Case, ColumnSettings, Frozen
from roca.spelling import python_spelling
from roca.table.from_python import to_table, value_text
from roca.table.items import Crowd, agreeing_crowd
from roca.table.parts import MemoryPart, find_column
from roca.table.reader import DatasetReader
from roca.table.values import codes_of


class Consensus(Showable, Frozen):
    """What `roca.consensus` found. `print` and a notebook show a summary, and `save(path)` writes a page.

    Attributes
    ----------
    labels : DataFrame
        By item: its `label`, the `probability` that this is right, the number of `answers`, and whether it is
        `unsure` and needs another. An error that all labellers share does not lower the probability.
        A number has a `standard_error` in place of the probability.
    labellers : DataFrame
        By labeller, the least accurate first: the number of `answers`, and the estimated `accuracy`. For numbers,
        their `bias` against a typical labeller and their `spread` take its place, both in the label's units.
    alpha : float or None
        Krippendorff's α. It is 1 where all agree, and 0 where they agree as often as by chance.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    labels: pd.DataFrame = Field(exclude=True)
    labellers: pd.DataFrame = Field(exclude=True)
    agreement: Agreement

    @property
    def alpha(self) -> float | None:
        return self.agreement.alpha

    def __repr__(self) -> str:
        return f"Consensus(items={self.agreement.items}, unsure={self.agreement.unsure})"

    def _summary(self) -> Summary:
        return Summary(agreement_sentence(self.agreement), [])

    def _page(self) -> str:
        agreement = self.agreement
        return render("consensus.html", sentence=agreement_sentence(agreement), drawn=labellers_pictures(agreement))


@python_spelling()
def consensus(
    answers: Any,
    features: Any = None,
    *,
    item: str = "item",
    labeller: str | None = "labeller",
    label: str = "label",
    numeric: bool | None = None,
    seed: int = 0,
    missing_labels: tuple[object, ...] = (),
    case: Case | None = None,
) -> Consensus:
    """Give each item one label from its answers, trusting each labeller as far as the others bear them out.

    Parameters
    ----------
    answers : DataFrame or Arrow table
        One row for each answer. A row without a label is left out.
    features : DataFrame, optional
        One row for each item, indexed by item. A model that has not seen an item's answers then has a say in it.
    item, labeller, label : str
        The names of those columns of `answers`. With ``labeller=None``, all answers are trusted alike.
    numeric : bool, optional
        Whether the labels are numbers, to be averaged. By default, that is told as in an audit, where a scale of few
        steps, such as five stars, counts as classes.
    seed, missing_labels, case
        As for `roca.audit`.

    Returns
    -------
    Consensus

    Examples
    --------
    >>> import pandas as pd
    >>> import roca
    >>> given = {"a": ["cat", "dog", "dog"], "b": ["cat", "dog", "cat"], "c": ["dog", "dog", "cat"]}
    >>> answers = pd.DataFrame(given).rename_axis("item").reset_index().melt("item", var_name="labeller")
    >>> roca.consensus(answers, label="value").labels["label"].tolist()
    ['cat', 'dog', 'cat']
    """
    settings = AuditSettings.checked({"seed": seed})
    given = answers if isinstance(answers, pd.DataFrame) else to_table(answers).to_pandas()
    by_text = {str(name): name for name in given.columns}
    wanted = {"item": item, "label": label} | ({} if labeller is None else {"labeller": labeller})
    frame = pd.DataFrame(
        {role: given[by_text[find_column(str(name), list(by_text))]].array for role, name in wanted.items()}
    )
    if frame["item"].isna().any():
        raise InputError(f"{frame['item'].isna().sum():,} answers name no item.")
    roles = {role: role for role in frame if role != "label"}
    if numeric is not None:
        roles["label"] = "numeric" if numeric else "categorical"
    missing = [value_text(each) for each in np.atleast_1d(np.array(missing_labels, object))]
    columns = ColumnSettings.checked({"roles": roles, "missing_labels": missing, "case": case})
    # Numbers stand in for the items, which may be of any type.
    table = to_table(frame.assign(item=pd.factorize(frame["item"])[0]))
    with in_process():
        crowd = agreeing_crowd(DatasetReader(columns, settings).as_delivered([MemoryPart(table)], "label").crowd)
        items = pd.Index(frame["item"].array.take(crowd.item_places), name=item)
        agreed = crowd.by_answers_alone if features is None else _with_features(crowd, items, features, settings)
    return _result(crowd, agreed, frame, items)


def _with_features(
    crowd: Crowd, items: pd.Index, features: Any, settings: AuditSettings
) -> dawid_skene.Consensus | Ratings:
    if not isinstance(features, pd.DataFrame) or not features.index.is_unique:
        raise InputError("features must be a DataFrame with one row for each item, and the items as its index.")
    if len(absent := items[~items.isin(features.index)]):
        raise InputError(f"features has no row for the items {quote_names(map(str, absent))}. Is it indexed by item?")
    y = pd.Series(crowd.ratings.numbers) if crowd.ratings else crowd.agreed_labels().to_pandas()
    table, label = labelled_table(features.loc[items].reset_index(drop=True), y)
    columns = ColumnSettings(roles={label: "numeric" if crowd.ratings else "categorical"}, case="keep")
    try:
        by_item = DatasetReader(columns, settings).for_audit([MemoryPart(table)], label)
    except Untestable as error:
        raise InputError(f"The features cannot be used. {error} Leave them out.") from None
    return consensus_with_features(crowd, by_item, np.flatnonzero(by_item.target.codes(table) >= 0), settings.seed)


def _result(crowd: Crowd, agreed: dawid_skene.Consensus | Ratings, frame: pd.DataFrame, items: pd.Index) -> Consensus:
    """Classes and labellers keep the caller's own types, since each is taken from a row that has it."""
    answers = crowd.answers
    table = labels_table(crowd, agreed)
    labels = table.drop_columns("item").to_pandas().set_axis(items)
    if crowd.numbers is None:
        a_row_of_class = np.zeros(answers.classes, int)
        a_row_of_class[answers.y[::-1]] = crowd.places[::-1]
        labels["label"] = frame["label"].array.take(a_row_of_class[codes_of(table["label"], crowd.classes)])
    codes, first = np.unique(answers.labeller, return_index=True)
    names = frame["labeller"].array.take(crowd.places[first[codes >= 0]]) if "labeller" in frame else []
    figures, worst_first = figures_of_labellers(agreed)
    labellers = pd.DataFrame({"answers": answers.by_labeller} | figures, pd.Index(names, name="labeller"))
    return Consensus(
        labels=labels,
        labellers=labellers.iloc[np.argsort(worst_first, kind="stable")],
        agreement=agreement_of(crowd, agreed, table),
    )
