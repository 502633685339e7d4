"""The pictures that several checks draw: the new delivery beside the earlier ones."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from roca.findings.picture import BOX_KEY, Bar, Picture, Unit
from roca.study.batch import Batch
from roca.study.study import Study
from roca.study.usual import as_shares
from roca.table.arrays import column_values, is_missing
from roca.text import named, readable

NEW = "This delivery"
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
# Quartiles would hide a change among so few numbers.
_FEW_NUMBERS = 6
_MAX_BARS = 8
_PAIRED_KEY = "The upper bar is the usual share, and the lower one this delivery's."


def named_batches(study: Study) -> list[tuple[str, Batch]]:
    """Oldest first, so that the new delivery is last."""
    return [*((batch.short_name, batch) for batch in study.earlier), (NEW, study.new)]


def by_delivery(study: Study, title: str, unit: Unit, measure: Callable[[Batch], float | None]) -> Picture:
    bars = [Bar(name, measure(batch), stands_out=batch is study.new) for name, batch in named_batches(study)]
    return Picture(title, unit, bars)


def usual_and_now(title: str, usual: Mapping[str, float], now: Mapping[str, float]) -> Picture:
    """A pair of shares for each name. Of many names, it shows those that changed most."""
    names = sorted({*usual, *now})
    changed_most = sorted(names, key=lambda name: -abs(now.get(name, 0) - usual.get(name, 0)))[:_MAX_BARS]
    bars = [Bar(name, now.get(name, 0), stands_out=True, usual=usual.get(name, 0)) for name in changed_most]
    key = _PAIRED_KEY
    if len(names) > len(bars):
        key += f" These {len(bars)} of {len(names):,} changed most."
    return Picture(title, "share", bars, key)


def class_shares_picture(study: Study, estimated: Mapping[str, float] | None = None) -> Picture | None:
    """`estimated` stands in where the delivery has no labels."""
    if study.compares_numbers:
        return _numeric_label_picture(study, study.new.label) if study.new.label and study.has_labels else None
    usual = sum((Counter(batch.summary.all_classes) for batch in study.earlier), Counter[str]())
    if study.has_labels:
        return usual_and_now("Class shares", as_shares(usual), as_shares(study.new.summary.all_classes))
    return usual_and_now("Class shares, estimated without labels", as_shares(usual), estimated) if estimated else None


def values_picture(study: Study, name: str) -> Picture | None:
    if name == study.new.label:
        return _numeric_label_picture(study, name)
    role = study.shared_features.get(name)
    if role not in ("numeric", "categorical"):
        return None
    values = study.compared_stack.columns[name]
    if role == "categorical" or len(pd.unique(values)) <= _FEW_NUMBERS:
        return usual_and_now(f"The values of {named(name)}", *_value_shares(study, name))
    bars = [
        box(title, column_values(batch.sample, name, role), stands_out=batch is study.new)
        for title, batch in named_batches(study)
    ]
    return Picture(f"The values of {named(name)}", "number", bars, BOX_KEY)


def _numeric_label_picture(study: Study, name: str) -> Picture | None:
    if not study.compares_numbers:
        return None
    bars = [box(title, batch.label_numbers(), stands_out=batch is study.new) for title, batch in named_batches(study)]
    return Picture(f"The values of {named(name)}", "number", bars, BOX_KEY)


def box(title: str, numbers: np.ndarray, stands_out: bool) -> Bar:
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers):
        return Bar(title, None, stands_out)
    low, lower, median, upper, high = np.quantile(numbers, QUANTILES, method="inverted_cdf").tolist()
    return Bar(title, median, stands_out, interval=(low, high), quartiles=(lower, upper))


def _value_shares(study: Study, name: str) -> tuple[dict[str, float], dict[str, float]]:
    """Each value's share of the baseline, and of the new delivery."""
    stack = study.compared_stack
    values = stack.columns[name]
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    names = np.array([each if isinstance(each, str) else readable(each, digits=6) for each in distinct], object)
    texts = np.where(is_missing(distinct), "(empty)", names)[codes]
    return as_shares(Counter(texts[~stack.is_new])), as_shares(Counter(texts[stack.is_new]))


def filled_share(batch: Batch, name: str) -> float | None:
    if name not in batch.summary.columns:
        return 0.0
    counts = batch.census.columns.get(name)
    return 1 - counts.missing / batch.census.rows if counts and batch.census.rows else None


def filled_picture(study: Study, name: str) -> Picture:
    title = f"Rows that have a value for {named(name)}"
    return by_delivery(study, title, "share", lambda batch: filled_share(batch, name))
