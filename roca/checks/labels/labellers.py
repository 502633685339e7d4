"""Each labeller's rate of wrong labels."""

import abc
from collections.abc import Iterable
from typing import Self

import numpy as np
import pyarrow as pa
import scipy
from scipy.special import logit

from roca.checks.labels.result import Labeller
from roca.learning.label_noise.judge import ASSUMED_RATE, Judge, Scores
from roca.settings import Interval

# Rows are counted by the log odds of their being wrong, in bins with these centres.
_STEP = 0.25
_LOG_ODDS = np.arange(-20, 12 + _STEP, _STEP)
# The rates that are tried for each labeller.
_RATES = np.linspace(0, 1, 1001)
# Within this drop of the log likelihood from its peak lies a 95% interval.
_LIKELIHOOD_DROP = 1.92
MIN_ROWS = 15
# The busiest labellers are rated, and ten times as many are tracked on the way.
_RATED = 1000
_TRACKED = 10 * _RATED
# Both p-values are for all labellers together.
STANDOUT_P = 1e-3
FAR_OUT_P = 1e-5
_LEAST_EXCESS = 0.05
_FAR_EXCESS = 0.12
_LEAST_PRIOR_RATE = 1e-6


class ByLabeller(abc.ABC):
    """Some sums for each of the busiest labellers."""

    def __init__(self) -> None:
        self._counts: dict[str, np.ndarray] = {}
        # This also counts the rows that name no labeller.
        self._rows = 0

    @abc.abstractmethod
    def _rows_of(self, counts: np.ndarray) -> float:
        """The rows of the labeller who has these sums."""

    def merge(self, other: Self) -> None:
        self._rows += other._rows
        self._take(other._counts.items())

    def _take(self, counted: Iterable[tuple[str, np.ndarray]]) -> None:
        for name, counts in counted:
            self._counts[name] = self._counts.get(name, 0) + counts
        if len(self._counts) > 2 * _TRACKED:
            self._counts = {name: self._counts[name] for name in self._busiest(_TRACKED)}

    def _busiest(self, count: int = _RATED) -> list[str]:
        return sorted(self._counts, key=lambda name: (-self._rows_of(self._counts[name]), name))[:count]


class LabellerTally(ByLabeller):
    """For each labeller, the rows in each bin of the log odds, and then those whose label is not the suggested one."""

    def _rows_of(self, counts: np.ndarray) -> float:
        return counts[:-1].sum()

    def add(self, names: pa.Array, y: np.ndarray, scores: Scores) -> None:
        self._rows += len(y)
        is_known = names.is_valid().to_numpy(zero_copy_only=False)
        encoded = names.drop_null().dictionary_encode()
        codes = encoded.indices.to_numpy()
        log_odds = np.clip(logit(scores.error_probability[is_known]), _LOG_ODDS[0], _LOG_ODDS[-1])
        counts = np.zeros((len(encoded.dictionary), len(_LOG_ODDS) + 1), int)
        np.add.at(counts, (codes, np.round((log_odds - _LOG_ODDS[0]) / _STEP).astype(int)), 1)
        np.add.at(counts[:, -1], codes[(scores.suggested != y)[is_known]], 1)
        self._take(zip(encoded.dictionary.to_pylist(), counts, strict=True))

    def estimate(self, rate: float | None, judge: Judge, interval: Interval | None = None) -> list[Labeller]:
        """Find the rate that explains each one's rows best. The mean of their rows would be drawn towards everyone's.

        `rate` is that of all rows, or None where rates cannot be estimated. Each labeller's interval reaches at least
        as far on either side as its `interval` does.
        """
        names = self._busiest()
        if not names:
            return []
        counts = np.array([self._counts[name] for name in names])
        prior_rate = ASSUMED_RATE if rate is None else max(rate, _LEAST_PRIOR_RATE)
        likelihood_ratios = np.exp(_LOG_ODDS - logit(prior_rate))
        log_likelihoods = counts[:, :-1] @ np.log(1 - _RATES + _RATES * likelihood_ratios[:, None])
        rows = counts[:, :-1].sum(axis=1)
        p_values, excesses = _against_the_others(log_likelihoods, rows)
        labellers = []
        for code in np.argsort(-log_likelihoods.argmax(axis=1), kind="stable").tolist():
            own = log_likelihoods[code]
            low, high = _RATES[own >= own.max() - _LIKELIHOOD_DROP][[0, -1]] + [-judge.allowance, judge.allowance]
            # Nobody has more wrong labels than the whole delivery may have. One who seems to was given harder rows.
            most = 1.0 if rate is None else min(1.0, judge.narrow_interval(rate)[1] * self._rows / rows[code])
            is_worse = low <= most and p_values[code] < STANDOUT_P and excesses[code] >= _LEAST_EXCESS
            own_rate = float(min(_RATES[own.argmax()], most))
            low, high = (low if low <= most else 0.0), min(high, most)
            if rate is not None and interval:
                low, high = min(low, own_rate + interval[0] - rate), max(high, own_rate + interval[1] - rate)
            labeller = Labeller(
                name=names[code],
                rows=int(rows[code]),
                rate=None if rate is None else own_rate,
                interval=None if rate is None else (max(0.0, low), min(high, 1.0)),
                disagreement=counts[code, -1] / rows[code],
                stands_out=bool(is_worse),
                stands_far_out=bool(is_worse and p_values[code] < FAR_OUT_P and excesses[code] >= _FAR_EXCESS),
            )
            labellers.append(labeller)
        return sorted(labellers, key=lambda labeller: not labeller.stands_out)


def _against_the_others(log_likelihoods: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each labeller's p-value in a likelihood-ratio test against all the others, and the excess of their rate."""
    everyone = log_likelihoods.sum(axis=0)
    others = everyone - log_likelihoods
    gain = np.maximum(log_likelihoods.max(axis=1) + others.max(axis=1) - everyone.max(), 0)
    has_rows = np.minimum(rows, rows.sum() - rows) >= MIN_ROWS
    p_values = np.where(has_rows, len(rows) * scipy.stats.norm.sf(np.sqrt(2 * gain)), 1)
    return p_values, _RATES[log_likelihoods.argmax(axis=1)] - _RATES[others.argmax(axis=1)]
