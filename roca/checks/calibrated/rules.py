"""The rules that turn the evidence and its p-value into a verdict, in the order of the table in docs/method.md."""

from dataclasses import dataclass

from roca.checks.calibrated.evidence import Evidence
from roca.checks.calibrated.standing import Standing
from roca.settings import Verdict

# docs/method.md explains each of these thresholds. They are empirical: change one only with the scorecard at hand.

# The deviations by which some learner must beat chance.
MIN_LEARNABILITY = 3.0
# A trace with a smaller cluster share is significant only if the gap is.
MIN_SHARE = 0.15
# An upper share under this is evidence for `causal`, unless the trace is significant.
LOW_SHARE = 0.45
# An upper share under this is evidence for `causal` where p is over TYPICAL_P.
MODERATE_SHARE = 0.65
TYPICAL_P = 0.4
# An upper β under this says that the columns are independent causes.
INDEPENDENT_UPPER_BETA = 0.5
# A β under the first of these, with its upper end under the second, says so less firmly.
LOW_BETA = 0.4
LOW_UPPER_BETA = 0.8
# From this many classes on, a trace must also pass a margin.
MANY_CLASSES = 5
# Beyond these limits a real trace is often missed, so the lack of one does not support `causal`.
MOST_CLASSES_FOR_CAUSAL = 50
MIN_ROWS_PER_COLUMN_FOR_CAUSAL = 2

# The standard errors from an estimate to the end of its 95% interval. For β it is rounded up.
Z95 = 1.96
_BETA_ERRORS = 2


@dataclass(frozen=True)
class Ruling:
    """A verdict, and the sentence that explains it."""

    verdict: Verdict
    reason: str


def decide(evidence: Evidence, standing: Standing, alpha: float) -> Ruling:
    """Give the verdict of the first rule that applies."""
    if evidence.learnability < MIN_LEARNABILITY:
        return Ruling("no_signal", "None of this test's own simple learners predicts the labels better than chance.")

    if _is_significant(evidence, standing, alpha) and _is_clear(evidence, standing):
        if _upper_beta(evidence) < INDEPENDENT_UPPER_BETA:
            return Ruling(
                "inconclusive", "The labels stand out from arbitrary ones, yet the columns act like independent causes."
            )
        return Ruling(
            "anticausal", "The labels fit the structure of the features better than labels from arbitrary rules do."
        )

    ruling = _without_a_clear_trace(evidence, standing, alpha)
    if ruling.verdict != "causal":
        return ruling
    if evidence.rows < MIN_ROWS_PER_COLUMN_FOR_CAUSAL * evidence.encoded_columns:
        return Ruling(
            "inconclusive", "The labels leave no clear trace, but with so many columns for so few rows they might not."
        )
    if evidence.classes > MOST_CLASSES_FOR_CAUSAL:
        return Ruling(
            "inconclusive", "The labels leave no clear trace, but with so many classes a real one is often missed."
        )
    return ruling


def _without_a_clear_trace(evidence: Evidence, standing: Standing, alpha: float) -> Ruling:
    """Give `causal` where something speaks for it, and otherwise `inconclusive`."""
    if _lacks_common_cause(evidence):
        return Ruling(
            "causal",
            "The columns that predict the label lack the correlations that they would have if it produced them.",
        )

    stands_out = standing.p_value <= alpha
    if stands_out and evidence.classes >= MANY_CLASSES:
        # With many classes, k-means misses even real ones, so a small share does not make a trace unimportant.
        return Ruling(
            "inconclusive", "The labels stand out from arbitrary ones, but too narrowly to trust with so many classes."
        )

    upper_share = evidence.share + Z95 * evidence.share_error
    if upper_share < LOW_SHARE and not _is_significant(evidence, standing, alpha):
        reason = "The labels can be learnt, but the clusters in the features carry little of them."
        if stands_out:
            reason += " They do leave a real but small trace."
        return Ruling("causal", reason)

    if standing.p_value > TYPICAL_P and upper_share < MODERATE_SHARE and not evidence.is_noisy:
        return Ruling(
            "causal",
            "The labels fit the structure of the features no better than labels from a typical arbitrary rule.",
        )

    return Ruling(
        "inconclusive", "Clusters carry some of the labels, but arbitrary labels often do as well on these features."
    )


def _is_significant(evidence: Evidence, standing: Standing, alpha: float) -> bool:
    """Whether the labels stand out, with a cluster share that matters or a gap that stands out on its own."""
    if standing.p_value > alpha:
        return False
    return evidence.share >= MIN_SHARE or standing.p_value_of["gap"] <= alpha / 2


def _is_clear(evidence: Evidence, standing: Standing) -> bool:
    """Whether the trace is large enough to trust.

    With many classes the surrogates' spread is so narrow that any mismatch with their prior looks significant.
    """
    return evidence.classes < MANY_CLASSES or standing.passes_a_margin


def _lacks_common_cause(evidence: Evidence) -> bool:
    """Whether the columns are too little correlated to be effects of the label."""
    upper_beta = _upper_beta(evidence)
    if upper_beta < INDEPENDENT_UPPER_BETA:
        return True
    return upper_beta < LOW_UPPER_BETA and evidence.beta < LOW_BETA


def _upper_beta(evidence: Evidence) -> float:
    return evidence.beta + _BETA_ERRORS * evidence.beta_error
