"""How well the learners predict labels that they have not seen."""

from collections.abc import Sequence

import numpy as np
import scipy
from pydantic import Field

from roca.learning.ensemble import Predictions
from roca.learning.label_noise.judge import Judge
from roca.settings import Frozen

_MAX_CELLS = 2_000_000
# The AUC must lie this many standard errors above one half.
_CLEAR_Z = 4
LEAST_USEFUL_AUC = 0.6
_LEAST_USEFUL_ORDER = 0.56


class QuickScore(Frozen):
    """How well the labels can be predicted, on sampled rows that were held out."""

    rows: int
    accuracy: float
    largest_class: float = Field(description="The accuracy of always guessing the largest class.")
    auc: float = Field(description="Each class against the rest, weighted by its rows. Chance gives 0.5.")
    explained: float = Field(description="The share of the label's entropy that the predictions remove.")
    beats_chance: bool
    is_users_model: bool = Field(description="Whether the predictions are the user's own probabilities.")
    error: float | None = Field(None, description="For a number: the mean absolute error. The accuracy is of thirds.")
    error_without_features: float | None = Field(None, description="That of always guessing the median.")


def measure_quick_score(judge: Judge, held_out: Predictions, y: np.ndarray) -> QuickScore:
    classes = len(judge.ranking.offsets)
    rows = slice(None, None, 1 + len(y) * classes // _MAX_CELLS)
    probabilities = judge.class_probabilities({name: predicted[rows] for name, predicted in held_out.items()})
    y = y[rows]
    counts = np.bincount(y, minlength=classes)
    auc, error = _mean_auc(probabilities, y, counts)
    entropy = float(scipy.special.entr(counts / len(y)).sum())
    return QuickScore(
        rows=len(y),
        accuracy=float((probabilities.argmax(axis=1) == y).mean()),
        largest_class=float(counts.max() / len(y)),
        auc=auc,
        explained=max(0.0, 1 - judge.log_loss / entropy) if entropy else 0.0,
        beats_chance=auc >= max(LEAST_USEFUL_AUC, 0.5 + _CLEAR_Z * error),
        is_users_model="given" in held_out,
    )


def _mean_auc(probabilities: np.ndarray, y: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """Each class against the rest, weighted by its rows, and a bound on the standard error under chance."""
    others = len(y) - counts
    has_both = (counts > 0) & (others > 0)
    if not has_both.any():
        return 0.5, 0.0
    ranks = scipy.stats.rankdata(probabilities, axis=0)[np.arange(len(y)), y]
    wins = np.bincount(y, ranks, len(counts)) - counts * (counts + 1) / 2
    pairs = (counts * others)[has_both]
    auc = np.average(wins[has_both] / pairs, weights=counts[has_both])
    # Two classes have one AUC between them, and more have nearly independent ones.
    variances = (len(y) + 1) / (12 * pairs) * np.square(counts[has_both] / len(y))
    return float(auc), float(np.sqrt(2 * variances.sum()))


def score_numbers(numbers: np.ndarray, expected: np.ndarray, edges: Sequence[float]) -> QuickScore:
    """The AUC of numbers is the share of the pairs of rows that the predictions put in the right order."""
    order = scipy.stats.kendalltau(numbers, expected, method="asymptotic")
    auc = float(1 + np.nan_to_num(order.statistic)) / 2
    error, without_features = (float(np.abs(numbers - guess).mean()) for guess in (expected, np.median(numbers)))
    thirds = np.searchsorted(edges, numbers)
    return QuickScore(
        rows=len(numbers),
        accuracy=float(np.mean(np.searchsorted(edges, expected) == thirds)),
        largest_class=float(np.bincount(thirds).max() / len(numbers)),
        auc=auc,
        explained=max(0.0, 1 - error / without_features) if without_features else 0.0,
        beats_chance=bool(auc >= _LEAST_USEFUL_ORDER and order.pvalue < 2 * scipy.stats.norm.sf(_CLEAR_Z)),
        is_users_model=False,
        error=error,
        error_without_features=without_features,
    )
