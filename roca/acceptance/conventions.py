"""What the earlier deliveries have settled: each column's role, name, unit and spellings."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from roca.settings import Case
from roca.shift.batch import Batch
from roca.table.canonical import choose_spellings, common_twins
from roca.table.precedent import Precedent
from roca.table.values import as_text, parse_numbers, respelt


def precedent_of(earlier: Sequence[Batch]) -> Precedent:
    """`earlier` is oldest first."""
    if not earlier:
        return Precedent()
    overridden = {name for batch in earlier for name in batch.overridden}
    precedent = Precedent.of([batch.summary for batch in earlier], overridden)
    sampled = [batch for batch in earlier if batch.sample.num_rows]
    return replace(precedent, values=_values(earlier), sizes=_sizes(sampled), filled=_filled(sampled))


def in_one_spelling(earlier: Sequence[Batch], case: Case | None) -> list[Batch]:
    """Stored deliveries may hold several spellings of one value, which a new delivery's reading would unite."""
    overridden = {name for batch in earlier for name in batch.overridden}
    spellings = {}
    for name, counts in _values(earlier).items():
        # Under "ignore", a spelling is not spared for being known.
        own_case = case or ("keep" if common_twins(counts) else "ignore")
        if changes := choose_spellings(counts, counts, own_case, keep_apart=name in overridden):
            spellings[name] = changes
    return [_respelt(batch, spellings) for batch in earlier] if spellings else list(earlier)


def _respelt(batch: Batch, spellings: Mapping[str, Mapping[str, str]]) -> Batch:
    sample = batch.sample
    columns = dict(batch.census.columns)
    for name, changes in spellings.items():
        if name in sample.column_names and pa.types.is_string(sample[name].type):
            text = as_text(sample, name)
            sample = sample.set_column(sample.column_names.index(name), name, respelt(text, changes))
        if name in columns:
            columns[name] = columns[name].model_copy(update={"categories": _merged(columns[name].categories, changes)})
    classes = _merged(batch.summary.classes, spellings.get(batch.label or "", {}))
    return replace(
        batch,
        sample=sample,
        summary=batch.summary.model_copy(update={"classes": classes}),
        census=batch.census.model_copy(update={"columns": columns}),
    )


def _merged(counts: Mapping[str, int], changes: Mapping[str, str]) -> dict[str, int]:
    merged: Counter[str] = Counter()
    for text, rows in counts.items():
        merged[changes.get(text, text)] += rows
    return dict(merged)


def _values(earlier: Sequence[Batch]) -> dict[str, Counter[str]]:
    """The classes and the categories. A numeric column of zeros and ones counts too, since it may be a flag."""
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for batch in earlier:
        if batch.label:
            values[batch.label].update(batch.summary.classes)
        for name, counts in batch.census.columns.items():
            flags = {str(flag): counts.numbers[flag] for flag in (0, 1) if flag in counts.numbers}
            is_flag = batch.census.rows - counts.missing - sum(flags.values()) <= 1
            values[name].update(counts.categories or (flags if is_flag else {}))
    return {name: counts for name, counts in values.items() if counts}


def _sizes(sampled: Sequence[Batch]) -> dict[str, float]:
    """Only a delivery that was stored with no word of its durations can hold ticks of an unknown resolution."""
    if not sampled or "durations" in sampled[-1].summary.model_fields_set:
        return {}
    sizes = {}
    for name in sampled[-1].summary.columns_with("numeric"):
        numbers = parse_numbers(sampled[-1].sample, name).numbers
        numbers = numbers[~np.isnan(numbers)]
        if (numbers == numbers.round()).all():
            sizes[name] = float(np.abs(numbers).max(initial=0))
    return sizes


def _filled(sampled: Sequence[Batch]) -> dict[str, float]:
    filled = {}
    for name in sampled[-1].census.columns if sampled else ():
        having = [batch.census for batch in sampled if name in batch.census.columns]
        filled[name] = 1 - sum(census.columns[name].missing for census in having) / sum(each.rows for each in having)
    return filled
