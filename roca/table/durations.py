"""Read durations as numbers of one unit, whatever resolution or notation they were saved in."""

import math
import re
from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from roca.table.summary import DurationUnit
from roca.table.values import MISSING_TOKENS, plain_array, untyped_field

_TICKS_A_SECOND: dict[DurationUnit, float] = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# As Python, pandas and PostgreSQL write them, or as ISO 8601 does.
_CLOCK = r"(?P<days>-?\d+ days?,? \+?)?(?P<hours>\d+):[0-5]\d:[0-5]\d(\.\d+)?"
_DURATION = re.compile(rf"{_CLOCK}|(?P<whole_days>-?\d+ days?)|P(\d+D)?T(\d+H)?(\d+M)?([\d.]+S)?(?<!T)")
_AFTERNOON = range(12, 24)


def spell_durations(texts: Collection[str], is_numeric: bool) -> bool:
    """Unless the column `is_numeric`, bare hours that end in the afternoon are times of day, and whole days are names.

    >>> spell_durations(["0:12:31", "1 days 01:02:03"], False), spell_durations(["09:12:31", "17:02:03"], False)
    (True, False)
    """
    found = []
    for text in (text for text in texts if text.lower() not in MISSING_TOKENS):
        if not (duration := _DURATION.fullmatch(text)):
            return False
        found.append(duration)
    if not is_numeric and all(each["whole_days"] for each in found):
        return False
    hours = [int(each["hours"]) for each in found if each["hours"] and not each["days"]]
    return bool(found) and (is_numeric or len(hours) < len(found) or max(hours) not in _AFTERNOON)


def unit_that_fits(seconds: float, earlier_size: float) -> DurationUnit:
    """The unit in which durations of about so many seconds come closest to the size of an earlier column."""
    return min(_TICKS_A_SECOND, key=lambda unit: abs(math.log(seconds * _TICKS_A_SECOND[unit] / earlier_size)))


def with_durations_in(table: pa.Table, name: str, unit: DurationUnit) -> pa.Table:
    """Numbers stay as they are. So does a word among durations, which is then named as one among numbers is."""
    column = plain_array(table, name)
    field = pa.field(name, pa.float64())
    if pa.types.is_duration(column.type):
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        column = _converted(ticks, column.type.unit, unit)
    elif pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        text = pc.utf8_trim_whitespace(column.cast(pa.string())).to_pandas()
        is_duration = text.str.fullmatch(_DURATION).fillna(False).astype(bool)
        seconds = pd.to_timedelta(text.where(is_duration), errors="coerce").dt.total_seconds()
        numbers = _converted(pa.array(seconds, pa.float64(), from_pandas=True), "s", unit)
        column = pc.coalesce(numbers.cast(pa.string()), column.cast(pa.string()))
        field = untyped_field(name)
    else:
        return table
    return table.set_column(table.schema.get_field_index(name), field, column)


def _converted(numbers: pa.Array, own: DurationUnit, wanted: DurationUnit) -> pa.Array:
    """Only whole factors are used, so that equal durations give equal numbers."""
    if _TICKS_A_SECOND[own] > _TICKS_A_SECOND[wanted]:
        return pc.divide(numbers, _TICKS_A_SECOND[own] / _TICKS_A_SECOND[wanted])
    return pc.multiply(numbers, _TICKS_A_SECOND[wanted] / _TICKS_A_SECOND[own])
