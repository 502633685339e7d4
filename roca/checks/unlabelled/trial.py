"""Does unlabelled data help? Hide most labels, then compare nearest neighbours with label spreading."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy
from threadpoolctl import ThreadpoolController

from roca.checks.calibrated.surrogates import Observed
from roca.checks.unlabelled.result import Budget, SemiSupervisedResult
from roca.runtime.seeding import stream
from roca.settings import AuditSettings

# The budgets: how many labels stay in view.
LABELS_PER_CLASS = (3, 8, 20)
# A budget is tried only where there are this many rows for each of its labels.
_MIN_ROWS_PER_LABEL = 3
# A smaller gain in accuracy is not worth acting on.
MIN_GAIN = 0.005

# These bound the time that the trial takes.
MAX_CLASSES = 50
_MAX_ROWS = 2000
_MAX_COMPONENTS = 32
_REPEATS = 10

# The other rows are held out, to measure accuracy.
_TRAIN_SHARE = 0.7
_SUPERVISED_NEIGHBOURS = 3
# Label spreading joins each row to this many others, but to no more than a fifth of the rows.
_SPREADING_NEIGHBOURS = 10
_MIN_ROWS_PER_SPREADING_NEIGHBOUR = 5
# How much a row takes from its neighbours, against keeping its own label.
_SPREADING_ALPHA = 0.8
# scikit-learn's mark for a row with no label.
_HIDDEN = -1


@dataclass(frozen=True)
class _Accuracies:
    """The two learners' accuracy on held-out rows in one repeat, at each budget."""

    supervised: list[float]
    semi_supervised: list[float]


def check_unlabelled_data(observed: Observed, settings: AuditSettings) -> SemiSupervisedResult:
    """Measure what unlabelled rows add to a learner's accuracy on the sample, or say why that was not done."""
    labels = observed.labels
    if not settings.semi_supervised:
        return SemiSupervisedResult(outcome="not_run", reason="It was turned off.")
    if labels.classes > MAX_CLASSES:
        return SemiSupervisedResult(outcome="not_run", reason=f"It would be slow with over {MAX_CLASSES} classes.")
    rows = min(labels.rows, _MAX_ROWS)
    budgets = [per_class * labels.classes for per_class in LABELS_PER_CLASS]
    budgets = [budget for budget in budgets if budget * _MIN_ROWS_PER_LABEL <= rows]
    if not budgets:
        return SemiSupervisedResult(outcome="not_run", reason="There are too few rows to hide most labels.")

    principal_components = labels.geometry.linear * np.sqrt(labels.geometry.variances)
    x = principal_components[:, :_MAX_COMPONENTS]
    repeats = []
    for number in range(_REPEATS):
        rng = stream(settings.seed, "hide labels", number)
        repeats.append(_compare_learners(x, labels.y, rows, budgets, rng))
    return _summarise(repeats, budgets)


def _compare_learners(
    x: np.ndarray, y: np.ndarray, rows: int, budgets: list[int], rng: np.random.Generator
) -> _Accuracies:
    """Split `rows` random rows once, and train both learners at each budget."""
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.semi_supervised import LabelSpreading

    train, test = _split(y, rows, rng)
    spreading_neighbours = min(_SPREADING_NEIGHBOURS, len(train) // _MIN_ROWS_PER_SPREADING_NEIGHBOUR)
    # On so few rows, threads only wait for each other. OpenMP's limit holds for the calling thread alone.
    openmp = ThreadpoolController().select(user_api="openmp")
    supervised = []
    semi_supervised = []
    for budget in budgets:
        labelled = train[:budget]
        nearest = KNeighborsClassifier(_SUPERVISED_NEIGHBOURS, weights="distance").fit(x[labelled], y[labelled])
        partly_hidden = np.where(np.arange(len(train)) < budget, y[train], _HIDDEN)
        spreading = LabelSpreading("knn", n_neighbors=spreading_neighbours, alpha=_SPREADING_ALPHA)
        # Label spreading warns when it stops short of converging, and of rows that no label reaches.
        with warnings.catch_warnings(action="ignore"), openmp.limit(limits=1):
            spreading.fit(x[train], partly_hidden)
            supervised.append(_accuracy(nearest.predict(x[test]), y[test]))
            semi_supervised.append(_accuracy(spreading.predict(x[test]), y[test]))
    return _Accuracies(supervised=supervised, semi_supervised=semi_supervised)


def _split(y: np.ndarray, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the training rows and of the held-out ones, `rows` in all."""
    shuffled = rng.permutation(len(y))
    # One row of each class comes first, so that every budget has seen them all.
    _, first_of_class = np.unique(y[shuffled], return_index=True)
    order = np.concatenate([shuffled[first_of_class], np.delete(shuffled, first_of_class)])
    train_rows = int(_TRAIN_SHARE * rows)
    return order[:train_rows], order[train_rows:rows]


def _accuracy(predicted: np.ndarray, y: np.ndarray) -> float:
    return float((predicted == y).mean())


def _summarise(repeats: list[_Accuracies], budgets: list[int]) -> SemiSupervisedResult:
    """The gain in accuracy, over all the budgets and at each."""
    # Each is (repeats, budgets).
    supervised = np.array([repeat.supervised for repeat in repeats])
    semi_supervised = np.array([repeat.semi_supervised for repeat in repeats])
    gains = semi_supervised - supervised

    by_budget = [
        Budget(labels=budget, supervised=accuracy.mean(), gain=gain.mean(), interval=_t_interval(gain))
        for budget, accuracy, gain in zip(budgets, supervised.T, gains.T, strict=True)
    ]
    mean_gain = gains.mean()
    low, high = _t_interval(gains.mean(axis=1))
    return SemiSupervisedResult(
        outcome=_outcome(mean_gain, low, high), gain=mean_gain, interval=(low, high), budgets=by_budget
    )


def _outcome(gain: float, low: float, high: float) -> Literal["helps", "hurts", "no_clear_gain"]:
    """Name the gain. To count, it must be worth acting on, and its interval from `low` to `high` must exclude zero."""
    if low > 0 and gain >= MIN_GAIN:
        return "helps"
    if high < 0 and gain <= -MIN_GAIN:
        return "hurts"
    return "no_clear_gain"


def _t_interval(values: np.ndarray) -> tuple[float, float]:
    """Student's 95% interval for the mean."""
    # Scaled here because scipy gives NaN for a scale of zero, where equal values should give a point.
    _, critical_value = scipy.stats.t.interval(0.95, df=len(values) - 1)
    reach = critical_value * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - reach), float(values.mean() + reach)
