"""Score every row's number, and add the scores up into the rate, the labellers and the list of the worst rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from roca.checks.labels.biases import BiasTally
from roca.checks.labels.gold import GoldTally, measure_gold
from roca.checks.labels.relabelled import RelabelledRows
from roca.checks.labels.result import LabelErrorSummary, NumberErrors
from roca.checks.leaks.survey import Survey
from roca.findings.flags import Extent, Flagged
from roca.learning.label_noise.judge import SUSPECT_PROBABILITY
from roca.learning.label_noise.quick_score import QuickScore, score_numbers
from roca.learning.numbers.errors import NumberModel, NumberScores, are_codes, fit_number_model
from roca.study.earlier_labels import EarlierLabels
from roca.table.dataset import Dataset
from roca.table.places import Atlas
from roca.table.row_list import RowList, ids_of
from roca.table.row_set import RowSet
from roca.table.scan import Rows, Scanner
from roca.table.target import Target
from roca.table.values import as_categories
from roca.text import in_full
from roca.tolerance import Tolerance

# Later digits depend on how the rows were cut into parts.
_RATE_DECIMALS = 5
# Slipped numbers stand apart if they lie so many deviations off, and outnumber the others that lie so far on that side.
_CLEARLY_OFF = 4
_TIMES_OTHERS = 1.5
_MIN_SLIPPED = 5
_LEAST_SLIPPED_SHARE = 0.003


@dataclass
class NumberTally:
    rows: int = 0
    expected_errors: float = 0.0
    suspects: int = 0
    # The labels that are clearly off, by their slip and by whether they are too large.
    far_off: Counter[tuple[float, bool]] = field(default_factory=Counter)
    labellers: BiasTally = field(default_factory=BiasTally)
    worst: RowList = field(default_factory=lambda: RowList([("probability", "descending"), ("place", "ascending")]))
    doubted: RowSet = field(default_factory=RowSet)
    relabelled: RelabelledRows = field(default_factory=RelabelledRows)
    gold: GoldTally = field(default_factory=GoldTally)

    def merge(self, other: "NumberTally") -> None:
        self.rows += other.rows
        self.expected_errors += other.expected_errors
        self.suspects += other.suspects
        self.far_off.update(other.far_off)
        self.labellers.merge(other.labellers)
        self.worst.merge(other.worst)
        self.doubted.merge(other.doubted)
        self.relabelled.merge(other.relabelled)
        self.gold.merge(other.gold)

    def commonest_slip(self) -> tuple[float | None, int]:
        """A long tail reaches ten times the expected number too, but thins out on its way there."""
        for (slip, is_large), rows in self.far_off.most_common():
            least = max(_MIN_SLIPPED, _LEAST_SLIPPED_SHARE * self.rows, _TIMES_OTHERS * self.far_off[1, is_large])
            if slip != 1 and rows >= least:
                return slip, rows
        return None, 0


@dataclass(frozen=True)
class NumberScorer(Scanner[NumberTally]):
    model: NumberModel
    target: Target
    # These possible leaks are among the columns that the model sees.
    leaks: Sequence[str]
    # It is measured without any leak.
    quick_score: QuickScore
    noise: float
    missing_labels: Sequence[str]
    tolerance: Tolerance
    earlier: EarlierLabels | None = None

    @property
    def classes(self) -> Sequence[str]:
        return self.target.classes

    def is_suspect(self, scores: NumberScores) -> np.ndarray:
        return scores.error_probability > SUSPECT_PROBABILITY

    def start(self) -> NumberTally:
        return NumberTally()

    def score(self, table: pa.Table, hashes: np.ndarray, y: np.ndarray) -> NumberScores:
        return self.model.score(table, hashes, self.target.numbers(table))

    def add(self, tally: NumberTally, rows: Rows) -> None:
        self.add_scores(tally, rows, self.score(rows.table, rows.hashes, rows.y))
        if self.earlier:
            tally.relabelled.add(self.earlier, rows, self.classes)

    def add_scores(self, tally: NumberTally, rows: Rows, scores: NumberScores) -> None:
        numbers = rows.labels
        is_suspect = self.is_suspect(scores)
        is_off = is_suspect & (np.abs(scores.deviations) >= _CLEARLY_OFF)
        tally.rows += len(numbers)
        tally.doubted.add(rows.places[is_suspect])
        tally.expected_errors += float(scores.error_probability.sum())
        tally.suspects += int(is_suspect.sum())
        is_large = np.abs(numbers) > np.abs(scores.expected)
        tally.far_off.update(zip(scores.slip[is_off].tolist(), is_large[is_off].tolist(), strict=True))
        for name in rows.summary.columns_with("labeller"):
            names = as_categories(rows.table, name)
            tally.labellers.add(names, numbers, scores, self.model.mixture.warp, is_suspect)
        tally.gold.add(rows, self.missing_labels, self.tolerance, scores.error_probability)

        listed = np.flatnonzero(is_suspect)
        columns = {
            "id": ids_of(rows, listed),
            "place": rows.places[listed],
            "label": numbers[listed],
            "suggested": self.model.mixture.warp.rounded(scores.expected[listed]),
            "probability": scores.error_probability[listed],
        }
        tally.worst.add(pa.table(columns))

    def summary(self, tally: NumberTally, dataset: Dataset) -> tuple[LabelErrorSummary, list[str]]:
        """Also gives warnings."""
        gold, warnings = measure_gold(tally.gold, dataset, self.tolerance)
        slip, slipped = tally.commonest_slip()
        summary = LabelErrorSummary(
            scored=tally.rows,
            rate=round(tally.expected_errors / tally.rows, _RATE_DECIMALS),
            interval=None,
            suspects=tally.suspects,
            surprising=tally.suspects,
            mistakes=[],
            labellers=tally.labellers.estimate(),
            number=NumberErrors(noise=self.noise, slip=slip, slipped=slipped),
            gold=gold,
            scored_by="learners",
            leaks_seen=list(self.leaks),
        )
        return summary, warnings

    def worst_rows(self, tally: NumberTally, atlas: Atlas) -> pa.Table:
        listed = tally.worst.table()
        columns = {
            "id": listed["id"],
            **atlas.columns(listed["place"].to_numpy()),
            **{name: listed[name] for name in ("label", "suggested", "probability")},
            "suspect": np.full(listed.num_rows, True),
        }
        return pa.table(columns)

    def flagged(self, tally: NumberTally) -> Flagged:
        listed = tally.worst.table()
        cells = suspect_cells(listed["place"], listed["id"], listed["label"].to_numpy(), listed["suggested"].to_numpy())
        return Flagged(Extent(self.target.label or "", ["label_errors"], tally.suspects), cells)


def suspect_cells(places: pa.Array, ids: pa.Array, numbers: np.ndarray, expected: np.ndarray) -> pa.Table:
    cells = {
        "place": places,
        "id": ids,
        "value": pa.array(numbers).cast(pa.string()),
        "expected": pa.array([f"about {in_full(number)}" for number in expected.tolist()], pa.string()),
        "reason": pa.repeat("far from what its row implies", len(numbers)),
    }
    return pa.table(cells)


def fit_number_scorer(dataset: Dataset, survey: Survey, seed: int, tolerance: Tolerance) -> NumberScorer:
    target = dataset.target
    assert target.cut, "the label is a number"
    model = fit_number_model(dataset, seed, hidden=survey.made_from_label)
    leaking = survey.leaking_features
    without_leaks = model if leaking <= survey.made_from_label else fit_number_model(dataset, seed, hidden=leaking)
    numbers = target.numbers(dataset.training_sample)
    is_real = ~are_codes(numbers)
    return NumberScorer(
        model=model,
        target=target,
        leaks=survey.doubtful_leaks,
        quick_score=score_numbers(numbers[is_real], without_leaks.sampled.expected[is_real], target.cut.edges),
        noise=float(np.median(np.abs(numbers - model.sampled.expected)[is_real])),
        missing_labels=dataset.column_settings.missing_labels,
        tolerance=tolerance,
    )
