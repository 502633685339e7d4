"""From the evidence and the surrogates to a p-value, a verdict, and how sure it is."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from roca.checks.calibrated.evidence import Evidence
from roca.checks.calibrated.result import CalibratedResult, Statistic
from roca.checks.calibrated.statistics import STATISTICS
from roca.settings import AuditSettings, Direction, Verdict

# docs/method.md explains each of these. They are empirical: change one only with the scorecard at hand.
LEARNABLE = 3.0
MIN_SHARE = 0.15
LOW_SHARE = 0.45
MODERATE_SHARE = 0.65
TYPICAL_P = 0.4
MANY_CLASSES = 5
MOST_CLASSES_FOR_CAUSAL = 50
_SUM_WEIGHT = 0.2
_Z95 = 1.96


NO_SURROGATES = np.empty((0, len(STATISTICS)))


@dataclass(frozen=True)
class _Standing:
    """Where the real labels stand among the surrogates."""

    p_value: float
    own_p: dict[str, float]
    is_clear: bool


def _standing(evidence: Evidence, null: np.ndarray) -> _Standing:
    # Rounded, so that labellings equal but for the order of a sum count as ties.
    pool = np.vstack([evidence.trace, null]).round(5)
    own_p = np.array([1 - np.searchsorted(np.sort(column), column) / len(pool) for column in pool.T])
    surprise = -np.log(own_p)
    scores = ((1 - _SUM_WEIGHT) * surprise.max(axis=0) + _SUM_WEIGHT * surprise.sum(axis=0)).round(9)
    real, high = (dict(zip(STATISTICS, v, strict=True)) for v in (evidence.trace, np.quantile(null, 0.95, axis=0)))
    # With many classes the surrogates' spread is so narrow that any mismatch with their prior looks significant.
    is_clear = evidence.classes < MANY_CLASSES or (
        real["association"] > 1.1 * high["association"]
        or real["gap"] > 1.07 * high["gap"]
        or real["mixture"] > high["mixture"] + 0.2
        or real["manifold"] > 1.15 * high["manifold"]
    )
    return _Standing(
        float((scores >= scores[0]).mean()), dict(zip(STATISTICS, own_p[:, 0], strict=True)), bool(is_clear)
    )


def surrogates_wanted(evidence: Evidence, null: np.ndarray, settings: AuditSettings) -> range:
    """The surrogates to draw next, given those drawn so far. Empty once there are enough."""
    # With hundreds of classes each surrogate is slow, and they differ so little that a few tell as much.
    planned = max(settings.fewest_surrogates, min(settings.surrogates, 100 * settings.surrogates // evidence.classes))
    if not len(null):
        return range(planned)
    # Three times as many near the threshold, where the luck of the draw would otherwise decide.
    near = settings.alpha / 2.5 <= _standing(evidence, null).p_value <= 2.5 * settings.alpha
    is_open = near and evidence.learnability >= LEARNABLE and planned == settings.surrogates
    return range(len(null), 3 * planned + 2 if is_open else 0)


def _decide(
    evidence: Evidence, standing: _Standing, alpha: float, p_value: float, share: float, learnability: float
) -> tuple[Verdict, str]:
    if learnability < LEARNABLE:
        return "no_signal", "None of the learners tried predicts the labels from these features better than chance."
    significant = p_value <= alpha and (share >= MIN_SHARE or standing.own_p["gap"] <= alpha / 2)
    most_share, most_beta = share + _Z95 * evidence.share_error, evidence.beta + 2 * evidence.beta_error
    if significant and standing.is_clear and most_beta < 0.5:
        return "inconclusive", "The labels stand out from arbitrary ones, yet the columns act like independent causes."
    if significant and standing.is_clear:
        return "anticausal", "The labels fit the structure of the features better than labels from arbitrary rules do."
    if most_beta < 0.5 or (most_beta < 0.8 and evidence.beta < 0.4):
        reason = "The columns that predict the label lack the correlations that they would have if it produced them."
    elif p_value <= alpha and evidence.classes >= MANY_CLASSES:
        # With many classes, k-means misses even real ones, so a small share does not make a trace unimportant.
        return (
            "inconclusive",
            "The labels stand out from arbitrary ones, but too narrowly to trust with so many classes.",
        )
    elif not significant and most_share < LOW_SHARE:
        reason = "The labels can be learnt, but the clusters in the features carry little of them."
        reason += " They do leave a real but small trace." if p_value <= alpha else ""
    elif p_value > TYPICAL_P and most_share < MODERATE_SHARE and not evidence.is_noisy:
        reason = "The labels fit the structure of the features no better than labels from a typical arbitrary rule."
    else:
        return (
            "inconclusive",
            "Clusters carry some of the labels, but arbitrary labels often do as well on these features.",
        )
    if 2 * evidence.encoded_columns > evidence.rows:
        return (
            "inconclusive",
            "The labels leave no clear trace, but with so many columns for so few rows they might not.",
        )
    if evidence.classes > MOST_CLASSES_FOR_CAUSAL:
        return "inconclusive", "The labels leave no clear trace, but with so many classes a real one is often missed."
    return "causal", reason


def conclude(evidence: Evidence, null: np.ndarray, settings: AuditSettings) -> CalibratedResult:
    standing = _standing(evidence, null)
    p_value, share, error = standing.p_value, evidence.share, evidence.share_error
    verdict, reason = _decide(evidence, standing, settings.alpha, p_value, share, evidence.learnability)
    # Another seed draws other surrogates, clusterings and rows. Try the edges of what that does.
    odds, spread = p_value / (1.001 - p_value), np.exp(np.hypot(_Z95 / np.sqrt(p_value * len(null)), 0.3))
    edges = product(
        (odds / (odds + spread), odds * spread / (odds * spread + 1)),
        (share - error, share + error),
        (evidence.learnability - 1, evidence.learnability + 1),
    )
    borderline = any(_decide(evidence, standing, settings.alpha, *edge)[0] != verdict for edge in edges)
    shown, low, high = np.clip([share, share - _Z95 * error, share + _Z95 * error], 0, 1).tolist()
    leaning: Direction = "anticausal" if p_value <= 0.2 or share >= MODERATE_SHARE else "causal"
    return CalibratedResult(
        verdict=verdict,
        p_value=p_value,
        cluster_share=None if verdict == "no_signal" else shown,
        cluster_share_interval=None if verdict == "no_signal" else (low, high),
        reason=reason,
        borderline=borderline,
        leaning=leaning if verdict == "inconclusive" else None,
        to_settle=_to_settle(evidence, settings) if verdict in ("inconclusive", "no_signal") else [],
        learnability=evidence.learnability,
        rows=evidence.rows,
        surrogates=len(null),
        statistics={
            name: Statistic(value=value, p_value=standing.own_p[name], null=column[:1000].round(5).tolist())
            for name, value, column in zip(STATISTICS, evidence.trace.round(5), null.T, strict=True)
        },
    )


def _to_settle(evidence: Evidence, settings: AuditSettings) -> list[str]:
    steps = []
    if evidence.classes > MOST_CLASSES_FOR_CAUSAL:
        steps.append(f"Fewer classes: audit the rows of the 10 or 20 largest of these {evidence.classes:,}.")
    if evidence.rows >= settings.sample_rows:
        steps.append(f"A larger sample: the test used {evidence.rows:,} rows, and --sample-rows takes more.")
    else:
        wanted = max(4 * evidence.rows, 5 * evidence.encoded_columns)
        steps.append(f"More rows: there are {evidence.rows:,}, and {wanted:,} would at least halve the uncertainty.")
    if evidence.is_noisy:
        steps.append("Cleaner labels, or features that predict them better: little of the labelling can be learnt.")
    if evidence.columns < 12:
        steps.append(f"More columns: with {evidence.columns}, an arbitrary rule often follows the clusters by luck.")
    return [*steps, "Ask how the data was made: did the label exist before the features were measured?"]
