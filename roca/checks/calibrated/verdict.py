"""How many surrogates to draw, and the result that they give: the verdict, how sure it is, and what would settle it."""

from collections.abc import Sequence

import numpy as np

from roca.checks.calibrated.draws import Figures, mean_figures
from roca.checks.calibrated.evidence import Evidence
from roca.checks.calibrated.figures import weigh_by_topic
from roca.checks.calibrated.reach import MIN_LEARNABILITY, MIN_MINORITY_ROWS, MOST_CLASSES_FOR_CAUSAL
from roca.checks.calibrated.result import CalibratedResult, Statistic, Weighed
from roca.checks.calibrated.standing import TRACE_DECIMALS, Standing, rank_among_surrogates
from roca.checks.calibrated.statistics import STATISTICS
from roca.checks.calibrated.surrogates import SURROGATES_FOR_THE_MODEL, Null
from roca.findings.certainty import decided_direction, is_borderline
from roca.learning.direction_model import DirectionModel
from roca.settings import AuditSettings, Direction, Verdict
from roca.spelling import spelt

# With more classes each surrogate is slow, and they differ so little that a few tell as much.
_MOST_CLASSES_FOR_ALL_SURROGATES = 100
# Within this factor of alpha, the luck of the draw would tell on which side p falls, so the pool grows.
_NEAR_ALPHA = 2.5
_POOL_GROWTH = 3

# The learnability is a z-score.
_LEARNABILITY_ERROR = 1
_Z95 = 1.96
_TOPICS_REPORTED = 6
_TOPICS_IN_THE_REASON = 2
# The result keeps the values of this many surrogates.
_REPORTED_SURROGATES = 1000

# What to advise. Four times the rows halve a standard error.
_ADVISED_ROW_GROWTH = 4
_ADVISED_ROWS_PER_COLUMN = 5
_ADVISED_COLUMNS = 12


def surrogates_wanted(evidence: Evidence, null: Null, settings: AuditSettings) -> range:
    """The numbers of the surrogates to draw next, given those drawn so far. Empty once there are enough."""
    planned = _planned_surrogates(evidence, settings)
    drawn = len(null.traces)
    if drawn == 0:
        return range(max(planned, SURROGATES_FOR_THE_MODEL))

    p_value = rank_among_surrogates(evidence.trace, null.traces).p_value
    is_near_alpha = settings.alpha / _NEAR_ALPHA <= p_value <= _NEAR_ALPHA * settings.alpha
    is_learnable = evidence.reach.learnability >= MIN_LEARNABILITY
    if is_near_alpha and is_learnable and planned == settings.surrogates:
        # The pool holds the real labels too.
        pool = _POOL_GROWTH * (planned + 1)
        return range(drawn, pool - 1)
    return range(0)


def _planned_surrogates(evidence: Evidence, settings: AuditSettings) -> int:
    """Fewer than the settings ask for, with many classes or where the sample grew to hold a rare one."""
    for_classes = _MOST_CLASSES_FOR_ALL_SURROGATES * settings.surrogates // evidence.reach.classes
    for_rows = settings.sample_rows * settings.surrogates // evidence.reach.rows
    return max(settings.fewest_surrogates, min(settings.surrogates, for_classes, for_rows))


def conclude(
    evidence: Evidence, null: Null, draws: Sequence[Figures], model: DirectionModel, settings: AuditSettings
) -> CalibratedResult:
    """Weigh the mean figures of the draws. All else in the result is of the first draw."""
    reach = evidence.reach
    standing = rank_among_surrogates(evidence.trace, null.traces)
    figures = mean_figures(draws)
    log_odds = model.log_odds(figures)
    probability = reach.anticausal_probability(log_odds)
    verdict: Verdict = "no_signal" if probability is None else decided_direction(probability) or "inconclusive"
    leaning: Direction = "anticausal" if log_odds > 0 else "causal"
    weighed = weigh_by_topic(model.contributions(figures))
    has_signal = probability is not None
    set_aside = reach.why_undecided(log_odds)
    barely_learnable = abs(reach.learnability - MIN_LEARNABILITY) < _LEARNABILITY_ERROR
    return CalibratedResult(
        verdict=verdict,
        anticausal_probability=probability,
        p_value=standing.p_value,
        cluster_share=_clip_share(evidence.share) if has_signal else None,
        cluster_share_interval=_share_interval(evidence) if has_signal else None,
        reason=_reason(verdict, weighed, set_aside),
        weighed=weighed[:_TOPICS_REPORTED] if has_signal and not set_aside else [],
        trace_columns=evidence.strongest_columns if has_signal else [],
        borderline=barely_learnable or (probability is not None and is_borderline(probability)),
        leaning=leaning if verdict == "inconclusive" else None,
        to_settle=_to_settle(evidence, settings) if verdict in ("inconclusive", "no_signal") else [],
        learnability=reach.learnability,
        rows=reach.rows,
        surrogates=len(null.traces),
        draws=len(draws),
        statistics=_reported_statistics(evidence, standing, null.traces),
    )


def _reason(verdict: Verdict, weighed: list[Weighed], set_aside: str | None) -> str:
    if verdict == "no_signal":
        return "None of this test's own simple learners predicts the labels better than chance."
    if set_aside:
        return set_aside
    if verdict == "inconclusive":
        return "The evidence is weak, or points both ways."
    findings = [each.finding for each in weighed if each.points_to == verdict][:_TOPICS_IN_THE_REASON]
    return f"Above all, {', and '.join(findings)}."


def _share_interval(evidence: Evidence) -> tuple[float, float]:
    margin = _Z95 * evidence.share_error
    return _clip_share(evidence.share - margin), _clip_share(evidence.share + margin)


def _clip_share(share: float) -> float:
    return float(np.clip(share, 0, 1))


def _reported_statistics(evidence: Evidence, standing: Standing, null: np.ndarray) -> dict[str, Statistic]:
    real = evidence.trace.round(TRACE_DECIMALS)
    surrogates = null[:_REPORTED_SURROGATES].round(TRACE_DECIMALS)
    return {
        statistic.name: Statistic(value=value, p_value=standing.p_value_of[statistic.name], null=column.tolist())
        for statistic, value, column in zip(STATISTICS, real, surrogates.T, strict=True)
    }


def _to_settle(evidence: Evidence, settings: AuditSettings) -> list[str]:
    """What the user could do to settle an undecided verdict."""
    reach = evidence.reach
    steps = []
    if reach.minority_rows < MIN_MINORITY_ROWS:
        steps.append(
            f"More rows outside the largest class: the test needs {MIN_MINORITY_ROWS}, and does better with 60."
        )
    if reach.classes > MOST_CLASSES_FOR_CAUSAL:
        steps.append(f"Fewer classes: audit the rows of the 10 or 20 largest of these {reach.classes:,}.")
    if reach.rows == settings.sample_rows:
        setting = spelt(flag="--sample-rows", python="sample_rows=")
        steps.append(f"A larger sample: the test used {reach.rows:,} rows, and {setting} takes more.")
    elif reach.rows < settings.sample_rows:
        wanted = max(_ADVISED_ROW_GROWTH * reach.rows, _ADVISED_ROWS_PER_COLUMN * reach.encoded_columns)
        steps.append(f"More rows: there are {reach.rows:,}, and {wanted:,} would at least halve the uncertainty.")
    if evidence.is_noisy:
        steps.append("Cleaner labels, or more telling features: the test is weak where labels are partly in doubt.")
    if evidence.columns < _ADVISED_COLUMNS:
        steps.append(f"More columns: with {evidence.columns}, an arbitrary rule often follows the clusters by luck.")
    steps.append("Ask how the data was made: did the label exist before the features were measured?")
    return steps
