"""JSON Lines. Arrow's own reader refuses a column that mixes numbers with text, as labels often do."""

import io
import json
from collections.abc import Iterator
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError
from roca.features.parts import to_table

_BATCH_CHARACTERS = 8 << 20


def read_json_lines(file: IO[bytes], settings: ReadSettings) -> Iterator[pa.Table]:
    text, number = io.TextIOWrapper(file, settings.codec), 0
    while lines := text.readlines(_BATCH_CHARACTERS):
        records = [_record(line, number + i) for i, line in enumerate(lines, 1) if line.strip()]
        number += len(lines)
        yield to_table(pd.DataFrame(records, dtype=object))


def _record(line: str, number: int) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except ValueError:
        record = None
    if not isinstance(record, dict):
        # A file that fails at once is another kind of JSON. One that fails later is damaged.
        raise (InputError if number == 1 else EOFError)(f"line {number} is not one JSON object")
    return record
