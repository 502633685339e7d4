"""How many surrogates to draw, and the result that they give: the verdict, how sure it is, and what would settle it."""

from dataclasses import replace
from itertools import product

import numpy as np

from roca.checks.calibrated.evidence import Evidence
from roca.checks.calibrated.result import CalibratedResult, Statistic
from roca.checks.calibrated.rules import MIN_LEARNABILITY, MODERATE_SHARE, MOST_CLASSES_FOR_CAUSAL, Z95, decide
from roca.checks.calibrated.standing import TRACE_DECIMALS, Standing, rank_among_surrogates
from roca.checks.calibrated.statistics import STATISTICS
from roca.settings import AuditSettings, Direction, Verdict

# The null before any surrogate is drawn. Throughout, `null` is (surrogates, statistics).
NO_SURROGATES = np.empty((0, len(STATISTICS)))

# With more classes each surrogate is slow, and they differ so little that a few tell as much.
_MOST_CLASSES_FOR_ALL_SURROGATES = 100
# Within this factor of alpha, the luck of the draw would decide, so the pool grows.
_NEAR_ALPHA = 2.5
_POOL_GROWTH = 3

# How far other clusterings and rows move the log odds of p, beside its Monte Carlo error.
_LOG_ODDS_DRIFT = 0.3
# Stands for 1 in the odds of p, which must stay finite at p = 1.
_JUST_OVER_ONE = 1.001
# The learnability is a z-score.
_LEARNABILITY_ERROR = 1

# An inconclusive verdict leans to `anticausal` at this p-value or under.
_LEANING_P = 0.2
# The result keeps the values of this many surrogates.
_REPORTED_SURROGATES = 1000

# What to advise. Four times the rows halve a standard error.
_ADVISED_ROW_GROWTH = 4
_ADVISED_ROWS_PER_COLUMN = 5
_ADVISED_COLUMNS = 12


def surrogates_wanted(evidence: Evidence, null: np.ndarray, settings: AuditSettings) -> range:
    """The numbers of the surrogates to draw next, given those drawn so far. Empty once there are enough."""
    affordable = _MOST_CLASSES_FOR_ALL_SURROGATES * settings.surrogates // evidence.classes
    planned = max(settings.fewest_surrogates, min(settings.surrogates, affordable))
    drawn = len(null)
    if drawn == 0:
        return range(planned)

    p_value = rank_among_surrogates(evidence.trace, null).p_value
    is_near_alpha = settings.alpha / _NEAR_ALPHA <= p_value <= _NEAR_ALPHA * settings.alpha
    is_learnable = evidence.learnability >= MIN_LEARNABILITY
    if is_near_alpha and is_learnable and planned == settings.surrogates:
        # The pool holds the real labels too.
        pool = _POOL_GROWTH * (planned + 1)
        return range(drawn, pool - 1)
    return range(0)


def conclude(evidence: Evidence, null: np.ndarray, settings: AuditSettings) -> CalibratedResult:
    """Compare the real labels with the surrogates, and give the calibrated test's result."""
    standing = rank_among_surrogates(evidence.trace, null)
    ruling = decide(evidence, standing, settings.alpha)
    nearby_verdicts = _nearby_verdicts(evidence, standing, len(null), settings.alpha)
    has_signal = ruling.verdict != "no_signal"
    is_undecided = ruling.verdict in ("inconclusive", "no_signal")
    return CalibratedResult(
        verdict=ruling.verdict,
        p_value=standing.p_value,
        cluster_share=_clip_share(evidence.share) if has_signal else None,
        cluster_share_interval=_share_interval(evidence) if has_signal else None,
        reason=ruling.reason,
        borderline=nearby_verdicts != {ruling.verdict},
        leaning=_leaning(evidence, standing) if ruling.verdict == "inconclusive" else None,
        to_settle=_to_settle(evidence, settings) if is_undecided else [],
        learnability=evidence.learnability,
        rows=evidence.rows,
        surrogates=len(null),
        statistics=_reported_statistics(evidence, standing, null),
    )


def _nearby_verdicts(evidence: Evidence, standing: Standing, surrogates: int, alpha: float) -> set[Verdict]:
    """The verdicts at the edges of what another seed does, which draws other surrogates, clusterings and rows."""
    p_values = _p_value_edges(standing.p_value, surrogates)
    shares = (evidence.share - evidence.share_error, evidence.share + evidence.share_error)
    learnabilities = (evidence.learnability - _LEARNABILITY_ERROR, evidence.learnability + _LEARNABILITY_ERROR)
    verdicts = set()
    for p_value, share, learnability in product(p_values, shares, learnabilities):
        moved_evidence = replace(evidence, share=share, learnability=learnability)
        moved_standing = replace(standing, p_value=p_value)
        verdicts.add(decide(moved_evidence, moved_standing, alpha).verdict)
    return verdicts


def _p_value_edges(p_value: float, surrogates: int) -> tuple[float, float]:
    """The lowest and the highest p-value that another seed is likely to give."""
    odds = p_value / (_JUST_OVER_ONE - p_value)
    monte_carlo_reach = Z95 / np.sqrt(p_value * surrogates)
    odds_factor = np.exp(np.hypot(monte_carlo_reach, _LOG_ODDS_DRIFT))
    lowest = odds / (odds + odds_factor)
    highest = odds * odds_factor / (odds * odds_factor + 1)
    return lowest, highest


def _share_interval(evidence: Evidence) -> tuple[float, float]:
    reach = Z95 * evidence.share_error
    return _clip_share(evidence.share - reach), _clip_share(evidence.share + reach)


def _clip_share(share: float) -> float:
    return float(np.clip(share, 0, 1))


def _leaning(evidence: Evidence, standing: Standing) -> Direction:
    if standing.p_value <= _LEANING_P or evidence.share >= MODERATE_SHARE:
        return "anticausal"
    return "causal"


def _reported_statistics(evidence: Evidence, standing: Standing, null: np.ndarray) -> dict[str, Statistic]:
    real = evidence.trace.round(TRACE_DECIMALS)
    surrogates = null[:_REPORTED_SURROGATES].round(TRACE_DECIMALS)
    return {
        statistic.name: Statistic(value=value, p_value=standing.p_value_of[statistic.name], null=column.tolist())
        for statistic, value, column in zip(STATISTICS, real, surrogates.T, strict=True)
    }


def _to_settle(evidence: Evidence, settings: AuditSettings) -> list[str]:
    """What the user could do to settle an undecided verdict."""
    steps = []
    if evidence.classes > MOST_CLASSES_FOR_CAUSAL:
        steps.append(f"Fewer classes: audit the rows of the 10 or 20 largest of these {evidence.classes:,}.")
    if evidence.rows >= settings.sample_rows:
        steps.append(f"A larger sample: the test used {evidence.rows:,} rows, and --sample-rows takes more.")
    else:
        wanted = max(_ADVISED_ROW_GROWTH * evidence.rows, _ADVISED_ROWS_PER_COLUMN * evidence.encoded_columns)
        steps.append(f"More rows: there are {evidence.rows:,}, and {wanted:,} would at least halve the uncertainty.")
    if evidence.is_noisy:
        steps.append("Cleaner labels, or more telling features: the test is weak where labels are partly in doubt.")
    if evidence.columns < _ADVISED_COLUMNS:
        steps.append(f"More columns: with {evidence.columns}, an arbitrary rule often follows the clusters by luck.")
    steps.append("Ask how the data was made: did the label exist before the features were measured?")
    return steps
