"""Pictures of one column. Each is None where the column has nothing of the kind to show."""

from collections import Counter

import numpy as np
import pandas as pd

from roca.acceptance.detectors.leaks import strength_of_leak
from roca.acceptance.evidence import Evidence
from roca.acceptance.pictures.deliveries import as_shares, by_delivery, named_batches, usual_and_now
from roca.findings.picture import Bar, Picture
from roca.shift.batch import Batch
from roca.shift.pooled import column_values, is_missing
from roca.text import named, readable

_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
# Quartiles would hide a change among so few numbers.
_FEW_NUMBERS = 6
_BOX_KEY = "The mark and the number are the median. The box holds half of the rows, and the line nine in ten."


def values_picture(evidence: Evidence, name: str) -> Picture | None:
    role = evidence.shared_features.get(name)
    if role not in ("numeric", "categorical"):
        return None
    values = evidence.compared_stack.pooled.columns[name]
    if role == "categorical" or len(pd.unique(values)) <= _FEW_NUMBERS:
        return usual_and_now(f"The values of {named(name)}", *_value_shares(evidence, name))
    bars = [
        _box(title, column_values(batch.sample, name, role, length=1), stands_out=batch is evidence.new)
        for title, batch in named_batches(evidence)
    ]
    return Picture(f"The values of {named(name)}", "number", bars, _BOX_KEY)


def _box(title: str, numbers: np.ndarray, stands_out: bool) -> Bar:
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers):
        return Bar(title, None, stands_out)
    low, lower, median, upper, high = np.quantile(numbers, _QUANTILES, method="inverted_cdf").tolist()
    return Bar(title, median, stands_out, interval=(low, high), quartiles=(lower, upper))


def _value_shares(evidence: Evidence, name: str) -> tuple[dict[str, float], dict[str, float]]:
    """Each value's share of the baseline, and of the new delivery."""
    stack = evidence.compared_stack
    values = stack.pooled.columns[name]
    texts = np.array([value if isinstance(value, str) else readable(value, digits=6) for value in values], object)
    texts[is_missing(values)] = "(empty)"
    return as_shares(Counter(texts[~stack.is_new])), as_shares(Counter(texts[stack.is_new]))


def stuck_picture(evidence: Evidence, name: str) -> Picture | None:
    role = evidence.shared_features.get(name)
    if role not in ("numeric", "categorical"):
        return filled_picture(evidence, name)
    stack = evidence.compared_stack
    values = pd.Series(stack.pooled.columns[name])
    now = values[stack.is_new].value_counts(normalize=True)
    if now.empty:
        return None
    stuck = now.sub(values[~stack.is_new].value_counts(normalize=True), fill_value=0).idxmax()

    def share(batch: Batch) -> float:
        return float(np.mean(column_values(batch.sample, name, role, length=1) == stuck))

    text = named(stuck) if isinstance(stuck, str) else readable(stuck, digits=6)
    return by_delivery(evidence, f"Rows in which {named(name)} is {text}", "share", share)


def _filled_share(batch: Batch, name: str) -> float | None:
    if name not in batch.summary.columns:
        return 0.0
    counts = batch.census.columns.get(name)
    return 1 - counts.missing / batch.census.rows if counts and batch.census.rows else None


def filled_picture(evidence: Evidence, name: str) -> Picture:
    title = f"Rows that have a value for {named(name)}"
    return by_delivery(evidence, title, "share", lambda batch: _filled_share(batch, name))


def empty_picture(evidence: Evidence, name: str) -> Picture:
    def share(batch: Batch) -> float | None:
        filled = _filled_share(batch, name)
        return None if filled is None else 1 - filled

    return by_delivery(evidence, f"Rows in which {named(name)} is empty", "share", share)


def type_picture(evidence: Evidence, name: str) -> Picture:
    def share(batch: Batch) -> float | None:
        return 0.0 if batch is evidence.new else _filled_share(batch, name)

    return by_delivery(evidence, f"Rows in which {named(name)} can be used as before", "share", share)


def leak_picture(evidence: Evidence, name: str) -> Picture:
    title = f"How much of the label {named(name)} gives away"
    return by_delivery(evidence, title, "share", lambda batch: strength_of_leak(batch, name))
