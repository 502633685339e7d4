"""JSON Lines. Arrow's own reader refuses a column that mixes numbers with text, as labels often do."""

import io
import json
from collections.abc import Iterator
from typing import IO

import pandas as pd
import pyarrow as pa

from data_catalog.sources.readers.options import ReadSettings
from roca.errors import InputError
from roca.features.parts import to_table

_BATCH_CHARACTERS = 8 << 20


def read_json_lines(file: IO[bytes], settings: ReadSettings) -> Iterator[pa.Table]:
    """Read one row from each line that is not blank."""
    text = io.TextIOWrapper(file, settings.codec)
    first_line_number = 1
    while lines := text.readlines(_BATCH_CHARACTERS):
        records = [_parse_line(line, number) for number, line in enumerate(lines, first_line_number) if line.strip()]
        first_line_number += len(lines)
        yield to_table(pd.DataFrame(records, dtype=object))


def _parse_line(line: str, line_number: int) -> dict[str, object]:
    try:
        record = json.loads(line)
    except ValueError:
        record = None
    if isinstance(record, dict):
        return record

    message = f"line {line_number} is not one JSON object"
    # A file that fails at once is another kind of JSON. One that fails later is damaged.
    if line_number == 1:
        raise InputError(message)
    raise EOFError(message)
