"""How well the learners predict labels that they have not seen."""

import numpy as np
import scipy

from roca.label_errors.judge import Judge
from roca.label_errors.result import QuickScore
from roca.learning.ensemble import Predictions

_MAX_CELLS = 2_000_000
# The AUC must lie this many standard errors above one half.
_CLEAR_Z = 4
LEAST_USEFUL_AUC = 0.6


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
