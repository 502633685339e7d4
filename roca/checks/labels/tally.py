"""Score every row's label, and add the scores up into the rate, the mistakes and the list of the worst rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from roca.checks.labels.gold import GoldTally, measure_gold
from roca.checks.labels.labellers import LabellerTally
from roca.checks.labels.relabelled import RelabelledRows
from roca.checks.labels.result import LabelErrorSummary, Mistake
from roca.checks.leaks.survey import Survey, score_without
from roca.learning.label_noise.judge import SUSPECT_PROBABILITY, Scores
from roca.learning.label_noise.model import ErrorModel, fit_model
from roca.learning.label_noise.quick_score import QuickScore
from roca.study.earlier_labels import EarlierLabels
from roca.table.dataset import Dataset
from roca.table.places import Atlas
from roca.table.row_list import RowList, class_names, ids_of
from roca.table.row_set import RowSet
from roca.table.scan import Rows, Scanner
from roca.table.values import as_categories

_MISTAKES_KEPT = 20
# Later digits depend on how the rows were cut into parts.
_RATE_DECIMALS = 5


@dataclass
class ScoreTally:
    rows: int = 0
    expected_errors: float = 0.0
    surprising: int = 0
    # The suspects are counted by the codes of their label and of the suggested one.
    mistakes: Counter[tuple[int, int]] = field(default_factory=Counter)
    labellers: LabellerTally = field(default_factory=LabellerTally)
    worst: RowList = field(default_factory=lambda: RowList([("probability", "descending"), ("place", "ascending")]))
    doubted: RowSet = field(default_factory=RowSet)
    relabelled: RelabelledRows = field(default_factory=RelabelledRows)
    gold: GoldTally = field(default_factory=GoldTally)

    def merge(self, other: "ScoreTally") -> None:
        self.rows += other.rows
        self.expected_errors += other.expected_errors
        self.surprising += other.surprising
        self.mistakes.update(other.mistakes)
        self.labellers.merge(other.labellers)
        self.worst.merge(other.worst)
        self.doubted.merge(other.doubted)
        self.relabelled.merge(other.relabelled)
        self.gold.merge(other.gold)


@dataclass(frozen=True)
class Scorer(Scanner[ScoreTally]):
    model: ErrorModel
    classes: Sequence[str]
    # These possible leaks are among the columns that the model sees.
    leaks: Sequence[str]
    # It is measured without any leak.
    quick_score: QuickScore
    missing_labels: Sequence[str]
    earlier: EarlierLabels | None = None

    @property
    def has_rate(self) -> bool:
        return self.model.judge.noise is not None

    def is_suspect(self, scores: Scores) -> np.ndarray:
        return (scores.error_probability > SUSPECT_PROBABILITY) & self.has_rate

    def start(self) -> ScoreTally:
        return ScoreTally()

    def score(self, table: pa.Table, hashes: np.ndarray, y: np.ndarray) -> Scores:
        return self.model.score(table, hashes, y)

    def add(self, tally: ScoreTally, rows: Rows) -> None:
        self.add_scores(tally, rows, self.score(rows.table, rows.hashes, rows.y))
        if self.earlier:
            tally.relabelled.add(self.earlier, rows, self.classes)

    def add_scores(self, tally: ScoreTally, rows: Rows, scores: Scores) -> None:
        y = rows.y
        is_suspect = self.is_suspect(scores)
        is_surprising = scores.suggested != y
        tally.rows += len(y)
        tally.doubted.add(rows.places[is_suspect])
        tally.expected_errors += float(scores.error_probability.sum())
        tally.surprising += int(is_surprising.sum())
        tally.mistakes.update(zip(y[is_suspect].tolist(), scores.suggested[is_suspect].tolist(), strict=True))
        for name in rows.summary.columns_with("labeller"):
            tally.labellers.add(as_categories(rows.table, name), y, scores)
        tally.gold.add(rows, self.missing_labels, None, scores.error_probability)

        listed = np.flatnonzero(is_suspect if self.has_rate else is_surprising)
        columns = {
            "id": ids_of(rows, listed),
            "place": rows.places[listed],
            "label": y[listed],
            "suggested": scores.suggested[listed],
            "probability": scores.error_probability[listed],
        }
        tally.worst.add(pa.table(columns))

    def summary(self, tally: ScoreTally, dataset: Dataset) -> tuple[LabelErrorSummary, list[str]]:
        """Also gives warnings."""
        judge = self.model.judge
        rate = round(tally.expected_errors / tally.rows, _RATE_DECIMALS) if self.has_rate else None
        mistakes = [
            Mistake(label=self.classes[label], suggested=self.classes[suggested], rows=rows)
            for (label, suggested), rows in tally.mistakes.most_common(_MISTAKES_KEPT)
        ]
        by_chance = 1 - sum((rows / tally.rows) ** 2 for rows in dataset.summary.classes.values())
        interval = None if rate is None else judge.interval(rate, tally.surprising / tally.rows, by_chance)
        if interval and dataset.crowd:
            # A consensus averages out the slips that a model could see, and leaves the errors that it learns.
            interval = interval[0], min(interval[1] + dataset.crowd.doubt, 1)
        gold, warnings = measure_gold(tally.gold, dataset, tolerance=None)
        summary = LabelErrorSummary(
            scored=tally.rows,
            rate=rate,
            interval=interval,
            narrow_interval=None if rate is None else judge.narrow_interval(rate),
            suspects=tally.mistakes.total(),
            surprising=tally.surprising,
            mistakes=mistakes,
            labellers=tally.labellers.estimate(rate, judge, interval),
            gold=gold,
            scored_by="probabilities" if self.model.uses_given else "learners",
            leaks_seen=list(self.leaks),
        )
        return summary, warnings

    def worst_rows(self, tally: ScoreTally, atlas: Atlas) -> pa.Table:
        """The suspects, worst first. Without a rate, it lists the surprising rows."""
        listed = tally.worst.table()
        columns = {
            "id": listed["id"],
            **atlas.columns(listed["place"].to_numpy()),
            "label": class_names(self.classes, listed["label"]),
            "suggested": class_names(self.classes, listed["suggested"]),
            "probability": listed["probability"],
            "suspect": np.full(listed.num_rows, self.has_rate),
        }
        return pa.table(columns)


def fit_class_scorer(dataset: Dataset, survey: Survey, seed: int) -> Scorer:
    model = fit_model(dataset, seed, hidden=survey.made_from_label)
    quick_score = model.quick_score
    leaking = survey.leaking_features
    if leaking and (model.uses_given or leaking != survey.made_from_label):
        quick_score = score_without(dataset, leaking, seed)
    return Scorer(
        model, dataset.target.classes, survey.doubtful_leaks, quick_score, dataset.column_settings.missing_labels
    )
