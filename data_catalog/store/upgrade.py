"""All that opens what an earlier release stored. Nothing is rewritten: each record is upgraded as it is read.

A field that a record merely lacks needs nothing here, since its model gives it a default.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from data_catalog.store.records import DeliveryRecord
from roca.report.model import Report
from roca.settings import Case
from roca.study.batch import Batch
from roca.study.conventions import known_values
from roca.table.canonical import choose_spellings, common_twins
from roca.table.census import Census, census_of_sample
from roca.table.summary import DataSummary
from roca.table.values import as_text, parse_numbers, respelt

_OVERFLOW = "the encoder gave no finite vector"


def with_accounts(report: Report) -> Report:
    """An older comparison holds its accounts only as the start of its summary and of its readings' advice."""
    comparison = report.comparison
    if comparison is None or comparison.account:
        return report

    def without_advice(text: str) -> str:
        return text.removesuffix(comparison.advice or "").rstrip()

    readings = [each.model_copy(update={"account": without_advice(each.advice)}) for each in comparison.readings]
    upgraded = comparison.model_copy(update={"account": without_advice(comparison.summary), "readings": readings})
    return report.model_copy(update={"comparison": upgraded})


def covers_of(record: DeliveryRecord, seen_before: Mapping[str, str]) -> dict[str, str]:
    """An older record lists what its delivery and all earlier ones covered, in place of its own share."""
    return {name: stamp for name, stamp in record.seen.items() if seen_before.get(name) != stamp} | record.covers


def census_or_stand_in(census: Census | None, sample: pa.Table, summary: DataSummary) -> Census:
    """An older version has a sample, but no census."""
    return census or census_of_sample(sample, summary)


def is_stale_chunk(stored: pa.Table) -> bool:
    """An older cache blames an input for an overflow that came of half precision. Such a chunk is embedded again."""
    return _OVERFLOW in stored["problem"].to_pylist()


def sizes_of_possible_ticks(earlier: Sequence[Batch]) -> dict[str, float]:
    """An older version does not name its durations, so any of its whole numbers may be ticks of an unknown unit."""
    sampled = [batch for batch in earlier if batch.sample.num_rows]
    if not sampled or "durations" in sampled[-1].summary.model_fields_set:
        return {}
    sizes = {}
    for name in sampled[-1].summary.columns_with("numeric"):
        numbers = parse_numbers(sampled[-1].sample, name).numbers
        numbers = numbers[~np.isnan(numbers)]
        if (numbers == numbers.round()).all():
            sizes[name] = float(np.abs(numbers).max(initial=0))
    return sizes


def in_one_spelling(earlier: Sequence[Batch], case: Case | None) -> list[Batch]:
    """Older versions may hold several spellings of one value, which a new delivery's reading would unite."""
    overridden = {name for batch in earlier for name in batch.overridden}
    spellings = {}
    for name, counts in known_values(earlier).items():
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
