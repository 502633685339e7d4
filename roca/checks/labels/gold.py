"""Hold the labels against those that the team knows to be true."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from roca.errors import quote_names
from roca.recheck import breakdown
from roca.recheck.breakdown import Checked
from roca.recheck.classes import class_meant
from roca.recheck.interval import RISK, Counts
from roca.recheck.result import Gold
from roca.spelling import spelt
from roca.table.dataset import Dataset
from roca.table.items import Crowd, gold_labels
from roca.table.row_list import label_of_each, labeller_of_each
from roca.table.row_set import RowSet
from roca.table.scan import Rows
from roca.table.values import PLAIN_NUMBER
from roca.tolerance import Tolerance

# In standard errors.
_NOT_BY_CHANCE = 3.5


@dataclass
class GoldTally:
    # By label, gold label and labeller.
    counts: Counter[tuple[str, str, str | None]] = field(default_factory=Counter)
    # The count, sum and sum of squares of the error probabilities: first of all rows, and then of the gold ones.
    moments: np.ndarray = field(default_factory=lambda: np.zeros((2, 3)))
    refuted: RowSet = field(default_factory=RowSet)

    def add(
        self, rows: Rows, missing: Sequence[str], tolerance: Tolerance | None, error_probability: np.ndarray
    ) -> None:
        gold = gold_labels(rows.table, rows.summary, missing)
        if gold is None:
            return
        known = np.flatnonzero(gold.is_valid().to_numpy(zero_copy_only=False))
        labellers = labeller_of_each(rows)
        columns = (column.take(known).to_pylist() for column in (label_of_each(rows), gold, labellers))
        checked = [(*_pair(label, truth, tolerance), name) for label, truth, name in zip(*columns, strict=True)]
        self.counts.update(checked)
        classes = list(rows.summary.all_classes) if tolerance is None else [breakdown.TRUE_VALUE]
        meant = {truth: class_meant(truth, classes) for truth in {truth for _, truth, _ in checked}}
        is_wrong = np.array([meant[truth] not in (None, label) for label, truth, _ in checked], bool)
        self.refuted.add(rows.places[known[is_wrong]])
        self.moments += [[len(own), own.sum(), own @ own] for own in (error_probability, error_probability[known])]

    def merge(self, other: "GoldTally") -> None:
        self.counts.update(other.counts)
        self.moments += other.moments
        self.refuted.merge(other.refuted)

    @property
    def looks_random(self) -> bool:
        """Rows that were picked for being clear, or for being doubtful, differ in what the model makes of them."""
        (rows, total, squares), (gold_rows, gold_total, _) = self.moments
        if not 0 < gold_rows < rows:
            return True
        variance = max(squares / rows - (total / rows) ** 2, 0) * (1 / gold_rows - 1 / rows)
        return bool(abs(gold_total / gold_rows - total / rows) <= _NOT_BY_CHANCE * np.sqrt(variance) + 1e-9)


def _pair(label: str, truth: str, tolerance: Tolerance | None) -> tuple[str, str]:
    """A word among gold numbers stays as it is, so that it is none of the classes."""
    is_word = tolerance is not None and not re.fullmatch(PLAIN_NUMBER, truth)
    return (breakdown.TRUE_VALUE, truth) if is_word else breakdown.as_classes(label, truth, tolerance)


def measure_gold(tally: GoldTally, dataset: Dataset, tolerance: Tolerance | None) -> tuple[Gold | None, list[str]]:
    """Also gives a warning where the column with the role `gold` is empty, or has values that are no class."""
    columns = dataset.summary.columns_with("gold")
    if not columns:
        return None, []
    if dataset.crowd:
        checked, of_labellers = _of_crowd(dataset.crowd, tolerance)
    else:
        checked = of_labellers = _as_checked(tally.counts.items())
    classes = list(dataset.summary.all_classes) if tolerance is None else [breakdown.TRUE_VALUE]
    meant = {value: class_meant(value, classes) for value in sorted({each.true_class for each in checked})}
    unknown = [value for value, name in meant.items() if name is None]
    unclear = breakdown.count_rows(each for each in checked if each.true_class in unknown)
    checked, of_labellers = (
        [each._replace(true_class=name) for each in own if (name := meant.get(each.true_class))]
        for own in (checked, of_labellers)
    )
    count = breakdown.count_rows(checked)
    warnings = []
    setting = spelt(flag="--missing-label", python="missing_labels=")
    if unknown:
        what = "none of the classes" if tolerance is None else "no numbers"
        warnings.append(
            f"{unclear:,} gold labels in {columns[0]!r} are {what}: {quote_names(unknown, most=3)}. They "
            f"can pass no limit and fail none. If they mean 'not known', say so with {setting}."
        )
    if not count:
        return None, warnings or [f"Column {columns[0]!r} has the role gold, but no labelled row has a value in it."]
    rows = max(dataset.summary.rows, count + unclear)
    wrong = breakdown.count_rows(each for each in checked if each.is_wrong)
    # An unknown value may be a placeholder, or a true class that the vendor never gave.
    low, _ = Counts.uniform(wrong, count + unclear, rows).interval(RISK)
    _, high = Counts.uniform(wrong + unclear, count + unclear, rows).interval(RISK)
    gold = Gold(
        rows=rows,
        checked=count,
        wrong=wrong,
        rate=wrong / count,
        interval=(low, high),
        confusions=breakdown.confusions(checked),
        labellers=breakdown.labellers(of_labellers),
        tolerance=None if tolerance is None else str(tolerance),
        looks_random=tally.looks_random,
    )
    return gold, warnings


def _of_crowd(crowd: Crowd, tolerance: Tolerance | None) -> tuple[list[Checked], list[Checked]]:
    """The agreed labels of the items that have a gold one, and all answers for those items."""
    answers = crowd.answers
    gold = crowd.gold.to_pylist()
    names = [*crowd.labellers, None]
    agreed = Counter(
        (*_pair(label, truth, tolerance), None)
        for label, truth in zip(crowd.agreed_labels().to_pylist(), gold, strict=True)
        if truth
    )
    given = Counter(
        (*_pair(label, gold[item], tolerance), names[labeller])
        for label, item, labeller in zip(crowd.given_labels().to_pylist(), answers.item, answers.labeller, strict=True)
        if gold[item]
    )
    return _as_checked(agreed.items()), _as_checked(given.items())


def _as_checked(counts: Iterable[tuple[tuple[str, str, str | None], int]]) -> list[Checked]:
    return [Checked(label, truth, labeller, rows=rows) for (label, truth, labeller), rows in counts]
