"""Does unlabelled data help? Hide most labels, then compare nearest neighbours with label spreading."""

import warnings

import numpy as np
from scipy import special

from roca.checks.calibrated.surrogates import Observed
from roca.checks.unlabelled.result import Budget, SemiSupervisedResult
from roca.seeding import stream
from roca.settings import AuditSettings

LABELS_PER_CLASS = (3, 8, 20)
# A smaller gain in accuracy is not worth acting on.
MIN_GAIN = 0.005
MAX_CLASSES = 50
_ROWS = 2000
_COMPONENTS = 32
_REPEATS = 10


def check_unlabelled_data(observed: Observed, settings: AuditSettings) -> SemiSupervisedResult:
    labels, geometry = observed.labels, observed.labels.geometry
    if not settings.semi_supervised:
        return SemiSupervisedResult(outcome="not_run", reason="It was turned off.")
    if labels.classes > MAX_CLASSES:
        return SemiSupervisedResult(outcome="not_run", reason=f"It would be slow with over {MAX_CLASSES} classes.")
    rows = min(len(labels.y), _ROWS)
    budgets = [count * labels.classes for count in LABELS_PER_CLASS if count * labels.classes <= rows / 3]
    if not budgets:
        return SemiSupervisedResult(outcome="not_run", reason="There are too few rows to hide most labels.")
    x = (geometry.linear * np.sqrt(geometry.variances))[:, :_COMPONENTS]
    # (repeats, budgets, [supervised, semi-supervised])
    accuracy = np.array(
        [_repeat(x, labels.y, rows, budgets, stream(settings.seed, "hide labels", n)) for n in range(_REPEATS)]
    )
    gains = accuracy[..., 1] - accuracy[..., 0]
    low, high = _interval(gains.mean(axis=1))
    gain = gains.mean()
    return SemiSupervisedResult(
        outcome="helps"
        if low > 0 and gain >= MIN_GAIN
        else "hurts"
        if high < 0 and gain <= -MIN_GAIN
        else "no_clear_gain",
        gain=gain,
        interval=(low, high),
        budgets=[
            Budget(labels=budget, supervised=alone.mean(), gain=paired.mean(), interval=_interval(paired))
            for budget, alone, paired in zip(budgets, accuracy[..., 0].T, gains.T, strict=True)
        ],
    )


def _interval(values: np.ndarray) -> tuple[float, float]:
    reach = special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - reach), float(values.mean() + reach)


def _repeat(x: np.ndarray, y: np.ndarray, rows: int, budgets: list[int], rng: np.random.Generator) -> list[list[float]]:
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.semi_supervised import LabelSpreading

    order = rng.permutation(len(y))
    # One row of each class comes first, so that every budget has seen them all.
    firsts = np.unique(y[order], return_index=True)[1]
    order = np.concatenate([order[firsts], np.delete(order, firsts)])[:rows]
    train, test = np.split(order, [int(0.7 * rows)])
    accuracies = []
    for budget in budgets:
        learner = KNeighborsClassifier(3, weights="distance").fit(x[train[:budget]], y[train[:budget]])
        twin = LabelSpreading("knn", n_neighbors=min(10, len(train) // 5), alpha=0.8)
        with warnings.catch_warnings(action="ignore"):
            twin.fit(x[train], np.where(np.arange(len(train)) < budget, y[train], -1))
            accuracies.append([float((model.predict(x[test]) == y[test]).mean()) for model in (learner, twin)])
    return accuracies
