"""What the earlier deliveries have settled: each column's role, name, unit and spellings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from roca.study.batch import Batch
from roca.table.precedent import Precedent


def precedent_of(earlier: Sequence[Batch]) -> Precedent:
    """`earlier` is oldest first."""
    if not earlier:
        return Precedent()
    overridden = {name for batch in earlier for name in batch.overridden}
    precedent = Precedent.of([batch.summary for batch in earlier], overridden)
    sampled = [batch for batch in earlier if batch.sample.num_rows]
    return replace(precedent, values=known_values(earlier), filled=_filled(sampled))


def known_values(earlier: Sequence[Batch]) -> dict[str, Counter[str]]:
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


def _filled(sampled: Sequence[Batch]) -> dict[str, float]:
    filled = {}
    for name in sampled[-1].census.columns if sampled else ():
        having = [batch.census for batch in sampled if name in batch.census.columns]
        filled[name] = 1 - sum(census.columns[name].missing for census in having) / sum(each.rows for each in having)
    return filled
