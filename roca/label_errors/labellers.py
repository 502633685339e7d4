"""Each labeller's rate of wrong labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy
from scipy.special import logit

from roca.label_errors.judge import Scores
from roca.label_errors.result import Labeller
from roca.table.census import Census
from roca.table.summary import DataSummary
from roca.table.values import as_categories, codes_of

# Rows are counted by the log odds of their being wrong, in bins with these centres.
_STEP = 0.25
_LOG_ODDS = np.arange(-20, 12 + _STEP, _STEP)
# The rates that are tried for each labeller.
_RATES = np.linspace(0, 1, 1001)
# Within this drop of the log likelihood from its peak lies a 95% interval.
_LIKELIHOOD_DROP = 1.92
_MIN_ROWS = 15
# For all labellers together.
_STANDOUT_P = 1e-3
_LEAST_EXCESS = 0.05
_LEAST_PRIOR_RATE = 1e-6


@dataclass(frozen=True)
class LabellerCounts:
    # (labellers, bins).
    by_log_odds: np.ndarray
    # (labellers,).
    disagreements: np.ndarray

    def __add__(self, other: "LabellerCounts") -> "LabellerCounts":
        return LabellerCounts(self.by_log_odds + other.by_log_odds, self.disagreements + other.disagreements)


@dataclass(frozen=True)
class Labellers:
    column: str
    names: Sequence[str]

    @classmethod
    def of(cls, summary: DataSummary, census: Census) -> "Labellers | None":
        """The labellers that the census names, which are the thousand busiest."""
        for column in summary.columns_with("labeller"):
            if names := list(census.columns[column].categories):
                return cls(column, names)
        return None

    def nothing(self) -> LabellerCounts:
        return LabellerCounts(np.zeros((len(self.names), len(_LOG_ODDS)), int), np.zeros(len(self.names), int))

    def count(self, table: pa.Table, y: np.ndarray, scores: Scores) -> LabellerCounts:
        codes = codes_of(as_categories(table, self.column), self.names)
        is_known = codes >= 0
        log_odds = np.clip(logit(scores.error_probability), _LOG_ODDS[0], _LOG_ODDS[-1])
        bins = np.round((log_odds - _LOG_ODDS[0]) / _STEP).astype(int)
        counts = self.nothing()
        np.add.at(counts.by_log_odds, (codes[is_known], bins[is_known]), 1)
        np.add.at(counts.disagreements, codes[is_known & (scores.suggested != y)], 1)
        return counts

    def estimate(self, counts: LabellerCounts, prior_rate: float, allowance: float | None) -> list[Labeller]:
        """Find the rate that explains each one's rows best. The mean of their rows would be drawn towards everyone's.

        `prior_rate` is the rate that the rows' probabilities assume. `allowance` widens each interval, and is None
        where rates cannot be estimated.
        """
        likelihood_ratios = np.exp(_LOG_ODDS - logit(max(prior_rate, _LEAST_PRIOR_RATE)))
        log_likelihoods = counts.by_log_odds @ np.log(1 - _RATES + _RATES * likelihood_ratios[:, None])
        rows = counts.by_log_odds.sum(axis=1)
        standouts = _standouts(log_likelihoods, rows)
        labellers = []
        for code in sorted(np.flatnonzero(rows).tolist(), key=lambda code: -log_likelihoods[code].argmax()):
            own = log_likelihoods[code]
            plausible = _RATES[own >= own.max() - _LIKELIHOOD_DROP]
            interval = None
            if allowance is not None:
                interval = (max(0.0, plausible[0] - allowance), min(1.0, plausible[-1] + allowance))
            labeller = Labeller(
                name=self.names[code],
                rows=int(rows[code]),
                rate=_RATES[own.argmax()] if interval else None,
                interval=interval,
                disagreement=counts.disagreements[code] / rows[code],
                stands_out=bool(standouts[code]),
            )
            labellers.append(labeller)
        return sorted(labellers, key=lambda labeller: not labeller.stands_out)


def _standouts(log_likelihoods: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A likelihood-ratio test of each labeller against all the others: (labellers,) from (labellers, rates)."""
    everyone = log_likelihoods.sum(axis=0)
    others = everyone - log_likelihoods
    gain = np.maximum(log_likelihoods.max(axis=1) + others.max(axis=1) - everyone.max(), 0)
    p_values = len(rows) * scipy.stats.norm.sf(np.sqrt(2 * gain))
    excess = _RATES[log_likelihoods.argmax(axis=1)] - _RATES[others.argmax(axis=1)]
    has_rows = np.minimum(rows, rows.sum() - rows) >= _MIN_ROWS
    return has_rows & (p_values < _STANDOUT_P) & (excess >= _LEAST_EXCESS)
