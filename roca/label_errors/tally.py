"""Add up the rows' scores into the rate, the mistakes and the list of the worst rows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from roca.label_errors.judge import ASSUMED_RATE, SUSPECT_PROBABILITY, Scores
from roca.label_errors.labellers import Labellers
from roca.label_errors.listing import Listing, class_names, ids_of
from roca.label_errors.model import ErrorModel
from roca.label_errors.result import LabelErrorSummary, Mistake
from roca.table.places import Atlas, Rows

_Z95 = 1.96
# Noise and doubt cannot be told apart exactly, so an interval is widened by this share of the doubt.
_ALLOWANCE_FOR_DOUBT = 0.3
_MISTAKES_KEPT = 20
# Later digits depend on how the rows were cut into parts.
_RATE_DECIMALS = 5


@dataclass(frozen=True)
class Scoring:
    """What to score, and to count, in each part."""

    model: ErrorModel
    classes: Sequence[str]
    id_columns: Sequence[str]
    labellers: Labellers | None
    # Possible leaks that the model can see.
    leaks: Sequence[str]

    @property
    def has_rate(self) -> bool:
        return self.model.judge.noise is not None

    def is_suspect(self, scores: Scores) -> np.ndarray:
        return (scores.error_probability > SUSPECT_PROBABILITY) & self.has_rate


class ScoreTally:
    """Takes in scored rows, or other tallies. It holds nothing of the model, so that it is cheap to send back."""

    def __init__(self, scoring: Scoring) -> None:
        self._rows = 0
        self._expected_errors = 0.0
        self._surprising = 0
        # Of the suspects, by the codes of their label and of the suggested one.
        self._mistakes: Counter[tuple[int, int]] = Counter()
        self._by_labeller = scoring.labellers.nothing() if scoring.labellers else None
        self._worst = Listing([("probability", "descending"), ("place", "ascending")])

    def add(self, scoring: Scoring, rows: Rows, scores: Scores) -> None:
        y = rows.y
        is_suspect = scoring.is_suspect(scores)
        is_surprising = scores.suggested != y
        self._rows += len(y)
        self._expected_errors += float(scores.error_probability.sum())
        self._surprising += int(is_surprising.sum())
        self._mistakes.update(zip(y[is_suspect].tolist(), scores.suggested[is_suspect].tolist(), strict=True))
        if scoring.labellers and self._by_labeller:
            self._by_labeller += scoring.labellers.count(rows.table, y, scores)

        listed = np.flatnonzero(is_suspect if scoring.has_rate else is_surprising)
        columns = {
            "id": ids_of(rows.table, scoring.id_columns, listed),
            "place": rows.places[listed],
            "position": rows.positions[listed],
            "label": y[listed],
            "suggested": scores.suggested[listed],
            "probability": scores.error_probability[listed],
        }
        self._worst.add(pa.table(columns))

    def merge(self, other: "ScoreTally") -> None:
        self._rows += other._rows
        self._expected_errors += other._expected_errors
        self._surprising += other._surprising
        self._mistakes.update(other._mistakes)
        if self._by_labeller and other._by_labeller:
            self._by_labeller += other._by_labeller
        self._worst.merge(other._worst)

    def summary(self, scoring: Scoring) -> LabelErrorSummary:
        model = scoring.model
        rate = round(self._expected_errors / self._rows, _RATE_DECIMALS) if scoring.has_rate else None
        allowance = _ALLOWANCE_FOR_DOUBT * model.judge.doubt
        labellers = []
        if scoring.labellers and self._by_labeller:
            prior_rate = ASSUMED_RATE if rate is None else rate
            labellers = scoring.labellers.estimate(self._by_labeller, prior_rate, None if rate is None else allowance)
        mistakes = [
            Mistake(label=scoring.classes[label], suggested=scoring.classes[suggested], rows=rows)
            for (label, suggested), rows in self._mistakes.most_common(_MISTAKES_KEPT)
        ]
        return LabelErrorSummary(
            scored=self._rows,
            rate=rate,
            interval=None if rate is None else _interval(rate, model.judge.rows, allowance),
            suspects=self._mistakes.total(),
            surprising=self._surprising,
            mistakes=mistakes,
            labellers=labellers,
            scored_by="probabilities" if model.uses_given else "learners",
            leaks_seen=list(scoring.leaks),
        )

    def worst_positions(self) -> np.ndarray:
        """Where the rows of `worst` stand among the audited rows."""
        return self._worst.table()["position"].to_numpy()

    def worst(self, scoring: Scoring, atlas: Atlas) -> pa.Table:
        """The suspects, worst first. Without a rate, the surprising rows."""
        listed = self._worst.table()
        columns = {
            "id": listed["id"],
            **atlas.columns(listed["place"].to_numpy()),
            "label": class_names(scoring.classes, listed["label"]),
            "suggested": class_names(scoring.classes, listed["suggested"]),
            "probability": listed["probability"],
            "suspect": np.full(listed.num_rows, scoring.has_rate),
        }
        return pa.table(columns)


def _interval(rate: float, fitted_rows: int, allowance: float) -> tuple[float, float]:
    """The added row keeps the interval from closing at a rate of zero."""
    reach = _Z95 * math.sqrt((rate + 1 / fitted_rows) * (1 - rate) / fitted_rows) + allowance
    return max(0.0, rate - reach), min(1.0, rate + reach)
