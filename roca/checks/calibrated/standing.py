"""Where the real labels stand among the surrogates: a p-value for each statistic, and one for them all."""

from dataclasses import dataclass

import numpy as np

from roca.checks.calibrated.statistics import STATISTICS

# Values are rounded, so that labellings equal but for the order of a sum count as ties.
TRACE_DECIMALS = 5
_SCORE_DECIMALS = 9
# A labelling's score is its largest -log p, plus this share of the others.
_SUM_WEIGHT = 0.2


@dataclass(frozen=True)
class Standing:
    """The rank of the real labels in the pool, which holds them and the surrogates."""

    # The share of the pool that scores at least as high as the real labels.
    p_value: float
    # The same share on each statistic alone, by its name.
    p_value_of: dict[str, float]


def rank_among_surrogates(real: np.ndarray, null: np.ndarray) -> Standing:
    """Rank the real labels' trace, (statistics,), among those of the surrogates, (surrogates, statistics)."""
    pool = np.vstack([real, null]).round(TRACE_DECIMALS)
    # (statistics, labellings), with the real labels first.
    p_values = np.array([_share_at_or_above(values) for values in pool.T])
    surprise = -np.log(p_values)
    scores = (1 - _SUM_WEIGHT) * surprise.max(axis=0) + _SUM_WEIGHT * surprise.sum(axis=0)
    scores = scores.round(_SCORE_DECIMALS)

    real_score = scores[0]
    real_p_values = p_values[:, 0]
    return Standing(
        p_value=float((scores >= real_score).mean()),
        p_value_of={statistic.name: p_value for statistic, p_value in zip(STATISTICS, real_p_values, strict=True)},
    )


def _share_at_or_above(values: np.ndarray) -> np.ndarray:
    """For each value, the share of all the values that are at least as high."""
    below = np.searchsorted(np.sort(values), values)
    return 1 - below / len(values)
